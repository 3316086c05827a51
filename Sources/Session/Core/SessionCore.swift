/// Everything that one local peer does with others, without I/O: its ports, connections, sessions, meshes and groups.
///
/// Feed it inputs and commands with the time, then `poll` until it has nothing more, and call `advance` at
/// `nextDeadline`. It has no rules of its own: it says which part handles what.
final class SessionCore {
    enum Output {
        case action(TransportAction)
        case event(AppEvent)
    }

    /// What the app can read of a peer.
    struct PeerStatus {
        let state: PeerState
        let credentials: PeerCredentials?
        let roundTripTime: TimeSpan?
        let isInterrupted: Bool
        let lacksParcels: Bool
    }

    private let context: CoreContext
    private let admission: Admission
    private let closings: Closings
    @exclusivity(unchecked) private var sessions: SerialTable<SessionState, SessionState> = SerialTable()
    /// Set by everything but payload, which is too frequent to ask every part for its deadline.
    @exclusivity(unchecked) private var hasStaleDeadline: Bool = false
    /// It saves two look-ups for each message of a burst, and is dropped whenever more than payload has moved.
    @exclusivity(unchecked) private var lastRecipient: (session: SessionID, conversation: Conversation)?

    init(
        identity: PeerIdentity, policy: SecurityPolicy, limits: StrangerLimits, isLogging: Bool,
        randomBytes: @escaping (_ count: Int) -> [UInt8]
    ) {
        context = CoreContext(
            identity: identity, policy: policy, limits: limits, isLogging: isLogging, randomBytes: randomBytes)
        admission = Admission(context: context)
        closings = Closings(context: context)
    }

    var nextDeadline: Instant? { context.deadline }
    var hasOutput: Bool { context.hasOutputs }

    func poll() -> Output? { context.takeOutput() }
    func makeSerial<Kind>() -> Serial<Kind> { context.makeSerial() }
    func makeRandomNumber() -> UInt64 { UInt64(bigEndianBytes: context.randomBytes(8)) }

    func advance(to now: Instant) {
        context.now = now
        for connection in context.connections.values { connection.advance() }
        for session in sessions.values { session.advance() }
        admission.advance()
        closings.advance()
        hasStaleDeadline = true
        drainQueues()
    }

    // MARK: From the transport

    func handle(_ input: TransportInput, now: Instant) {
        context.now = now
        switch input {
        case .listening(let port, let result):
            admission.owner(of: port)?.session.flatMap { sessions[$0] }?.mesh.didListen(result)
            hasStaleDeadline = true
        case .portFailed(let port, let error):
            context.log(.warning, error.message)
            context.emit(.port(port, .failed(error)))
        case .outOfDescriptors(let port):
            admission.freeDescriptor(at: port)
        case .accepted(let id, let port, let route):
            admission.receive(id, at: port, on: route)
            hasStaleDeadline = true
        case .opened(let id, let route):
            guard let connection = context.connections[id] else { break }
            if let resumption = resumption(of: connection) {
                resumption.open(connection, on: route)
            } else {
                admission.open(id, on: route)
            }
            hasStaleDeadline = true
        case .refused(let id, let route):
            resumption(of: context.connections[id])?.noteRefusal(at: route)
        case .routeLost(let id):
            conversation(on: context.connections[id])?.resumption.noteLostRoute()
        case .progress(let id, let progress):
            context.connections[id]?.note(progress)
            conversation(on: context.connections[id])?.note(progress)
        case .dialFailed(let id, let error):
            context.connections[id]?.end(because: error)
        case .received(let id, let bytes):
            context.connections[id]?.receive(bytes)
            closings.noteBytes(on: id)
        case .writable(let id):
            conversation(on: context.connections[id])?.parcels.stopExpecting()
            context.connections[id]?.flush()
        case .ended(let id, let cause):
            guard let connection = context.connections[id] else { break }
            if connection.ending == nil { connection.transportEnded(cause: cause) } else { closings.closeSocket(id) }
            hasStaleDeadline = true
        case .datagramsOpened(let id, let port):
            conversation(on: context.connections[id])?.carrier.datagrams?.didOpen(port: port)
        case .datagramReceived(let id, let datagram):
            conversation(on: context.connections[id])?.receive(datagram: datagram)
        case .datagramFailed(let id):
            conversation(on: context.connections[id])?.carrier.datagrams?.noteFailure()
        }
        drainQueues()
    }

    /// Hands a connection's next bytes to `sink`, which gives how many it took.
    func write(to id: ConnectionID, batchSize: Int, now: Instant, using sink: (UnsafeRawBufferPointer) -> Int) {
        guard let connection = context.connections[id] else { return }
        context.now = now
        if let conversation = conversation(on: connection) {
            conversation.write(batchSize: batchSize, to: sink)
        } else {
            connection.encode(batchSize: batchSize)
            connection.write(to: sink)
            closings.didWrite(on: connection)
        }
        drainQueues()
    }

    // MARK: From the app

    func handle(_ command: Command, now: Instant) {
        context.now = now
        switch command {
        case .openSession(let id, let configuration, let group):
            sessions[id] = SessionState(
                id, configuration: configuration, group: group, admission: admission,
                closings: closings, context: context)
        case .session(let id, let command):
            sessions[id]?.handle(command)
        case .stream(let stream, let command):
            if let conversation = sessions[stream.session]?.peers.allConversations[stream.conversation] {
                conversation.channels.handle(command, on: stream.channel)
            } else if case .write(_, let call) = command {
                context.finish(call, failure: .streamOver)
            }
            return drainQueues()
        case .openPort(let port, let owner):
            admission.openPort(port, owner: owner)
        case .closePort(let port):
            admission.closePort(port)
        case .invitation(let id, let command):
            admission[id]?.handle(command)
        case .verdict(let id, let verdict):
            admission[id]?.take(verdict)
        case .trustChanged(let peer, let isTrusted):
            if !isTrusted { admission.noteForgotten(peer) }
            for session in sessions.values { session.noteTrustChange(of: peer, isTrusted: isTrusted) }
        case .discovered(let peer, let routes):
            for session in sessions.values { session.noteDiscovered(peer, at: routes) }
        case .hurry(let call):
            closings.hurry(call)
        }
        hasStaleDeadline = true
        drainQueues()
    }

    /// A short cut for a reliable message to one peer. After `false`, nothing has happened.
    func sendIfSimple(_ bytes: [UInt8], to peer: Fingerprint, in id: SessionID) -> Bool {
        if let (session, conversation) = lastRecipient, session == id, conversation.peer.fingerprint == peer {
            return conversation.sendReliableIfSimple(bytes)
        }
        guard let conversation = sessions[id]?.peers.conversation(with: peer) else { return false }
        lastRecipient = (id, conversation)
        return conversation.sendReliableIfSimple(bytes)
    }

    /// Gives `false`, and sends nothing, if the message has to wait: send it with a call then.
    func sendIfThereIsRoom(_ message: OutgoingMessage, in id: SessionID, now: @autoclosure () -> Instant)
        throws(SessionError) -> Bool
    {
        if message.delivery != .reliable { context.now = now() }
        defer { if context.hasNotices { drainQueues() } }
        return try session(id).sends.sendIfThereIsRoom(message)
    }

    func enqueue(_ message: OutgoingMessage, in id: SessionID, now: @autoclosure () -> Instant) throws(SessionError) {
        if message.delivery != .reliable { context.now = now() }
        defer { drainQueues() }
        try session(id).sends.enqueue(message)
    }

    /// Calls and values are too frequent to ask every part for its deadline, so their parts name their own.
    func handle(_ command: ExchangeCommand, in id: SessionID, now: Instant) {
        context.now = now
        sessions[id]?.exchanges.handle(command)
        drainQueues()
    }

    func checkPublishing(_ body: Body, in id: SessionID) throws(SessionError) {
        try session(id).peers.checkCanPublish(size: body.bytes.count)
    }

    func takeUpdate(from subscription: SubscriptionID, in id: SessionID) -> Subscriptions.Next? {
        guard let session = sessions[id] else { return .ended(.success(())) }
        defer { drainQueues() }
        return session.exchanges.subscriptions.take(from: subscription)
    }

    func openChannel(_ header: ChannelHeader, to peer: PeerID, in id: SessionID) throws(SessionError) -> StreamID {
        defer { drainQueues() }
        return try session(id).peers.member(peer).channels.open(header)
    }

    /// The app has taken the oldest of the session's events.
    func didTakeEvents(count: Int, in id: SessionID) {
        guard let peers = sessions[id]?.peers else { return }
        for (conversation, cost) in peers.inbox.didTakeEvents(count: count) {
            peers.allConversations[conversation]?.didConsume(cost: cost)
        }
        drainQueues()
    }

    func forgetReports(at positions: Set<Int>, in id: SessionID) {
        sessions[id]?.peers.inbox.forgetReports(at: positions)
    }

    func members(of id: SessionID) -> [PeerID] { sessions[id]?.peers.members.map(\.peer) ?? [] }
    func awayMembers(of id: SessionID) -> [PeerID] { sessions[id]?.peers.backlogs?.awayPeers ?? [] }
    func states(in id: SessionID) -> [PeerStateChange] { sessions[id]?.peers.states ?? [] }
    func groupRecords(of id: SessionID) -> [PeerID: PeerRecord] { sessions[id]?.group?.records ?? [:] }

    func status(of peer: PeerID, in id: SessionID) -> PeerStatus? {
        guard let peers = sessions[id]?.peers, let state = peers.state(of: peer.fingerprint) else { return nil }
        let conversation = peers.conversation(with: peer.fingerprint)
        return PeerStatus(
            state: state, credentials: conversation?.credentials,
            roundTripTime: conversation?.carrier.connection?.roundTripTime,
            isInterrupted: conversation?.resumption.isInterrupted == true,
            lacksParcels: conversation?.takesParcels == false)
    }

    // MARK: Between the parts

    /// The one loop in which the parts hear of each other.
    private func drainQueues() {
        drainNotices()
        while let connection = context.takeConnectionWithEvents() {
            while let event = connection.pollEvent() {
                route(event, from: connection)
                drainNotices()
            }
        }
        guard hasStaleDeadline else { return }
        lastRecipient = nil
        if admission.grantPlace() { return drainQueues() }
        for session in sessions.values where session.isAbandoned {
            session.close()
            sessions.remove(session.id)
            context.emit(.sessionRemoved(session.id))
            return drainQueues()
        }
        if context.policy.trustStore != nil {
            admission.watchStore(sessions.values.contains(where: \.peers.hasAdmittedAnyone))
        }
        hasStaleDeadline = false
        let deadlines = context.connections.values.map(\.nextDeadline) + sessions.values.map(\.nextDeadline)
        context.deadline = deadlines.reduce(
            .earliest(closings.nextDeadline, admission.nextDeadline), Instant.earliest)
    }

    private func drainNotices() {
        while context.hasNotices, let (session, notice) = context.takeNotice() {
            sessions[session]?.handle(notice)
            hasStaleDeadline = true
        }
    }

    private func route(_ event: Connection.Event, from connection: Connection) {
        switch event {
        case .conversation(let frames):
            guard let conversation = conversation(on: connection) else { return }
            conversation.receive(frames)
            if conversation.takesParcels { session(of: connection)?.exchanges.takeParcels(from: conversation) }
            return
        case .receipt(let count): conversation(on: connection)?.noteReceipt(messageCount: count)
        case .beat(let hasPinged):
            guard let conversation = conversation(on: connection) else { break }
            session(of: connection)?.exchanges.subscriptions.grantOwedCredit(in: conversation)
            conversation.beat(hasPinged: hasPinged)
        case .pinged: conversation(on: connection)?.notePing()
        case .handshakeCompleted:
            if let resumption = resumption(of: connection) {
                resumption.handshakeCompleted(on: connection)
            } else {
                admission[connection.id]?.handshakeCompleted()
            }
        case .resume(let resume): receive(resume, on: connection)
        case .revealed: admission[connection.id]?.codeRevealed()
        case .invited(let request): admission.receive(request, on: connection)
        case .context(let bytes): admission[connection.id]?.receive(context: bytes)
        case .accepted: admission[connection.id]?.peerAccepted()
        case .pong(let token):
            guard let conversation = conversation(on: connection) else { break }
            session(of: connection)?.peers.notePong(token: token, from: conversation)
            conversation.notePong(token: token)
        case .connected:
            admission.noteConnected(connection.id)
            session(of: connection)?.peers.establish(connection)
        case .ended(let error):
            if let route = connection.route { context.log(.debug, "connection with \(route.route) ended: \(error)") }
            let cause = admission.connectionEnded(connection, in: session(of: connection)?.peers, because: error)
            session(of: connection)?.peers.connectionEnded(connection, because: cause)
            session(of: connection)?.mesh.closePortIfUnused()
            closings.begin(connection, because: error)
        }
        hasStaleDeadline = true
    }

    /// Any of the local peer's ports takes a resumption for any of its sessions.
    private func receive(_ resume: Resume, on connection: Connection) {
        admission.release(connection.id)
        let named = sessions.values.lazy.flatMap(\.peers.allConversations.values).map(\.resumption)
            .first { $0.isNamed(by: resume.token, from: connection.peer) }
        guard let resumption = resumption(of: connection) ?? named else {
            return connection.refuseResumption(.unknownConversation)
        }
        resumption.receive(resume, on: connection)
    }

    private func session(_ id: SessionID) throws(SessionError) -> SessionState {
        guard let session = sessions[id] else { throw .sessionClosed }
        return session
    }

    private func session(of connection: Connection) -> SessionState? { connection.sessionID.flatMap { sessions[$0] } }

    /// The conversation that the connection carries now.
    private func conversation(on connection: Connection?) -> Conversation? {
        conversation(of: connection).flatMap { $0.carrier.connection === connection ? $0 : nil }
    }

    private func resumption(of connection: Connection?) -> Resumption? { conversation(of: connection)?.resumption }

    private func conversation(of connection: Connection?) -> Conversation? {
        guard let connection, let id = connection.conversationID else { return nil }
        return session(of: connection)?.peers.allConversations[id]
    }
}
