/// The role of a member that has a host: it takes that host's entries.
final class Following {
    let host: Member
    let term: Term
    /// Whether it has had all that the host had committed, in this term.
    private(set) var hasCaughtUp: Bool = false
    private(set) var hostSeeksSuccessor: Bool = false
    private(set) var grantedLeave: UInt64 = 0
    /// The host's clock is ahead by at least this much.
    private(set) var clockOffset: Time
    private(set) var deadline: Time
    private let context: Context

    init(_ host: Member, from first: Append, context: Context) {
        self.host = host
        self.context = context
        term = first.term
        clockOffset = first.time - context.now
        deadline = context.now + Timing.silence
    }

    func noteSignOfLife() { deadline = context.now + Timing.silence }

    func take(_ append: Append, into log: Log) {
        noteSignOfLife()
        clockOffset = max(clockOffset, append.time - context.now)
        hostSeeksSuccessor = append.seeksSuccessor
        grantedLeave = append.grantedLeave
        guard log.accept(append.entries, after: append.previous) else {
            return answer(append, isAccepted: false, index: log.commitIndex, volunteers: false)
        }
        // Entries beyond these may be left over from another host.
        let matched: UInt64 = append.previous.index + UInt64(append.entries.count)
        log.commit(to: min(append.commitIndex, matched))
        if log.commitIndex >= append.commitIndex, log.history.head.term == term { hasCaughtUp = true }
        guard append.wantsReceipt else { return }
        let volunteers: Bool = hostSeeksSuccessor && hasCaughtUp && context.canHost(log.committed)
        answer(append, isAccepted: true, index: matched, volunteers: volunteers)
    }

    private func answer(_ append: Append, isAccepted: Bool, index: UInt64, volunteers: Bool) {
        let receipt = Receipt(
            term: term, attempt: append.attempt, isAccepted: isAccepted, index: index, volunteers: volunteers)
        context.send(.receipt(receipt), to: host.device)
    }
}
