/// Lets a few tasks work at once, and the rest in the order in which they came.
final class WaitingLine: Sendable {
    /// A place in the line. It must be given back with `leave`, whether or not it has reached the front.
    final class Place: Sendable {
        fileprivate let signal: (stream: AsyncStream<Void>, continuation: AsyncStream<Void>.Continuation) =
            AsyncStream.makeStream()

        func waitUntilAdmitted() async throws {
            for await _ in signal.stream {}
            try Task.checkCancellation()
        }
    }

    private let width: Int
    private let line: Locked<[Place]> = Locked([])

    init(width: Int) { self.width = width }

    func join() -> Place {
        let place = Place()
        let count = line.update { line in
            line.append(place)
            return line.count
        }
        if count <= width { place.signal.continuation.finish() }
        return place
    }

    func leave(_ place: Place) {
        let next = line.update { line in
            line.removeAll { $0 === place }
            return line.prefix(width).last
        }
        next?.signal.continuation.finish()
    }
}
