/// Decides how much a socket is handed for each POLLOUT, its ration: enough to keep the wire busy until we are next woken, and so
/// little that a message behind it waits for a fraction of a round trip.
struct RationSizer {
    private static let memoryOfMessages: TimeSpan = .seconds(10)

    /// Short rations cost processor time, so there is a pace only while there are messages to gain by it.
    var pace: LinkPace?
    private var expectsMessagesUntil: Instant = .zero

    mutating func noteMessageBesideBulk(at now: Instant) {
        expectsMessagesUntil = now + Self.memoryOfMessages
        pace = pace ?? LinkPace()
    }

    mutating func size(for status: TCPStatus, writtenBytes: UInt64, at now: Instant) -> Int {
        if now >= expectsMessagesUntil { pace = nil }
        pace?.noteRation(status, writtenBytes: writtenBytes, at: now)
        func span(atLeast shortest: TimeSpan) -> Double {
            Double(min(max(status.roundTripTime / 8, shortest), ProtocolLimits.longestRation).nanoseconds)
        }
        let windows = min(span(atLeast: .milliseconds(1)) / Double(max(status.roundTripTime.nanoseconds, 1)), 4)
        var size = min(Double(status.window) * windows, Double(ProtocolLimits.largestRationSize))
        // Where the sender's own interface is the bottleneck, the window is two or three times what is in flight.
        if let pace { size = min(size, pace.bytesPerNanosecond * span(atLeast: pace.timeToWake)) }
        return max(Int(size), ProtocolLimits.smallestRationSize)
    }
}
