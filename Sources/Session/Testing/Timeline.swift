import Session

/// The latest lines of what has happened on a test network.
struct Timeline: CustomStringConvertible {
    private static let capacity: Int = 10_000

    private var lines: ArraySlice<String> = []
    private var droppedCount: Int = 0

    var description: String {
        ((droppedCount == 0 ? [] : ["(\(droppedCount) earlier lines)"]) + lines).joined(separator: "\n")
    }

    mutating func add(_ text: String, at time: Instant) {
        let (seconds, fraction) = (time - .zero).milliseconds.quotientAndRemainder(dividingBy: 1000)
        let stamp = "\(seconds).\(String(1000 + fraction).dropFirst())"
        lines.append(String(repeating: " ", count: max(9 - stamp.count, 0)) + stamp + "  " + text)
        guard lines.count > Self.capacity else { return }
        lines.removeFirst()
        droppedCount += 1
    }
}
