/// Whom an inviter wants, and for how long.
package struct InvitationRequest {
    /// The routes that have not turned out to be wrong yet.
    var routes: [Route]
    var expected: Fingerprint?
    /// With this the peer counts as connecting, and takes a place, from the start instead of from the handshake.
    var knownPeer: PeerID?
    var context: [UInt8] = []
    var deadline: Instant
    var dialDeadline: Instant
    var isMeshJoin: Bool = false
    var ticketSecret: [UInt8]?
    /// The link has only just gone, and is likely to be back any moment.
    var insists: Bool = false
}

/// Invitations from this side, from the dial until the peer accepts.
final class OutgoingInvitations {
    private struct Attempt {
        var request: InvitationRequest
        let connection: Connection
        let peers: PeerTable
        /// Whether it waits for one of the few turns at a code.
        let takesTurn: Bool
        /// What an earlier route answered with.
        var earlierFailure: SessionError?
    }

    /// What can come from another program at one of the peer's addresses.
    static let failuresOfOneRoute: [SessionError.Code] = [
        .wrongPeer, .incompatible, .connectionLost, .protocolViolation, .unreachable, .sharedKeyMismatch,
    ]

    private let context: CoreContext
    private let screening: Screening
    private var attempts: SerialTable<Connection, Attempt> = SerialTable()

    init(context: CoreContext, screening: Screening) {
        self.context = context
        self.screening = screening
    }

    func meshDialCount(into peers: PeerTable) -> Int {
        attempts.values.count { $0.request.isMeshJoin && $0.connection.route == nil && $0.peers === peers }
    }

    func invite(_ request: InvitationRequest, into peers: PeerTable, for caller: Caller?) {
        do throws(SessionError) {
            try peers.checkIsOpen()
            try InvitationRequest.check(context: request.context)
            guard request.expected != context.ownFingerprint else {
                throw SessionError(.invalidArgument, "a peer cannot invite itself")
            }
            if let member = request.expected.flatMap(peers.conversation(with:)) {
                return peers.answer(caller, with: .success(member.peer))
            }
            let connection = try makeConnection(for: request, into: peers)
            guard peers.add(connection, as: request.knownPeer, expecting: request.expected, for: caller) else { return }
            let takesTurn = needsTurn(request, of: caller)
            dial(Attempt(request: request, connection: connection, peers: peers, takesTurn: takesTurn))
        } catch {
            peers.answer(caller, with: .failure(error))
        }
    }

    func open(_ connection: Connection, on route: OpenRoute) {
        let attempt = attempts[connection.id]
        let takesTurn = attempt?.takesTurn == true
        connection.open(on: route, until: attempt?.request.deadline, isHeld: takesTurn)
        if takesTurn { screening.codes.requestTurn(for: connection) } else { screening.codes.charge(connection) }
    }

    func takeTurn(_ connection: Connection) {
        if screening.codes.charge(connection) { connection.release() }
    }

    func handshakeCompleted(on connection: Connection) {
        guard let attempt = attempts[connection.id] else { return }
        screening.codes.noteExposed(connection)
        if let secret = attempt.request.ticketSecret {
            // The handshake has shown the key that the ticket names.
            screening.noteTrusted(connection)
            connection.present(ticketSecret: secret)
        } else if screening.lookUp(connection) {
            return
        }
        sendInvitation(on: connection)
    }

    func sendInvitation(on connection: Connection) {
        guard let attempt = attempts[connection.id], let peer = connection.peer,
            attempt.peers.identify(connection, as: peer)
        else { return }
        let holdsContext = screening.needsVerdict(on: connection)
        let invite = InviteRequest(
            holdsContext: holdsContext, isMeshJoin: attempt.request.isMeshJoin,
            timeout: attempt.request.deadline - context.now)
        connection.invite(
            invite, terms: attempt.peers.terms(for: connection), resumption: attempt.peers.makeResumptionTerms())
        if !holdsContext { connection.sendContext(attempt.request.context) }
    }

    func showCode(of connection: Connection) {
        guard let attempt = attempts[connection.id], let credentials = connection.credentials else { return }
        if !attempt.request.isMeshJoin { attempt.peers.inbox.report(credentials) }
        if !screening.askForVerdict(on: connection) { noteTrusted(connection) }
    }

    func noteTrusted(_ connection: Connection) {
        guard let attempt = attempts[connection.id] else { return }
        screening.codes.noteSettled(connection)
        connection.sendContext(attempt.request.context)
        // Asking before the peer has accepted lets both sides show the code at once.
        attempt.peers.conditions.askApp(about: connection)
    }

    func forget(_ connection: Connection) { attempts.remove(connection.id) }

    /// Tries the other routes if this one led somewhere else: a private address can exist on both machines. Otherwise
    /// it gives the error that says most.
    func connectionEnded(_ connection: Connection, because error: SessionError) -> SessionError {
        guard let attempt = attempts.remove(connection.id) else { return error }
        guard let used = connection.route?.route else { return attempt.earlierFailure ?? error }
        var request = attempt.request
        request.routes.removeAll { $0 == used }
        guard connection.peer == nil, Self.failuresOfOneRoute.contains(error.code), !request.routes.isEmpty,
            context.now < request.dialDeadline, attempt.peers.isCandidate(connection),
            let next = try? makeConnection(for: request, into: attempt.peers)
        else { return error }
        attempt.peers.replace(connection, with: next)
        dial(
            Attempt(
                request: request, connection: next, peers: attempt.peers, takesTurn: attempt.takesTurn,
                earlierFailure: attempt.earlierFailure ?? error))
        return error
    }

    private func needsTurn(_ request: InvitationRequest, of caller: Caller?) -> Bool {
        let policy = context.policy
        guard request.ticketSecret == nil, request.expected.map(policy.remembers) != true else { return false }
        // A group invites so many, and so often, that it takes turns even where a code is only shown.
        if case .group = caller, policy.trustStore == nil { return true }
        return policy.verifyPeer != nil
    }

    private func makeConnection(for request: InvitationRequest, into peers: PeerTable) throws(SessionError)
        -> Connection
    {
        try context.makeConnection(
            context.makeSerial(), role: .inviter, expecting: request.expected, encryption: peers.conditions.encryption)
    }

    private func dial(_ attempt: Attempt) {
        let request = attempt.request
        attempts[attempt.connection.id] = attempt
        context.log(.debug, "dialling \(request.routes.map(\.description).joined(separator: ", "))")
        context.perform(.dial(attempt.connection.id, request.routes, deadline: request.dialDeadline))
        if request.insists { context.perform(.insist(on: attempt.connection.id)) }
    }
}

extension InvitationRequest {
    static func check(timeout: Duration) throws(SessionError) {
        guard timeout > .zero else {
            throw SessionError(.invalidArgument, "an invitation's timeout must be above zero")
        }
    }

    package static func check(context: [UInt8]) throws(SessionError) {
        guard context.count > ProtocolLimits.contextSize else { return }
        throw SessionError(
            .invalidArgument,
            "a context has at most \(ProtocolLimits.contextSize) bytes, and this one has \(context.count)")
    }
}
