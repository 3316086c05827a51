/// The role of the host, Raft's leader: it adds entries, commits those that a quorum holds, and keeps followers fed.
final class Hosting {
    private let requests: RequestQueue
    private let context: Context
    private let log: Log
    private let roster: Roster
    private let start: Time
    /// The last entry from before this term.
    private let inherited: Position
    private var feeds: [Feed] = []
    private var nextHeartbeat: Time

    /// The host of a forced continuation gives the membership to begin with.
    init(_ log: Log, context: Context, members: [Member]? = nil) {
        self.context = context
        self.log = log
        requests = RequestQueue(after: log.tip, context: context)
        roster = Roster(context: context)
        start = context.now
        nextHeartbeat = start + Timing.heartbeat
        inherited = log.last
        log.append(Entry(term: context.term, members: members))
    }

    /// Whether it has committed an entry of its own, and with that all that earlier hosts did.
    var isEstablished: Bool { log.commitIndex > inherited.index }
    var seeksSuccessor: Bool { !requests.canRunActions }
    var hasQuorum: Bool { context.hasQuorum(in: log.electorate, among: roster.isResponsive) }

    var nextDeadline: Time? {
        if context.peers.links.isEmpty, requests.isEmpty, log.electorate.isOnly(context.me) { return nil }
        return feeds.reduce(nextHeartbeat) { min($0, $1.noticeDeadline ?? $0) }
    }

    /// Whether nobody else counts or is about to, and all who have left know it.
    var isAlone: Bool { log.electorate.isOnly(context.me) && feeds.allSatisfy { roster.leave(of: $0.member) != 0 } }

    /// The member to step down for, once there is a reason to and it has every entry.
    var successor: Member? {
        let hasLeft: Bool = !log.electorate.includes(context.me)
        guard hasLeft || seeksSuccessor, isEstablished, log.commitIndex == log.last.index else { return nil }
        func merit(_ feed: Feed) -> (Int, UInt64, UInt64) {
            let version: UInt64 = context.peers.standing(of: feed.member)?.version ?? 0
            return (roster.leave(of: feed.member) == 0 ? 1 : 0, version, feed.matched)
        }
        let willing: [Feed] = feeds.filter { feed in
            log.electorate.includes(feed.member) && roster.isResponsive(feed.member)
                && (hasLeft || feed.volunteers && roster.leave(of: feed.member) == 0)
        }
        return willing.max { merit($0) < merit($1) }.flatMap { $0.matched == log.last.index ? $0.member : nil }
    }

    func take(_ request: Request, from member: Member) {
        requests.add(request, from: member.device)
        feeds.first { $0.member == member }?.awaitsCommit = true
    }

    func take(_ receipt: Receipt, from member: Member) {
        guard let feed = feeds.first(where: { $0.member == member }) else { return }
        feed.take(receipt)
        if receipt.isAccepted { roster.noteHeard(member) }
    }

    func noteSignOfLife(of member: Member) {
        if feeds.contains(where: { $0.member == member }) { roster.noteHeard(member) }
    }

    func noteUnlinked(_ device: Device) {
        feeds.removeAll { $0.member.device == device }
        requests.dropRequests(from: device)
    }

    /// Commits what it can, and adds what is due.
    func advance() {
        updateFeeds()
        let hasNewLeave: Bool = roster.noteLeaves(among: log.electorate.newest)
        if hasNewLeave || context.now >= nextHeartbeat {
            nextHeartbeat = context.now + Timing.heartbeat
            for feed in feeds { feed.isHeartbeatDue = true }
            roster.keepOnly { member in log.electorate.includes(member) || feeds.contains { $0.member == member } }
        }
        commit()
        while let entry = nextMembership() ?? nextActions() {
            log.append(entry)
            commit()
        }
    }

    func feedFollowers() {
        for feed in feeds {
            let isOut: Bool = isEstablished && !log.electorate.includes(feed.member)
            feed.send(seeksSuccessor: seeksSuccessor, grantedLeave: isOut ? roster.leave(of: feed.member) : 0)
        }
    }

    private func updateFeeds() {
        let links: [Peers.Link] = context.peers.links.filter { !$0.rivals(log) }
        feeds.removeAll { feed in !links.contains { $0.member == feed.member } }
        for link in links {
            guard let member = link.member, !feeds.contains(where: { $0.member == member }) else { continue }
            let presumed: Position = isEstablished ? log.last : inherited
            feeds.append(
                Feed(to: member, after: link.standing?.history == nil ? nil : presumed, log: log, context: context))
        }
    }

    /// Only an entry of this term is committed by counting: an older one could still be replaced (Raft, section 5.4.2).
    private func commit() {
        while case let floor = max(log.commitIndex, inherited.index), log.last.index > floor {
            let candidates: [UInt64] = (feeds.map(\.matched) + [log.last.index]).filter { $0 > floor }
            guard let index = candidates.sorted(by: >).first(where: isHeldByQuorum) else { return }
            log.commit(to: index)
        }
    }

    private func isHeldByQuorum(_ index: UInt64) -> Bool {
        context.hasQuorum(in: log.electorate) { member in
            member == context.me || feeds.contains { $0.member == member && $0.matched >= index }
        }
    }

    private func nextActions() -> Entry? {
        guard !requests.isEmpty, context.rules.hasTimeLeft, log.uncommittedSize < Limits.uncommittedBytes,
            log.electorate.newest.contains(context.me)
        else { return nil }
        // A volunteer would run what this host can only refuse.
        let mayFindSuccessor: Bool = context.now < start + Timing.grace || feeds.contains(where: \.volunteers)
        return seeksSuccessor && mayFindSuccessor ? nil : requests.nextEntry(at: log.last.index + 1)
    }

    private func nextMembership() -> Entry? {
        let electorate: Electorate = log.electorate
        guard isEstablished, electorate.proposed == nil, electorate.includes(context.me) else { return nil }
        let newcomers: [Member] = feeds.filter { $0.hasCaughtUp && !electorate.includes($0.member) }.map(\.member)
        return roster.change(to: electorate.members, newcomers: newcomers).map {
            Entry(term: context.term, members: $0)
        }
    }
}
