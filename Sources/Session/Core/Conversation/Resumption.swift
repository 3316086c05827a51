/// Keeps one conversation going across connections: it notices an interruption, has the peer dialled, and agrees with
/// it on the connection that takes over. docs/reference/protocol.md gives the rules.
final class Resumption {
    private struct Interruption {
        /// Hearing from the peer after this ends the interruption.
        let start: Instant
        let noticedAt: Instant
        /// When the peer will have been silent for the timeout.
        var timeout: Instant
        /// A peer that is known to be there gets a little longer.
        var deadline: Instant
        /// Why the connection broke, if it has.
        var breakage: SessionError?
        /// Whether the break came first, with no silence or change of address before it.
        var isSudden: Bool = false
        /// Set while the peer's machine refuses our dials, and its own have not come.
        var deathDeadline: Instant?
        /// While the route is in doubt, the ping whose answer would clear it. Other bytes may have come before the doubt.
        var provingPing: UInt64?
        let isReported: Bool
    }

    private let context: CoreContext
    private let carrier: Carrier
    private let inbox: Inbox
    private let peer: PeerID
    private let settings: ConnectionSettings
    private let terms: Negotiation.Resumability
    private let isLeader: Bool
    private let isEncrypted: Bool
    private let attempts: ResumptionAttempts
    private var routes: ResumptionRoutes
    @exclusivity(unchecked) private var interruption: Interruption?
    /// The latest that this side has switched to, and the latest that both have.
    private var generation: UInt64 = 0
    private var agreedGeneration: UInt64 = 0
    /// The connection that the leader has switched to, until the follower answers.
    private var awaitingAnswer: Connection?
    /// The switches in a row that have found the same frames unconfirmed.
    private var standstill: (confirmedCount: UInt64, since: Instant, switches: Int)?

    init(
        of carrier: Carrier, after negotiation: Negotiation, terms: Negotiation.Resumability, isLeader: Bool,
        settings: ConnectionSettings, inbox: Inbox, context: CoreContext
    ) {
        self.carrier = carrier
        peer = negotiation.peer
        self.settings = settings
        self.inbox = inbox
        self.context = context
        self.terms = terms
        self.isLeader = isLeader
        isEncrypted = negotiation.isEncrypted
        attempts = ResumptionAttempts(
            for: carrier, to: peer.fingerprint, isEncrypted: isEncrypted, settings: settings, context: context)
        routes = ResumptionRoutes(port: terms.theirs.port)
        routes.noteConnection(on: carrier.route, wasDialled: isLeader, naming: negotiation.peerTerms?.addresses ?? [])
    }

    var isInterrupted: Bool { interruption != nil }
    var peerInstance: [UInt8] { terms.theirs.instance }

    var ownInstance: [UInt8] { terms.own.instance }
    var peerMark: SessionMark { peerInstance.prefix(ResumptionTerms.sessionMarkSize) }

    func isNamed(by token: [UInt8], from key: PeerID?) -> Bool { key == peer && token == terms.own.token }

    // MARK: Noticing

    var nextDeadline: Instant? {
        guard !carrier.hasEnded else { return nil }
        guard let deadline else { return .earliest(attempts.nextExpiry, carrier.connection?.lateDeadline) }
        return .earliest(attempts.nextExpiry, min(deadline, attempts.nextDial))
    }

    func advance() {
        guard !carrier.hasEnded else { return }
        attempts.dropExpired()
        if let connection = carrier.connection, isLate(connection) {
            interrupt(connection, hearingAfter: connection.lastHeard)
        }
        noteSignOfLife()
        guard let deadline else { return }
        if deadline <= context.now {
            giveUp()
        } else if attempts.nextDial <= context.now {
            // A datagram has no back-off, so it is the first to show the peer that the link is back.
            carrier.datagrams?.probe()
            attempts.dial(routes.takeNext())
        }
    }

    /// Something has arrived on the carrying connection.
    func noteSignOfLife() {
        guard let interruption, interruption.provingPing == nil, let connection = carrier.connection,
            connection.lastHeard > interruption.start, !isLate(connection)
        else { return }
        restore()
    }

    func notePong(token: UInt64) {
        guard let asked = interruption?.provingPing, token >= asked else { return }
        interruption?.provingPing = nil
        noteSignOfLife()
    }

    /// The peer has shown its key in some other way, so a resumption is probably about to finish.
    func notePeerIsThere() {
        guard let old = interruption else { return }
        interruption?.deathDeadline = nil
        let grace = ProtocolLimits.resumptionGrace
        interruption?.deadline = max(old.deadline, min(context.now + grace, old.timeout + grace))
    }

    /// This machine or the peer seems no longer to have the address that the connection uses.
    func noteLostRoute() {
        guard let connection = carrier.connection else { return }
        interrupt(connection, hearingAfter: context.now)
        interruption?.provingPing = connection.ping()
    }

    func noteBreak(of connection: Connection, because error: SessionError) {
        let isSudden = interruption == nil && context.now - connection.lastHeard < settings.heartbeatTimeout / 2
        interrupt(connection, hearingAfter: context.now)
        interruption?.isSudden = isSudden
        interruption?.breakage = error
        detach()
        judgeRefusals()
    }

    func noteDiscovered(_ found: [Route]) {
        guard routes.noteDiscovered(found) else { return }
        attempts.dialSoon()
        if !found.contains(where: { $0.host == carrier.route.route.host }) { noteLostRoute() }
    }

    func noteRefusal(at route: Route) {
        routes.noteRefusal(at: route)
        judgeRefusals()
    }

    func end() {
        attempts.drop { _ in true }
        interruption = nil
    }

    private func isLate(_ connection: Connection) -> Bool { connection.lateDeadline.map { $0 <= context.now } ?? false }

    private var deadline: Instant? {
        guard let interruption else { return nil }
        let silence = max(interruption.deadline, carrier.connection?.silenceDeadline ?? .zero)
        let deadline = min(silence, interruption.deathDeadline ?? silence)
        // A peer that invites anew has probably restarted, and should not have to wait out a long timeout.
        guard let challengedAt = carrier.challengedAt else { return deadline }
        let lastHeard = carrier.connection?.lastHeard ?? .zero
        return min(deadline, max(challengedAt, interruption.noticedAt, lastHeard) + ProtocolLimits.challengePatience)
    }

    private func interrupt(_ connection: Connection, hearingAfter start: Instant) {
        guard interruption == nil else { return }
        let timeout = connection.silenceDeadline
        interruption = Interruption(
            start: start, noticedAt: context.now, timeout: timeout, deadline: timeout,
            isReported: inbox.reportInterruption(of: peer, by: carrier.conversation))
        attempts.roundTripTime = connection.roundTripTime ?? attempts.roundTripTime
        attempts.startOver()
        routes.forgetAnswers()
        context.log(.info, "\(peer): interrupted")
        context.wake(by: context.now)
    }

    /// Bytes that trickled in have bought time, which outlasts their connection.
    private func detach() {
        if let bought = carrier.connection?.silenceDeadline, let old = interruption {
            interruption?.timeout = max(old.timeout, bought)
            interruption?.deadline = max(old.deadline, bought)
        }
        carrier.detach()
    }

    private func judgeRefusals() {
        guard let interruption, interruption.breakage != nil, interruption.deathDeadline == nil, awaitingAnswer == nil,
            routes.showsDeath, !terms.theirs.refusesWhileSuspended
        else { return }
        // A firewall can refuse a side that has never got through, so the peer has time to dial from its end.
        let patience = routes.hasDialled ? .zero : ProtocolLimits.resumptionDialInterval + attempts.roundTripTime * 4
        self.interruption?.deathDeadline = context.now + patience
        context.wake(by: context.now + patience)
    }

    private func restore() {
        // The leader may already have switched to one that has asked it to.
        attempts.drop { $0.negotiation == nil }
        guard let interruption = interruption.take() else { return }
        context.log(.info, "\(peer): restored")
        carrier.askToWrite()
        if interruption.isReported { inbox.reportRestoration(of: peer, by: carrier.conversation) }
    }

    /// Giving up on a live peer costs only a reconnection, but a layer may go on without a dead one. So this asks for more:
    /// after a silence the peer may have moved or closed its port, and another program's answer says nothing of its process.
    private var hasSeenDeath: Bool {
        guard let interruption, interruption.isSudden, interruption.deathDeadline != nil else { return false }
        return !routes.hasMetAnotherProgram && context.now - interruption.noticedAt < ProtocolLimits.deathWindow
    }

    private func giveUp() {
        if hasSeenDeath { context.emit(.died(carrier.session, peer)) }
        carrier.close(.silence, because: interruption?.breakage ?? .silence(of: peer.displayName, for: settings))
    }

    // MARK: Switching

    func open(_ attempt: Connection, on route: OpenRoute) {
        attempt.open(on: route)
        attempts.noteOpen(attempt)
    }

    func handshakeCompleted(on attempt: Connection) {
        guard passesPolicy(attempt) else { return }
        notePeerIsThere()
        if isLeader { lead(to: attempt) } else { attempt.sendResume(makeResume(for: attempt), awaitsAnswer: true) }
    }

    func receive(_ resume: Resume, on connection: Connection) {
        guard isNamed(by: resume.token, from: connection.peer), !carrier.hasEnded else {
            return connection.refuseResumption(.unknownConversation)
        }
        guard passesPolicy(connection) else { return }
        let isRequest = isLeader && connection !== awaitingAnswer
        guard
            isRequest ? mayFollow(resume) : isLeader ? resume.generation == generation : resume.generation > generation
        else { return connection.refuseResumption(.duplicate) }
        do throws(SessionError) {
            try carrier.check(framesReceivedByPeer: resume.framesReceived, mayBeOld: isRequest)
            if connection.conversationID == nil {
                attempts.add(connection)
                attempts.noteOpen(connection)
            }
            if isRequest { lead(to: connection) } else { try adopt(connection, after: resume) }
        } catch {
            connection.rejectFrame(because: error)
        }
    }

    func attemptEnded(_ attempt: Connection, because error: SessionError) {
        attempts.remove(attempt)
        if attempt === awaitingAnswer { awaitingAnswer = nil }
        guard attempt.role == .inviter, let route = attempt.route?.route, interruption != nil else { return }
        if attempt.peersReason == .unknownConversation, routes.isPeersOwn(route) {
            let text = "\(peer.displayName) has restarted, or has given up on this peer"
            carrier.close(.silence, because: SessionError(.connectionLost, text))
        } else if attempt.peersReason == .unknownConversation || Self.showsAnotherProgram.contains(error.code) {
            routes.noteWrong(route)
            noteRefusal(at: route)
        } else if attempt.hasBroken, attempt.peer == nil, routes.mayBeRelay(route) {
            // A relay takes the connection before it finds that nobody is behind it.
            noteRefusal(at: route)
        }
    }

    private static let showsAnotherProgram: [SessionError.Code] = [
        .wrongPeer, .incompatible, .sharedKeyMismatch, .encryptionMismatch, .untrusted,
    ]

    private func mayFollow(_ request: Resume) -> Bool {
        request.generation >= agreedGeneration && awaitingAnswer.map(attempts.isPromising) != true
    }

    private func passesPolicy(_ connection: Connection) -> Bool {
        if connection.negotiation?.isEncrypted == isEncrypted { return true }
        connection.refuseResumption(.untrusted)
        return false
    }

    private func lead(to connection: Connection) {
        if let old = carrier.connection { interrupt(old, hearingAfter: context.now) }
        notePeerIsThere()
        detach()
        attempts.drop { $0 !== connection }
        generation += 1
        awaitingAnswer = connection
        connection.sendResume(makeResume(for: connection), awaitsAnswer: true)
    }

    private func adopt(_ connection: Connection, after resume: Resume) throws(SessionError) {
        (generation, agreedGeneration) = (resume.generation, resume.generation)
        awaitingAnswer = nil
        attempts.remove(connection)
        if !isLeader { connection.sendResume(makeResume(for: connection), awaitsAnswer: false) }
        try carrier.attach(connection, peerHas: resume.framesReceived)
        routes.noteConnection(on: carrier.route, wasDialled: connection.role == .inviter, naming: resume.addresses)
        if hasStoodStill(at: resume.framesReceived) {
            let text = "connections to \(peer.displayName) open, but carry no data"
            return carrier.close(.silence, because: SessionError(.connectionLost, text))
        }
        restore()
    }

    /// A path that passes a handshake and no full segment would otherwise be resumed over for ever.
    private func hasStoodStill(at count: UInt64) -> Bool {
        guard !carrier.isConfirmed, let old = standstill, old.confirmedCount == count else {
            standstill = carrier.isConfirmed ? nil : (count, context.now, 1)
            return false
        }
        standstill?.switches += 1
        return old.switches >= 3 && context.now - old.since >= settings.heartbeatTimeout
    }

    private func makeResume(for connection: Connection) -> Resume {
        Resume(
            token: terms.theirs.token, generation: generation, framesReceived: carrier.framesReceived,
            addresses: connection.route?.ownAddresses ?? [])
    }
}
