/// One member's part in a shared state, without I/O. docs/reference/state-protocol.md gives the rules.
///
/// Set the time and feed it any number of inputs, then call `settle`, and take what it has to send and to tell. Do so
/// again at `nextDeadline`. It holds the role, and says which part handles what.
final class Replica {
    private enum Role {
        case adrift(Election)
        case following(Following)
        case hosting(Hosting)
    }

    let calls: OwnCalls
    /// It is `nil` until there is a state.
    private(set) var log: Log?
    /// Values that have lost to another state, for the app to take.
    var lostValues: [Node] = []
    private let context: Context
    private let gossip: Gossip
    private var role: Role
    private var outlook: Outlook = Outlook()
    private var leaveCount: UInt64 = 0
    /// Set while the app waits to leave.
    private var leaveDeadline: Time?

    init(device: Device, version: UInt64, seed: UInt64, rules: any Rules, limits: Limits = Limits()) {
        context = Context(device: device, version: version, seed: seed, rules: rules, limits: limits)
        calls = OwnCalls(caller: context.random())
        gossip = Gossip(context: context)
        role = .adrift(Election(context: context, log: nil))
    }

    var now: Time {
        get { context.now }
        set { context.now = newValue }
    }

    var me: Member { context.me }
    var condition: Outlook.Condition { outlook.condition }
    var isWaitingToLeave: Bool { leaveDeadline != nil }
    var isAnyStateKnown: Bool { log != nil || gossip.isAnyStateKnown }
    var greetingDeadline: Time? { gossip.greetingDeadline }

    var nextDeadline: Time? {
        let own: Time? =
            switch role {
            case .adrift(let election): log != nil ? election.nextBid : isAnyStateKnown ? now + Timing.retry : nil
            case .following(let following): following.deadline
            case .hosting(let hosting): hosting.nextDeadline
            }
        return [own, calls.nextDeadline, outlook.graceEnd, leaveDeadline].compactMap(\.self).min()
    }

    func takeMessages() -> [(message: Message, device: Device)] { exchange(&context.outbox, with: []) }
    func knowsIsGone(_ member: Member) -> Bool { context.peers.isGone(member) }

    // MARK: From the app

    /// Only while no state is known.
    func create(_ value: Node) {
        context.term = context.term.next(for: me)
        let log = Log(.first(value, by: me, in: context.term), limits: context.limits)
        self.log = log
        assume(.hosting(Hosting(log, context: context)))
    }

    /// Goes on as the only member, with every entry that it holds. It does nothing while there is a host.
    func continueAlone() {
        guard let log, case .adrift = role, outlook.graceEnd == nil else { return }
        context.term = context.term.next(for: me)
        assume(.hosting(Hosting(log, context: context, members: [me])))
        log.commit(to: log.last.index)
    }

    func leave() {
        if context.leave == 0 { leaveCount += 1 }
        context.leave = leaveCount
        leaveDeadline = leaveDeadline ?? now + Timing.leave
        announce()
    }

    func resume() { (context.leave, leaveDeadline) = (0, nil) }

    // MARK: From the links

    func linkBegan(to device: Device) {
        linkEnded(to: device)
        context.peers.link(device, at: now)
        context.send(.hello, to: device)
    }

    func linkEnded(to device: Device) {
        context.peers.unlink(device)
        context.outbox.removeAll { $0.device == device }
        if case .hosting(let hosting) = role { hosting.noteUnlinked(device) }
        if case .following(let following) = role, following.host.device == device { drift() }
    }

    /// The process at the other end of the link has ended.
    func noteDeath(of device: Device) {
        if let member = context.peers[device]?.member { context.peers.noteGone(member) }
    }

    /// A long message on a slow link is no silence, to either side.
    func notePartOfMessage(from device: Device) {
        guard let link = context.peers[device], link.hasGreeted else { return }
        noteSignOfLife(on: link)
        guard now >= link.nextPulse else { return }
        link.nextPulse = now + Timing.heartbeat
        context.send(.pulse, to: device)
    }

    func receive(_ message: Message, from device: Device) {
        guard let link = context.peers[device] else { return }
        switch message {
        case .hello:
            gossip.noteHello(on: link)
            announce()
        case .standing(let standing): note(standing, on: link)
        case .snapshot(let snapshot):
            link.isFetching = false
            consider(snapshot)
        case .fetch:
            if let log, !context.isSendingSnapshot(to: device) { context.send(.snapshot(log.committed), to: device) }
        case .pulse: noteSignOfLife(on: link)
        default:
            // The terms and entries of another state mean nothing here.
            guard let log, let member = link.member, link.standing?.history != nil, !link.rivals(log) else { return }
            receive(message, from: member, log)
        }
    }

    private func receive(_ message: Message, from member: Member, _ log: Log) {
        switch (message, role) {
        case (.append(let append), _) where append.term < context.term:
            context.send(.outdated(context.term), to: member.device)
        case (.append(let append), .following(let following)) where following.term == append.term:
            following.take(append, into: log)
        case (.append(let append), _):
            context.term = append.term
            let following = Following(member, from: append, context: context)
            assume(.following(following))
            following.take(append, into: log)
        case (.receipt(let receipt), .hosting(let hosting)) where receipt.term == context.term:
            hosting.take(receipt, from: member)
        case (.request(let request), .hosting(let hosting)) where request.term == context.term:
            hosting.take(request, from: member)
        case (.ballot(let term, let last, let isTrial), .adrift(let election)):
            election.consider(term, last: last, isTrial: isTrial, from: member.device, log)
        case (.vote(let term, let isTrial), .adrift(let election)):
            election.count(voteFor: term, isTrial: isTrial, from: member)
        case (.outdated(let term), .hosting) where term > context.term:
            // Most likely a bid has lost to this host, whose followers will elect it again.
            context.term = term
            drift().bidNow()
        case (.outdated(let term), .adrift):
            context.term = max(context.term, term)
        case (.takeOver(let term), .adrift(let election)) where term == context.term:
            election.bidNow()
        default:
            break
        }
    }

    private func note(_ standing: Standing, on link: Peers.Link) {
        context.peers.note(standing, on: link)
        if case .following(let following) = role, following.host.device == link.device,
            standing.role != .hosting || link.member != following.host
        {
            drift()
        }
        // The last host may not have got to tell everyone how far it has committed.
        if case .adrift = role, let head = standing.history?.head, log?.holds(head) == true {
            log?.commit(to: head.index)
        }
    }

    private func noteSignOfLife(on link: Peers.Link) {
        guard let member = link.member else { return }
        if case .hosting(let hosting) = role { hosting.noteSignOfLife(of: member) }
        if case .following(let following) = role, following.host == member { following.noteSignOfLife() }
    }

    /// A committed state is only ever replaced by one that continues it, or else by a rival that wins.
    private func consider(_ snapshot: Snapshot) {
        let theirs: History = snapshot.history
        if let log, log.holds(theirs.head) {
            if case .hosting = role { return }
            return log.commit(to: theirs.head.index)
        }
        if let log, theirs.rivals(log.history) {
            // A follower's count lags, so it leaves the decision to its host.
            if case .following = role { return }
            guard theirs.outranks(log.history) else { return }
            if !theirs.keepsChanges(of: log.history) { lostValues.append(log.committed.value) }
            calls.abandonSent()
            outlook.endGrace()
            context.reincarnate()
        }
        log = Log(snapshot, limits: context.limits)
        context.term = max(context.term, theirs.head.term)
        if case .following(let following) = role, following.term == context.term { return }
        drift()
    }

    // MARK: Acting

    func settle() {
        if let log { calls.findAnswers(in: log.committed) }
        calls.expire(at: now)
        if case .following(let following) = role, now >= following.deadline { drift() }
        if case .adrift(let election) = role, let log, election.advance(log) {
            assume(.hosting(Hosting(log, context: context)))
        }
        switch role {
        case .adrift(let election):
            let isStranded: Bool = log == nil || now >= election.start + Timing.grace / 2
            gossip.fetchBetterState(than: log) { isStranded && $0.role == .adrift }
        case .following(let following):
            guard let log, isSettledIn else { break }
            let requests: [Request] = calls.takeRequests(
                for: following.term, commitIndex: log.commitIndex, clockOffset: following.clockOffset)
            for request in requests { context.send(.request(request), to: following.host.device) }
        case .hosting(let hosting):
            if let log { host(hosting, log) }
        }
        announce()
        outlook.update(to: actualCondition, isJoining: standingRole == .following && !isSettledIn, at: now)
        if let deadline = leaveDeadline, now >= deadline || hasLeft {
            leaveDeadline = nil
            if standingRole != .hosting { outlook.endGrace() }
        }
    }

    private func host(_ hosting: Hosting, _ log: Log) {
        hosting.advance()
        // A host that is alone answers at once, which makes room for more calls.
        while isSettledIn {
            calls.findAnswers(in: log.committed)
            let requests: [Request] = calls.takeRequests(
                for: context.term, commitIndex: log.commitIndex, clockOffset: 0)
            guard !requests.isEmpty else { break }
            for request in requests { hosting.take(request, from: me) }
            hosting.advance()
        }
        calls.findAnswers(in: log.committed)
        announce()
        hosting.feedFollowers()
        // Only after a fork can a host lack what a follower has committed. That follower would refuse it for ever.
        gossip.fetchBetterState(than: log) { _ in !hosting.isEstablished }
        if let successor = hosting.successor {
            drift().standBack()
            context.send(.takeOver(context.term), to: successor.device)
        } else if !hosting.hasQuorum {
            drift()
        }
    }

    @discardableResult
    private func drift() -> Election {
        let election = Election(context: context, log: log)
        assume(.adrift(election))
        return election
    }

    private func assume(_ new: Role) {
        role = new
        calls.noteNewHost()
        announce()
    }

    private func announce() { gossip.announce(standingRole, log) }

    private var standingRole: Standing.Role {
        switch role {
        case .adrift: .adrift
        case .following: .following
        case .hosting: .hosting
        }
    }

    /// Whether this member counts, and has all that its host has inherited.
    private var isSettledIn: Bool {
        guard log?.committed.members.contains(me) == true else { return false }
        return switch role {
        case .adrift: false
        case .following(let following): following.hasCaughtUp
        case .hosting(let hosting): hosting.isEstablished
        }
    }

    private var actualCondition: Outlook.Condition {
        guard let log else { return .waiting }
        guard isSettledIn else { return .stale }
        switch role {
        case .following(let following) where !following.hostSeeksSuccessor: return .current(host: following.host.device)
        case .hosting(let hosting) where !hosting.seeksSuccessor: return .current(host: me.device)
        default: return context.canHost(log.committed) ? .stale : .withoutCapableHost
        }
    }

    /// Whether there is nothing more to wait for.
    private var hasLeft: Bool {
        switch role {
        case .adrift(let election):
            log == nil || context.peers.links.isEmpty || now >= election.start + Timing.silence
        case .following(let following): following.grantedLeave == context.leave
        case .hosting(let hosting): hosting.isAlone
        }
    }
}
