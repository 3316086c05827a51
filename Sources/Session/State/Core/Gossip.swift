/// What goes on between members whoever their hosts are: greetings, standings, and asking for a better state.
final class Gossip {
    private let context: Context
    private var nextFetch: Time = 0

    init(context: Context) { self.context = context }

    var isAnyStateKnown: Bool { context.peers.links.contains { $0.standing?.history != nil } }

    /// Until when a peer that has not spoken yet may still say that it has a state.
    var greetingDeadline: Time? {
        context.peers.links.filter { $0.standing == nil }.map { $0.start + Timing.greeting }.max()
    }

    /// The first hello is lost on a peer that has not shared the model yet, so it is said again.
    func noteHello(on link: Peers.Link) {
        if !link.hasGreeted { context.send(.hello, to: link.device) }
        link.hasGreeted = true
    }

    func announce(_ role: Standing.Role, _ log: Log?) {
        let standing = Standing(
            incarnation: context.me.incarnation, version: context.version, role: role, leave: context.leave,
            history: log?.history)
        for link in context.peers.links where link.hasGreeted && isNews(standing, on: link, log) {
            link.told = (standing, context.now)
            context.send(.standing(standing), to: link.device)
        }
    }

    /// Asks for a rival state that wins, or for a later one from a peer that passes the test.
    func fetchBetterState(than log: Log?, orLaterFrom isSource: (Standing) -> Bool) {
        guard context.now >= nextFetch else { return }
        let better: Peers.Link? = context.peers.links.first { link in
            guard !link.isFetching, let standing = link.standing, let theirs = standing.history else { return false }
            if let log, link.rivals(log) { return theirs.outranks(log.history) }
            return isSource(standing) && log?.holds(theirs.head) != true
        }
        guard let better else { return }
        better.isFetching = true
        nextFetch = context.now + Timing.retry
        context.send(.fetch, to: better.device)
    }

    /// Each commit changes the history, which matters only to rivals and among members without a host.
    private func isNews(_ new: Standing, on link: Peers.Link, _ log: Log?) -> Bool {
        guard let (old, time) = link.told, old.incarnation == new.incarnation, old.role == new.role,
            old.leave == new.leave, old.history?.head.term == new.history?.head.term
        else { return true }
        guard let log, old.history?.head != log.history.head else { return false }
        return new.role == .adrift || context.now >= time + Timing.heartbeat && link.rivals(log)
    }
}
