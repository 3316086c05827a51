/// All of a local peer's invitations that are under way, and the ports at which they arrive.
///
/// It makes each `Candidate`, hands it what happens on its connection, and keeps strangers within their limits.
final class Admission {
    private let context: CoreContext
    private let guesses: CodeGuard
    private var ports: [PortID: PortOwner] = [:]
    private var candidates: SerialTable<Connection, Candidate> = SerialTable()
    private var isWatchingStore: Bool = false

    init(context: CoreContext) {
        self.context = context
        guesses = CodeGuard(context: context)
    }

    subscript(id: ConnectionID) -> Candidate? { candidates[id] }

    /// The joins of a session's mesh that are under way, in both directions.
    func joins(in session: SessionID) -> [Candidate] {
        candidates.values.filter { $0.isMeshJoin && $0.session == session && $0.state != .over }
            .filter { $0.isOutgoing || $0.state != .handshaking }
    }

    // MARK: Ports

    func owner(of port: PortID) -> PortOwner? { ports[port] }
    func port(of owner: PortOwner) -> PortID? { ports.first { $0.value == owner }?.key }
    func openPort(_ id: PortID, owner: PortOwner) { ports[id] = owner }

    func closePort(_ id: PortID) {
        guard ports.removeValue(forKey: id) != nil else { return }
        context.perform(.stopListening(id))
        for candidate in unanswered(at: id) where candidate.state != .asking(isTaken: true) {
            candidate.close(.leaving, because: .disconnectedHere)
        }
    }

    func freeDescriptor(at port: PortID) {
        let handshakes = unanswered(at: port).filter { $0.state == .handshaking }
        limit(handshakes, to: handshakes.count - 1)
    }

    func receive(_ id: ConnectionID, at port: PortID, on route: OpenRoute) {
        guard let owner = ports[port], let connection = try? context.makeConnection(id, role: .receiver) else {
            return context.perform(.close(id, lastBytes: []))
        }
        connection.open(on: route)
        candidates[id] = Candidate(connection, from: .port(port, owner), context: context)
        limit(unanswered(at: port).filter { $0.state == .handshaking }, to: context.limits.unfinishedHandshakes)
    }

    func receive(_ invite: InviteRequest, on connection: Connection) {
        guard let candidate = candidates[connection.id], candidate.state == .handshaking, let port = candidate.port
        else { return }
        guard invite.isMeshJoin == candidate.isMeshJoin else {
            let text =
                invite.isMeshJoin ? "an advertiser takes no mesh joins" : "a mesh port takes only introduced peers"
            return candidate.close(.declined, because: SessionError(.declined, text))
        }
        guard guesses.charge(candidate) else { return }
        candidate.receive(invite)
        limit(
            unanswered(at: port).filter { $0.state != .handshaking },
            to: invite.isMeshJoin ? context.limits.unfinishedHandshakes : context.limits.pendingInvitations)
    }

    private func unanswered(at port: PortID) -> [Candidate] {
        candidates.values.filter { $0.port == port && $0.isUnanswered }
    }

    private func limit(_ waiting: [Candidate], to capacity: Int) {
        guard waiting.count > capacity else { return }
        let error = SessionError(.busy, "too many connections are waiting, and this one was the oldest")
        var share = FairShare<ConnectionID>(capacity: capacity)
        for connection in waiting.map(\.connection) {
            guard let host = connection.route?.route.host, let oldest = share.insert(connection.id, from: host) else {
                continue
            }
            candidates[oldest]?.close(.busy, because: error)
        }
    }

    // MARK: Dialling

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
            let candidate = Candidate(try peers.makeConnection(for: request), from: .dial(request), context: context)
            if let caller { candidate.callers = [caller] }
            if peers.add(candidate, as: request.knownPeer) { dial(candidate, request) }
        } catch {
            peers.answer(caller, with: .failure(error))
        }
    }

    func open(_ id: ConnectionID, on route: OpenRoute) {
        guard let candidate = candidates[id] else { return }
        candidate.open(on: route, needsPlace: needsPlace(candidate))
        if candidate.state == .handshaking { guesses.charge(candidate) }
    }

    private func dial(_ candidate: Candidate, _ request: InvitationRequest) {
        let id = candidate.connection.id
        candidates[id] = candidate
        context.log(.debug, "dialling \(request.routes.map(\.description).joined(separator: ", "))")
        context.perform(.dial(id, request.routes, deadline: request.dialDeadline))
        if request.insists { context.perform(.insist(on: id)) }
    }

    /// Tries the other routes if this one led somewhere else: a private address can exist on both machines.
    private func redial(_ candidate: Candidate, into peers: PeerTable, after error: SessionError) -> Bool {
        guard var request = candidate.request, let used = candidate.connection.route?.route else { return false }
        request.routes.removeAll { $0 == used }
        guard candidate.state != .over, candidate.connection.peer == nil, !request.routes.isEmpty,
            InvitationRequest.failuresOfOneRoute.contains(error.code), context.now < request.dialDeadline,
            let next = try? peers.makeConnection(for: request)
        else { return false }
        candidate.redial(request, over: next, after: error)
        peers.bind(candidate)
        dial(candidate, request)
        return true
    }

    // MARK: Comparison codes

    var nextDeadline: Instant? { places.map(\.slowest?.deadline).reduce(nil, Instant.earliest) }

    func advance() {
        let error = SessionError(.busy, "the codes were not compared in time, while other invitations waited")
        for (candidate, deadline) in places.compactMap(\.slowest) where deadline <= context.now {
            candidate.close(.busy, because: error)
        }
    }

    /// Gives whether there was a free place, and an invitation for it.
    func grantPlace() -> Bool {
        guard let candidate = places.compactMap(\.next).first else { return false }
        if !candidate.isOutgoing || guesses.charge(candidate) { candidate.takePlace() }
        return true
    }

    private var places: [CodePlaces] {
        guard candidates.values.contains(where: { $0.state == .queued }) else { return [] }
        return [true, false].map { isOutgoing in CodePlaces(candidates.values.filter { $0.isOutgoing == isOutgoing }) }
    }

    private func needsPlace(_ candidate: Candidate) -> Bool {
        let policy = context.policy
        guard candidate.request?.ticketSecret == nil, candidate.key.map(policy.remembers) != true else { return false }
        // A group invites so many, and so often, that it queues even where a code is only shown.
        if case .group = candidate.callers.first, policy.trustStore == nil { return true }
        return policy.verifyPeer != nil
    }

    // MARK: The trust store

    /// A peer that the store no longer knows has to show a ticket, so an invitation with one goes on.
    func noteForgotten(_ peer: PeerID) {
        for candidate in candidates.values where candidate.isRemembered && candidate.connection.peer == peer {
            candidate.close(.untrusted, because: .forgotten(peer))
        }
    }

    /// While a peer is past the gate, another process may forget it.
    func watchStore(_ isWanted: Bool) {
        guard isWanted != isWatchingStore else { return }
        isWatchingStore = isWanted
        context.emit(.watchTrustStore(isWanted))
    }

    // MARK: The end

    /// The connection has turned out to be a resumption.
    func release(_ id: ConnectionID) { candidates.remove(id) }

    func noteConnected(_ id: ConnectionID) {
        if let candidate = candidates.remove(id) { guesses.refund(candidate) }
    }

    /// Gives the error that says most.
    func connectionEnded(_ connection: Connection, in peers: PeerTable?, because error: SessionError) -> SessionError {
        guard let candidate = candidates.remove(connection.id) else { return error }
        guesses.noteEnd(of: candidate, because: error)
        if let peers, redial(candidate, into: peers, after: error) { return error }
        if peers == nil, [.sharedKeyMismatch, .encryptionMismatch, .untrusted].contains(error.code),
            let route = connection.route
        {
            context.log(.info, "turned away \(route.route): \(error)")
        }
        candidate.close(.leaving, because: error)
        return connection.route == nil ? candidate.earlierFailure ?? error : error
    }
}
