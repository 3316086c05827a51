/// The part of a group's configuration that the core obeys.
struct GroupRules {
    enum Accepting { case everyone, nobody, ask, deciding }

    var accepting: Accepting
    /// It is `nil` if the app makes one for each invitation.
    var context: [UInt8]?
    var invitationTimeout: TimeSpan
    var reconnectionPeriod: TimeSpan
    var holding: Backlogs.Limits
}

/// A group's decisions: it sends the invitations that its roster wants, and judges every peer that would enter its session.
final class Group {
    /// Shorter than the longest back-off, so that an attempt never waits on the kernel's ever rarer SYNs.
    private static let dialTimeout: TimeSpan = .seconds(4)
    /// Crossed connections have different comparison codes, so avoiding them is worth a wait where people compare.
    private static let headStartWhenVerifying: TimeSpan = .milliseconds(1_500)

    private let context: CoreContext
    private let rules: GroupRules
    private let peers: PeerTable
    private let admission: Admission
    private var roster: GroupRoster
    /// The invitations that are `deciding` or `asking`, oldest first.
    private var undecided: [Candidate] = []
    /// Those that the app has removed. Where nobody is asked, they stay out.
    private var removed: Dismissals = Dismissals()
    private var awaitingContext: [PeerID: (attempt: GroupRoster.Attempt, expiry: Instant)] = [:]
    private var admitsNewcomers: Bool = true

    init(
        of peers: PeerTable, rules: GroupRules, maximumPeers: Int, admission: Admission, context: CoreContext
    ) {
        self.peers = peers
        self.rules = rules
        self.admission = admission
        self.context = context
        roster = GroupRoster(
            localPeer: context.identity.peerID, maximumPeers: maximumPeers,
            reconnectionPeriod: rules.reconnectionPeriod,
            headStart: context.policy.verifyPeer == nil ? .zero : Self.headStartWhenVerifying,
            seed: UInt64(bigEndianBytes: context.randomBytes(8)))
    }

    var nextDeadline: Instant? { .earliest(roster.nextDeadline, awaitingContext.values.map(\.expiry).min()) }
    var isSuspended: Bool { roster.isSuspended }
    var records: [PeerID: PeerRecord] { roster.records }

    func handle(_ command: GroupCommand) {
        switch command {
        case .see(let peer, let isWanted):
            roster.see(peer, isWanted: isWanted, now: context.now)
            noteChange()
        case .lose(let peer):
            roster.lose(peer, now: context.now)
            noteChange()
        case .invite(let peer, let bytes):
            if let (attempt, _) = awaitingContext.removeValue(forKey: peer) { invite(attempt, context: bytes) }
        case .setAdmitsNewcomers(let admits):
            admitsNewcomers = admits
            for arrival in arrivals where !admits { arrival.close(.leaving, because: .disconnectedHere) }
        case .setInvitesNewcomers(let invites):
            roster.invitesNewcomers = invites
            for record in sortedRecords where !invites && !record.isMember { cancelAttempt(at: record.id) }
        case .suspend:
            roster.suspend()
            for record in sortedRecords { cancelAttempt(at: record.id) }
            for arrival in arrivals { refuseForNow(arrival) }
        case .resume:
            roster.resume(now: context.now)
        }
    }

    func note(_ state: PeerState, of peer: PeerID) {
        roster.note(state, of: peer, dialled: dialledRoutes(to: peer), now: context.now)
        noteChange()
        guard state == .connected else { return }
        removed.remove(peer.fingerprint)
        for other in undecided(of: peer) { other.close(.duplicate, because: .alreadyConnected(to: peer.displayName)) }
    }

    func remove(_ peer: PeerID) {
        removed.insert(peer.fingerprint)
        dismiss(peer)
        for other in undecided(of: peer) { other.close(.declined, because: .declinedHere) }
    }

    /// The peer has become trusted, so an earlier refusal no longer counts.
    func pardon(_ peer: PeerID) {
        removed.remove(peer.fingerprint)
        roster.pardon(peer, now: context.now)
    }

    // MARK: Inviting

    func advance() {
        for (peer, wait) in awaitingContext where wait.expiry <= context.now { cancelAttempt(at: peer) }
        for attempt in roster.takeAttempts(now: context.now) {
            if let bytes = rules.context {
                invite(attempt, context: bytes)
            } else {
                awaitingContext[attempt.peer] = (attempt, context.now + rules.invitationTimeout)
                let info = roster.records[attempt.peer]?.sighting?.discoveryInfo ?? TXTRecord()
                emit(.contextNeeded(attempt.peer, discoveryInfo: info))
            }
        }
    }

    func attemptEnded(at peer: PeerID, failure: SessionError?) {
        roster.endAttempt(peer, failure: failure?.code, now: context.now)
        let record = roster.records[peer]
        if let failure {
            let isOwnMistake = failure.code == .invalidArgument
            context.log(isOwnMistake ? .warning : .debug, "the group could not connect to \(peer): \(failure)")
            if record?.isVisible == true, let sighting = record?.sighting { emit(.attemptFailed(sighting, failure)) }
        }
        reconsider(peer)
    }

    private func invite(_ attempt: GroupRoster.Attempt, context bytes: [UInt8]) {
        let deadline = context.now + rules.invitationTimeout
        // Anyone can advertise, and must not take a seat from those who will pass the gate.
        let isStranger = context.policy.trustStore != nil && !context.policy.remembers(attempt.peer.fingerprint)
        let request = InvitationRequest(
            routes: attempt.routes, expected: attempt.peer.fingerprint,
            knownPeer: attempt.isRepeat || isStranger ? nil : attempt.peer,
            context: bytes, deadline: deadline, dialDeadline: min(deadline, context.now + Self.dialTimeout),
            insists: attempt.insists, asksPerson: rules.accepting == .ask)
        admission.invite(request, into: peers, for: .group(attempt.peer))
    }

    private func cancelAttempt(at peer: PeerID) {
        guard roster.records[peer]?.attemptStart != nil else { return }
        guard awaitingContext.removeValue(forKey: peer) != nil else { return peers.cancel(.group(peer)) }
        emit(.contextUnwanted(peer))
        peers.answer(.group(peer), with: .failure(.cancelledHere))
    }

    func dismiss(_ peer: PeerID) {
        roster.dismiss(peer, now: context.now)
        cancelAttempt(at: peer)
    }

    /// Where this side reached a connected peer. A mesh port would take the next invitation for an intruder.
    private func dialledRoutes(to peer: PeerID) -> [Route] {
        guard let connection = peers.conversation(with: peer.fingerprint)?.carrier.connection,
            connection.role == .inviter,
            let route = connection.route, let terms = connection.negotiation?.peerTerms,
            !route.leadsToMeshPort(of: terms)
        else { return [] }
        return [route.route]
    }

    // MARK: Judging

    func noteComparingCode(of candidate: Candidate) {
        guard let peer = candidate.connection.peer else { return }
        roster.noteVerifying(peer, now: context.now)
        // An app that asks nobody need not read the group's events, and the inviter would wait for the code in vain.
        if rules.accepting != .ask || roster.records[peer]?.isMember == true { candidate.handle(.codeShown) }
    }

    func judge(_ candidate: Candidate) {
        guard candidate.state == .deciding, let peer = candidate.connection.peer else { return }
        undecided.append(candidate)
        roster.beginAnswering(peer, now: context.now)
        decide(candidate, of: peer)
    }

    /// The app is asked about one invitation of a peer at a time, and its answer holds for those that have waited.
    func noteDecision(on candidate: Candidate, _ outcome: InvitationOutcome, wasAsked: Bool) {
        guard let index = undecided.firstIndex(where: { $0 === candidate }), let peer = candidate.connection.peer
        else { return }
        undecided.remove(at: index)
        var endsOthers = false
        switch outcome {
        case .accepted where wasAsked && candidate.connection.sessionID == session:
            roster.welcome(peer, until: context.now + rules.invitationTimeout, now: context.now)
        case .accepted:
            break
        case .declined:
            context.post(.refusedByApp(peer.fingerprint), to: session)
            dismiss(peer)
            endsOthers = !candidate.isOutgoing || rules.accepting == .ask
        case .expired(let error):
            // Inviting the peer now would only ask the same people again.
            if wasAsked, error.code == .declined || error.code == .timedOut {
                roster.noteFailure(error.code, of: peer, now: context.now)
            }
            endsOthers = wasAsked && error.code == .declined
        }
        for other in undecided(of: peer) where endsOthers || outcome == .declined && other.isMeshJoin {
            other.close(.declined, because: .declinedHere)
        }
        roster.endAnswering(peer, now: context.now)
        reconsider(peer)
    }

    private func reconsider(_ peer: PeerID) {
        for candidate in undecided(of: peer) where candidate.state == .deciding { decide(candidate, of: peer) }
    }

    private func decide(_ candidate: Candidate, of peer: PeerID) {
        let record = roster.records[peer]
        let isAsking = undecided(of: peer).contains(where: \.isAsking)
        if candidate.isMeshJoin {
            // A member has vouched for it. A closure that is at work will answer soon, unlike a person.
            if !isAsking || rules.accepting == .ask { peers.admit(candidate) }
        } else if !candidate.isOutgoing, turnsAway(candidate, of: peer) {
            return
        } else if record?.isWelcome(at: context.now) == true || peers.isInvitedByApp(peer.fingerprint) {
            peers.admit(candidate)
        } else if rules.accepting == .everyone || rules.accepting == .nobody {
            let isRemoved = removed.contains(peer.fingerprint) && !candidate.isPairing
            guard isRemoved || rules.accepting == .nobody && !candidate.isOutgoing else {
                return peers.admit(candidate)
            }
            candidate.close(.declined, because: .declinedHere)
        } else if !isAsking, !givesWayToOwnDial(candidate, to: peer), let port = admission.port(of: .group(session)) {
            candidate.ask(at: port, context: undecided(of: peer).compactMap(\.peersContext).last ?? [])
        }
    }

    /// There is no point in asking anyone about a peer that cannot be let in.
    private func turnsAway(_ arrival: Candidate, of peer: PeerID) -> Bool {
        if roster.isSuspended {
            refuseForNow(arrival)
        } else if !admitsNewcomers, roster.records[peer]?.isMember != true {
            arrival.close(.leaving, because: .disconnectedHere)
        } else if !peers.hasRoom(for: peer.fingerprint) {
            arrival.close(.full, because: .sessionFull(roster.maximumPeers))
        }
        return arrival.state == .over
    }

    /// Of two invitations that cross, both people see the one from the lower fingerprint, and so the same code.
    private func givesWayToOwnDial(_ candidate: Candidate, to peer: PeerID) -> Bool {
        rules.accepting == .ask && !candidate.isOutgoing && roster.records[peer]?.attemptStart != nil
            && context.ownFingerprint < peer.fingerprint
    }

    /// Unlike declining, this has no lasting effect on either side.
    private func refuseForNow(_ arrival: Candidate) {
        arrival.close(.busy, because: SessionError(.busy, "the group is suspended"))
    }

    private func undecided(of peer: PeerID) -> [Candidate] { undecided.filter { $0.connection.peer == peer } }

    /// Newcomers' invitations at the group's port.
    private var arrivals: [Candidate] { undecided.filter { $0.owner == .group(session) } }
    private var session: SessionID { peers.inbox.sessionID }
    private var sortedRecords: [PeerRecord] { roster.records.values.sorted { $0.serial < $1.serial } }

    private func noteChange() { emit(.changed) }
    private func emit(_ event: GroupEvent) { context.emit(.group(session, event)) }
}
