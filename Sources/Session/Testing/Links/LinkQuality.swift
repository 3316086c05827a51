import Session

/// How the path between two simulated machines treats packets.
struct LinkQuality {
    /// One way.
    var delay: ClosedRange<TimeSpan>
    var loss: Double = 0
    var bitsPerSecond: Int?

    /// What the two kernels hold of one direction of a connection. As on a real socket, little waits for a slow link.
    var bufferSize: Int {
        let largest = 1 << 19
        guard let bitsPerSecond else { return largest }
        let seconds = Double((delay.upperBound + .milliseconds(20)).nanoseconds) / 1e9
        return max(Int(min(Double(bitsPerSecond) / 8 * seconds, Double(largest))), 4096)
    }

    func timeToCarry(_ byteCount: Int) -> TimeSpan {
        bitsPerSecond.map { TimeSpan(nanoseconds: Int64(byteCount) * 8_000_000_000 / Int64($0)) } ?? .zero
    }

    /// The worse of the two in each respect.
    func combined(with other: LinkQuality) -> LinkQuality {
        LinkQuality(
            delay: max(delay.lowerBound, other.delay.lowerBound)...max(delay.upperBound, other.delay.upperBound),
            loss: max(loss, other.loss), bitsPerSecond: [bitsPerSecond, other.bitsPerSecond].compactMap(\.self).min())
    }
}
