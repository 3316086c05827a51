import Foundation
import Session

/// The bytes between an app that writes them, which may block, and a `PeerStream` that may not be open yet.
final class OutgoingBytes: Sendable {
    private struct Buffer {
        var unsent: [UInt8] = []
        var failure: MCError?
        var phase: Stream.Status = .notOpen

        var isFull: Bool { unsent.count >= OutgoingBytes.capacity }
        var isOver: Bool { failure != nil || phase == .closed }
    }

    private static let capacity: Int = 256 << 10
    /// How long a peer of the async API has to finish its own direction, which this side has no use for.
    private static let timeToFinish: Duration = .seconds(5)

    let events: StreamEvents = StreamEvents()
    private let work: (stream: AsyncStream<Void>, continuation: AsyncStream<Void>.Continuation) =
        AsyncStream.makeStream(bufferingPolicy: .bufferingNewest(1))
    private let buffer: Locked<Buffer> = Locked(Buffer())

    var hasSpace: Bool { buffer.read { !$0.isOver && !$0.isFull } }
    var error: MCError? { buffer.read { $0.failure } }
    var status: Stream.Status { buffer.read { $0.phase == .open && $0.failure != nil ? .error : $0.phase } }

    func open() {
        buffer.update { buffer in
            guard buffer.phase == .notOpen else { return }
            buffer.phase = .open
            events.open()
            events.post(.hasSpaceAvailable)
        }
    }

    func close() {
        buffer.update { $0.phase = .closed }
        work.continuation.finish()
        events.close()
    }

    /// Once there is room it takes all, since apps write once and do not look at the count.
    func write(_ bytes: UnsafeBufferPointer<UInt8>) -> Int {
        buffer.wait {
            $0.isOver || !$0.isFull
        } then: { buffer in
            guard !buffer.isOver else { return -1 }
            guard !bytes.isEmpty else { return 0 }
            buffer.unsent += bytes
            work.continuation.yield()
            events.post(.hasSpaceAvailable)
            return bytes.count
        }
    }

    func fail(_ error: any Error) {
        buffer.update { buffer in
            (buffer.failure, buffer.unsent) = (MCError(restating: error), [])
            events.post(.errorOccurred)
        }
    }

    /// Returns when the stream is over.
    func send(over stream: PeerStream) async {
        await withTaskGroup(of: Void.self) { group in
            // An error of either also ends the stream, and is reported below.
            group.addTask { try? await self.drain(into: stream) }
            group.addTask { while (try? await stream.read()) != nil {} }
            if let error = await stream.waitUntilEnded() { fail(error) }
            group.cancelAll()
        }
    }

    private func drain(into stream: PeerStream) async throws {
        // Each write signals, and the last signal is still delivered after `close()`.
        for await _ in work.stream {
            let bytes = buffer.update { buffer in
                if buffer.isFull { events.post(.hasSpaceAvailable) }
                return exchange(&buffer.unsent, with: [])
            }
            if !bytes.isEmpty { try await stream.write(bytes) }
        }
        try await stream.finishAndFlush()
        try await Task.sleep(for: Self.timeToFinish)
        stream.cancel()
    }
}
