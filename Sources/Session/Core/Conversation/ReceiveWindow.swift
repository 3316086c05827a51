/// How far a channel's sender may run ahead of the app that reads it.
///
/// It starts small, so that a channel which nobody uses holds little, and grows only while it is what limits the sender.
struct ReceiveWindow {
    /// What the sender may still send.
    private(set) var credit: Int = ProtocolLimits.initialChannelWindow
    private var size: Int = ProtocolLimits.initialChannelWindow
    private var owed: Int = 0
    private var lap: (start: Instant, consumed: Int)?

    /// What it has taken from the allowance that a peer's channels share.
    var growth: Int { max(size - ProtocolLimits.channelWindow, 0) }

    mutating func spend(_ byteCount: Int) { credit -= byteCount }

    /// Notes that the app has read, and gives the credit to send if it is time. `spare` is what it may grow by.
    mutating func didConsume(_ byteCount: Int, at now: Instant, roundTrip: TimeSpan, spare: Int) -> UInt32? {
        owed += byteCount
        let (start, consumed) = lap.map { ($0.start, $0.consumed + byteCount) } ?? (now, 0)
        lap = consumed < size ? (start, consumed) : (now, 0)
        if size < ProtocolLimits.channelWindow {
            widen(by: ProtocolLimits.channelWindow - size)
        } else if consumed >= size, now - start < roundTrip * 2 {
            // The app has read a whole window in two round trips, so the link holds at least half of it.
            widen(by: min(size, ProtocolLimits.largestChannelWindow - size, spare))
        }
        guard owed >= ProtocolLimits.creditBatch else { return nil }
        defer { (credit, owed) = (credit + owed, 0) }
        return UInt32(owed)
    }

    private mutating func widen(by amount: Int) { (size, owed) = (size + amount, owed + amount) }
}
