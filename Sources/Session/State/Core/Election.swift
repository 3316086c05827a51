/// The role of a member without a host: it bids to become one, and votes on the bids of others.
///
/// A bid begins with a trial that changes nobody's term, so a member that is cut off cannot unseat a host on its return.
final class Election {
    let start: Time
    private(set) var nextBid: Time
    private let context: Context
    private var bid: (term: Term, isTrial: Bool, voters: [Member])?

    /// Members bid in the order of their model's version, the newest first, so that their bids seldom cross.
    init(context: Context, log: Log?) {
        self.context = context
        start = context.now
        let own: (UInt64, UInt64) = (context.version, context.me.incarnation)
        let ahead: Int = (log?.electorate.newest ?? []).count { member in
            guard let other = context.peers.standing(of: member), other.leave == 0 else { return false }
            return other.role != .hosting && (context.leave != 0 || (other.version, other.incarnation) > own)
        }
        nextBid = start + Timing.stagger * Time(1 + min(ahead, 8))
    }

    func bidNow() { nextBid = context.now }
    func standBack() { waitForOutcome() }

    /// Gives whether this member has won the context's term.
    func advance(_ log: Log) -> Bool {
        if context.now >= nextBid {
            nextBid = context.now + (context.now - start < Timing.silence ? Timing.stagger : Timing.retry)
            bid = nil
            if log.electorate.includes(context.me) { ask(for: context.term.next(for: context.me), isTrial: true, log) }
        }
        while let bid, context.hasQuorum(in: log.electorate, among: bid.voters.contains) {
            // A later term has been heard of meanwhile.
            guard bid.isTrial ? bid.term > context.term : bid.term == context.term else { break }
            guard bid.isTrial else { return log.electorate.includes(context.me) }
            context.term = bid.term
            waitForOutcome()
            ask(for: bid.term, isTrial: false, log)
        }
        return false
    }

    func consider(_ term: Term, last: Position, isTrial: Bool, from device: Device, _ log: Log) {
        guard term > context.term else { return context.send(.outdated(context.term), to: device) }
        if !isTrial { context.term = term }
        guard last >= log.last else { return }
        context.send(.vote(term, isTrial: isTrial), to: device)
        if !isTrial { waitForOutcome() }
    }

    func count(voteFor term: Term, isTrial: Bool, from member: Member) {
        guard let bid, bid.term == term, bid.isTrial == isTrial, !bid.voters.contains(member) else { return }
        self.bid?.voters.append(member)
    }

    private func ask(for term: Term, isTrial: Bool, _ log: Log) {
        bid = (term, isTrial, [context.me])
        for link in context.peers.links where link.member.map(log.electorate.includes) == true {
            context.send(.ballot(term, last: log.last, isTrial: isTrial), to: link.device)
        }
    }

    private func waitForOutcome() {
        bid = nil
        nextBid = context.now + Timing.retry + Time(context.random() % UInt64(Timing.retry / 2))
    }
}
