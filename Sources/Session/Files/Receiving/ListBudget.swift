/// Bounds the memory that the lists of a session's unanswered offers take.
final class ListBudget: Sendable {
    static let limit: Int = 64 << 20
    /// What an item takes beyond its name.
    private static let itemOverhead: Int = 64

    private let spent: Guarded<Int> = Guarded(0)

    /// Gives `false` if the list does not fit.
    func reserve(for summary: OfferSummary) -> Bool {
        spent.withLock { spent in
            guard spent + Self.cost(of: summary) <= Self.limit else { return false }
            spent += Self.cost(of: summary)
            return true
        }
    }

    func release(for summary: OfferSummary) { spent.withLock { $0 -= Self.cost(of: summary) } }

    /// The most that it can be. Reading opens the channel's window, which the sender can then fill.
    private static func cost(of summary: OfferSummary) -> Int {
        min(summary.itemCount * FileName.maximumLength, OfferLimit.itemNameBytes) + summary.itemCount * itemOverhead
            + ProtocolLimits.channelWindow
    }
}
