/// The part of a group's configuration that the core obeys.
struct GroupRules {
    var acceptsEveryone: Bool
    /// It is `nil` if the app makes one for each invitation.
    var context: [UInt8]?
    var invitationTimeout: TimeSpan
    var reconnectionPeriod: TimeSpan
    var holding: Backlogs.Limits
    /// Whether the app hands invitations to a person, who may go by the comparison code.
    var asksPerson: Bool = false
}

/// A group's decisions: it sends the invitations that its roster wants, and answers those that come.
final class Group {
    private struct Arrival {
        let id: ConnectionID
        let peer: PeerID
        var waitsForOwnAttempt: Bool
    }

    /// Shorter than the longest back-off, so that an attempt never waits on the kernel's ever rarer SYNs.
    private static let dialTimeout: TimeSpan = .seconds(4)
    /// Crossed connections have different comparison codes, so avoiding them is worth a wait where people compare.
    private static let headStartWhenVerifying: TimeSpan = .milliseconds(1_500)

    private let context: CoreContext
    private let rules: GroupRules
    private let peers: PeerTable
    private let incoming: IncomingInvitations
    private let outgoing: OutgoingInvitations
    private var roster: GroupRoster
    private var arrivals: SerialTable<Connection, Arrival> = SerialTable()
    private var awaitingContext: [PeerID: (attempt: GroupRoster.Attempt, expiry: Instant)] = [:]
    private var admitsNewcomers: Bool = true

    init(
        of peers: PeerTable, rules: GroupRules, maximumPeers: Int, incoming: IncomingInvitations,
        outgoing: OutgoingInvitations, context: CoreContext
    ) {
        self.peers = peers
        self.rules = rules
        self.incoming = incoming
        self.outgoing = outgoing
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
        case .dismiss(let peer):
            dismiss(peer)
        case .setAdmitsNewcomers(let admits):
            admitsNewcomers = admits
            for arrival in arrivals.values where !admits && roster.records[arrival.peer]?.isMember != true {
                incoming.refuse(arrival.id, .leaving, because: .disconnectedHere)
            }
        case .setInvitesNewcomers(let invites):
            roster.invitesNewcomers = invites
            for record in sortedRecords where !invites && !record.isMember { cancelAttempt(at: record.id) }
        case .suspend:
            roster.suspend()
            for record in sortedRecords { cancelAttempt(at: record.id) }
            for arrival in arrivals.values { refuseForNow(arrival.id) }
        case .resume:
            roster.resume(now: context.now)
        }
    }

    func note(_ state: PeerState, of peer: PeerID) {
        roster.note(state, of: peer, dialled: dialledRoutes(to: peer), now: context.now)
        noteChange()
    }

    /// The peer has become trusted, so an earlier refusal no longer counts.
    func pardon(_ peer: PeerID) { roster.pardon(peer, now: context.now) }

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
        for arrival in arrivals.values where arrival.peer == peer && arrival.waitsForOwnAttempt {
            arrivals[arrival.id]?.waitsForOwnAttempt = false
            if record?.hold == .untilConnected { incoming.handle(.decline, for: arrival.id) } else { answer(arrival) }
        }
    }

    private func invite(_ attempt: GroupRoster.Attempt, context bytes: [UInt8]) {
        let deadline = context.now + rules.invitationTimeout
        // Anyone can advertise, and must not take a seat from those who will pass the gate.
        let isStranger = context.policy.trustStore != nil && !context.policy.remembers(attempt.peer.fingerprint)
        let request = InvitationRequest(
            routes: attempt.routes, expected: attempt.peer.fingerprint,
            knownPeer: attempt.isRepeat || isStranger ? nil : attempt.peer,
            context: bytes, deadline: deadline, dialDeadline: min(deadline, context.now + Self.dialTimeout),
            insists: attempt.insists)
        outgoing.invite(request, into: peers, for: .group(attempt.peer))
    }

    private func cancelAttempt(at peer: PeerID) {
        guard roster.records[peer]?.attemptStart != nil else { return }
        guard awaitingContext.removeValue(forKey: peer) != nil else { return peers.cancel(.group(peer)) }
        emit(.contextUnwanted(peer))
        peers.answer(.group(peer), with: .failure(.cancelledHere))
    }

    private func dismiss(_ peer: PeerID) {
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

    // MARK: Answering

    func noteComparingCode(of id: ConnectionID, with peer: PeerID) {
        roster.noteVerifying(peer, now: context.now)
        // An app that asks nobody need not read the group's events, and the inviter would wait for the code in vain.
        if !rules.asksPerson || roster.records[peer]?.isMember == true { incoming.handle(.codeShown, for: id) }
    }

    func receiveInvitation(_ id: ConnectionID, from peer: PeerID) {
        roster.beginAnswering(peer, now: context.now)
        // When invitations cross, only the peer with the higher fingerprint is asked. The other waits for that answer.
        let record = roster.records[peer]
        let isCrossed = !rules.acceptsEveryone && record?.attemptStart != nil && record?.isMember == false
        let arrival = Arrival(
            id: id, peer: peer, waitsForOwnAttempt: isCrossed && context.ownFingerprint < peer.fingerprint)
        arrivals[id] = arrival
        if !arrival.waitsForOwnAttempt { answer(arrival) }
    }

    func invitationEnded(_ id: ConnectionID, outcome: InvitationOutcome) {
        guard let peer = arrivals.remove(id)?.peer else { return }
        if outcome == .declined, peers.state(of: peer.fingerprint) != .connected { dismiss(peer) }
        roster.endAnswering(peer, now: context.now)
    }

    private func answer(_ arrival: Arrival) {
        let isMember = roster.records[arrival.peer]?.isMember == true
        if roster.isSuspended {
            refuseForNow(arrival.id)
        } else if !isMember, !admitsNewcomers {
            incoming.refuse(arrival.id, .leaving, because: .disconnectedHere)
        } else if !peers.hasRoom(for: arrival.peer.fingerprint) {
            // There is no point in asking anyone about a peer that cannot be let in.
            incoming.refuse(arrival.id, .full, because: .sessionFull(roster.maximumPeers))
        } else if isMember || rules.acceptsEveryone {
            incoming.accept(arrival.id, into: peers, for: nil)
        } else {
            incoming.present(arrival.id)
        }
    }

    /// Unlike declining, this has no lasting effect on either side.
    private func refuseForNow(_ id: ConnectionID) {
        incoming.refuse(id, .busy, because: SessionError(.busy, "the group is suspended"))
    }

    private var sortedRecords: [PeerRecord] { roster.records.values.sorted { $0.serial < $1.serial } }

    private func noteChange() { emit(.changed) }
    private func emit(_ event: GroupEvent) { context.emit(.group(peers.inbox.sessionID, event)) }
}
