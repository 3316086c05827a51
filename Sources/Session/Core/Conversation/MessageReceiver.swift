/// Joins one peer's reliable messages and holds the peer to its credit.
struct MessageReceiver {
    private var partial: [UInt8] = []
    private var missing: Int = 0
    private var credit: Int = ProtocolLimits.messageWindow
    private var owed: Int = 0

    /// Gives the message if this frame holds all of it.
    mutating func begin(size: UInt32, bytes: ArraySlice<UInt8>, limit: UInt32) throws(SessionError) -> [UInt8]? {
        guard missing == 0 else { throw .violation("a message began inside another") }
        guard size <= limit else { throw .violation("a message of \(size) bytes exceeds the limit of \(limit)") }
        guard credit > 0 else { throw .violation("a message came without credit") }
        credit -= Int(size) + ProtocolLimits.messageOverhead
        if bytes.count == size { return Array(bytes) }
        missing = Int(size)
        partial.reserveCapacity(missing)
        return try extend(with: bytes)
    }

    /// Gives the message once it is whole.
    mutating func extend(with bytes: ArraySlice<UInt8>) throws(SessionError) -> [UInt8]? {
        guard missing > 0, bytes.count <= missing else { throw .violation("a message is longer than it said") }
        partial += bytes
        missing -= bytes.count
        guard missing == 0 else { return nil }
        defer { partial = [] }
        return partial
    }

    /// Notes that the app has taken messages, and gives the credit to send if it is time.
    mutating func didConsume(cost: Int) -> UInt32? {
        owed += cost
        return owed >= ProtocolLimits.creditBatch ? takeOwedCredit() : nil
    }

    /// Counts all that has arrived as taken.
    mutating func writeOffUnread() { owed = ProtocolLimits.messageWindow - credit - missing - partialCost }

    private var partialCost: Int { missing == 0 ? 0 : partial.count + ProtocolLimits.messageOverhead }

    mutating func takeOwedCredit() -> UInt32? {
        guard owed > 0 else { return nil }
        defer { (credit, owed) = (credit + owed, 0) }
        return UInt32(owed)
    }
}
