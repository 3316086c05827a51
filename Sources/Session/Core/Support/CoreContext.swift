/// What all parts of one core share: who the local peer is, the time, and the queues that carry their results.
///
/// A part calls only the parts below it. What it has to tell those above goes into a queue here.
final class CoreContext {
    let identity: PeerIdentity
    let policy: SecurityPolicy
    let limits: StrangerLimits
    let randomBytes: (_ count: Int) -> [UInt8]
    @exclusivity(unchecked) var now: Instant = .zero
    /// Nothing is due before this. It can be too early, which costs one idle pass.
    @exclusivity(unchecked) var deadline: Instant?

    /// Every connection from its dial or its first byte until its socket is closed.
    private(set) var connections: SerialTable<Connection, Connection> = SerialTable()
    private let isLogging: Bool
    private var lastSerial: UInt64 = 0
    // Each message passes through these, and no access to them spans a call.
    @exclusivity(unchecked) private var outputs: Queue<SessionCore.Output> = Queue()
    @exclusivity(unchecked) private var notices: Queue<(session: SessionID, notice: Notice)> = Queue()
    @exclusivity(unchecked) private var connectionsWithEvents: Queue<Connection> = Queue()

    init(
        identity: PeerIdentity, policy: SecurityPolicy, limits: StrangerLimits, isLogging: Bool,
        randomBytes: @escaping (_ count: Int) -> [UInt8]
    ) {
        self.identity = identity
        self.policy = policy
        self.limits = limits
        self.isLogging = isLogging
        self.randomBytes = randomBytes
    }

    var ownFingerprint: Fingerprint { identity.peerID.fingerprint }

    func makeSerial<Kind>() -> Serial<Kind> {
        lastSerial += 1
        return Serial(number: lastSerial)
    }

    func makeConnection(
        _ id: ConnectionID, role: Role, expecting expected: Fingerprint? = nil,
        encryption: SecurityPolicy.Encryption = .optional
    ) throws(SessionError) -> Connection {
        let policy = policy.preferring(encryption)
        let secrets = Handshake.Secrets(
            ephemeralKey: randomBytes(KeyPair.keySize), nonce: randomBytes(ComparisonCode.nonceSize))
        let opening = try Opening(role: role, identity: identity, policy: policy, expected: expected, secrets: secrets)
        let connection = Connection(id, opening: opening, context: self)
        connections[id] = connection
        return connection
    }

    func removeConnection(_ id: ConnectionID) { connections.remove(id) }

    /// For a deadline that is set while payload moves, when the core does not ask its parts for theirs.
    func wake(by time: Instant) { deadline = .earliest(deadline, time) }

    func perform(_ action: TransportAction) { outputs.append(.action(action)) }
    func emit(_ event: consuming AppEvent) { outputs.append(.event(event)) }
    func post(_ notice: Notice, to session: SessionID) { notices.append((session, notice)) }
    func noteEvents(of connection: Connection) { connectionsWithEvents.append(connection) }

    func finish(_ call: CallID, failure: SessionError?) {
        emit(.callEnded(call, failure.map { .failure($0) } ?? .success(nil)))
    }

    func log(_ level: LogEntry.Level, _ message: @autoclosure () -> String) {
        if isLogging { emit(.log(LogEntry(level, message()))) }
    }

    func takeOutput() -> SessionCore.Output? { outputs.popFirst() }
    func takeNotice() -> (session: SessionID, notice: Notice)? { notices.popFirst() }
    func takeConnectionWithEvents() -> Connection? { connectionsWithEvents.popFirst() }
    var hasOutputs: Bool { !outputs.isEmpty }
    var hasNotices: Bool { !notices.isEmpty }
}

/// What a lower part of the core tells a session.
enum Notice {
    case stateChanged(PeerID, PeerState)
    case portNeeded
    /// A conversation that has no connection, and so no last event, is to end.
    case conversationOver(ConversationID, SessionError)
    /// The loss is set if the peer may lack something that was sent to it.
    case conversationEnded(Conversation, SessionError, loss: SessionError?)
    /// The peer has told its time, so calls can go to it.
    case timeKnown(PeerID)
    case answeredLocally(UInt64, CallReply)
    case messagesGivenUp(PeerID, SessionError)
    /// A group has sent again all that the peer's last conversation left unconfirmed.
    case lossMadeGood(PeerID)
    case introduced(Introduction, over: OpenRoute)
    /// The trust store has nothing against the peer, so `invite` can go out if the session has room.
    case readyToInvite(Candidate)
    /// The peer that this side invites has revealed the comparison code.
    case codeKnown(PeerCredentials)
    /// Someone has dialled the mesh port, and needs an introduction to go further.
    case joinRequested(Candidate)
    /// An inviter at the group's port holds its context back while people compare the code.
    case comparingCode(Candidate)
    case decisionNeeded(Candidate)
    case decisionMade(Candidate, InvitationOutcome, wasAsked: Bool)
    case readyToEnter(Candidate)
    case refusedByApp(Fingerprint)
    case groupAttemptEnded(PeerID, failure: SessionError?)
    /// One of the peers that a send or a flush waits for has taken its part, or never will.
    case waitEnded(CallID, failure: SessionError?)
}
