/// A set of connected peers, and the means to talk to them.
///
/// Peers join through `invite` or `Invitation.accept(into:)`. The session does not depend on any advertiser or browser.
/// Read `events` if peers send it messages, streams or files, and end it with `close()`.
public final class PeerSession: Sendable {
    /// Something that happened in a session.
    #if compiler(>=6.2.3)
    @nonexhaustive
    #endif
    public enum Event: Sendable {
        /// A peer's state has changed. Its messages, streams and files come between `connected` and `notConnected`.
        case state(PeerID, PeerState)
        /// An invitation from this side has reached the peer's app, so there is a comparison code to show.
        case handshake(PeerCredentials)
        /// A message has arrived.
        case message(PeerMessage)
        /// A peer has opened a stream. Use it or cancel it.
        case stream(PeerStream)
        /// A peer offers a file. Save it or decline it.
        case file(IncomingFile)
        /// A peer offers files and folders together. Save them or decline them.
        case offer(IncomingOffer)
        /// A connected peer cannot be heard just now. Sending goes on as usual; `restored` or `notConnected` follows.
        case interrupted(PeerID)
        /// An interrupted peer is back, and nothing was lost.
        case restored(PeerID)
        /// The peer that is about to be `connected` was connected before, and is back with a new session: it has
        /// restarted, and knows nothing of what it was told.
        case restarted(PeerID)
        /// A group has given up this many of its messages to this peer while it was away. The rest follow.
        case missed(PeerID, count: Int)
    }

    /// The identity and policy under which the session connects.
    public let localPeer: LocalPeer
    /// Everything that happens, in order. Reliable messages are never dropped: while they lie unread, senders wait.
    ///
    /// Each running loop gets every event, and the slowest sets the pace.
    public var events: EventSequence<Event> { audience.events.sequence }

    let id: SessionID
    let driver: SessionDriver
    let transferLines: TransferLines
    let loop: EventLoop
    /// It belongs to the loop's lock.
    nonisolated(unsafe) let audience: SessionAudience

    /// Creates an empty session. It opens no socket until the first invitation.
    public convenience init(_ localPeer: LocalPeer, configuration: Configuration = Configuration()) {
        self.init(localPeer, configuration: configuration, group: nil)
    }

    init(_ localPeer: LocalPeer, configuration: Configuration, group: GroupRules?) {
        self.localPeer = localPeer
        driver = localPeer.driver
        loop = driver.loop
        transferLines = TransferLines(limit: configuration.maximumChannels)
        audience = loop.withLock { localPeer.driver.openSession(configuration, group: group) }
        id = audience.id
    }

    deinit {
        // The last reference can go while the lock is held.
        Task { [driver, id] in driver.loop.withLock { driver.handle(.session(id, .release)) } }
    }

    /// Runs `body` with a new session, and closes the session afterwards.
    ///
    /// It throws if leaving had to give up on a peer that had not received all that was sent to it, or if such a peer
    /// was lost and `body` has not read of that.
    public static nonisolated(nonsending) func withSession<Value>(
        _ localPeer: LocalPeer, configuration: Configuration = Configuration(),
        _ body: nonisolated(nonsending) (PeerSession) async throws -> Value
    ) async throws -> Value {
        let session = PeerSession(localPeer, configuration: configuration)
        let value: Value
        do { value = try await body(session) } catch {
            await session.close()
            throw error
        }
        if let loss = await session.closeReportingLoss() { throw loss }
        return value
    }

    /// The present state of each peer that is connecting or connected, and then every change, until `close()`.
    ///
    /// Each call gives a sequence of its own, and takes nothing from ``events``, which must still be read.
    public func stateChanges() -> EventSequence<PeerStateChange> {
        loop.withLock { audience.observe(startingWith: driver.read { $0.states(in: id) }) }
    }

    /// The thread that runs all sessions' sockets, as an executor. It saves microseconds, which few apps need.
    ///
    /// Inside `withTaskExecutorPreference(PeerSession.networkExecutor)`, an event wakes its task without a thread hop. While
    /// that task runs, no connection makes progress, so it must not block or compute for long.
    @available(macOS 15, iOS 18, tvOS 18, visionOS 2, *)
    public static var networkExecutor: any TaskExecutor {
        let loop: EventLoop = .connections
        return (try? loop.withLock(loop.start)) == nil ? globalConcurrentExecutor : loopExecutor
    }

    @available(macOS 15, iOS 18, tvOS 18, visionOS 2, *)
    private static let loopExecutor: LoopExecutor = LoopExecutor(.connections)

    /// The connected peers, in the order in which they were invited or accepted.
    public var connectedPeers: [PeerID] { loop.withLock { driver.read { $0.members(of: id) } } }

    /// Whether the peer is connecting or connected now; `nil` if it is neither.
    public func state(of peer: PeerID) -> PeerState? { status(of: peer)?.state }

    /// Whether a connected peer is between the events `interrupted` and `restored` now.
    public func isInterrupted(_ peer: PeerID) -> Bool { status(of: peer)?.isInterrupted ?? false }

    /// What the handshake with a connected peer has shown.
    public func credentials(of peer: PeerID) -> PeerCredentials? { status(of: peer)?.credentials }

    /// The smoothed round-trip time to a connected peer, once a heartbeat has been answered.
    public func roundTripTime(to peer: PeerID) -> Duration? { status(of: peer)?.roundTripTime?.duration }

    /// Whether the peer is connected, and has a version without calls and topics.
    package func lacksCallsAndTopics(_ peer: PeerID) -> Bool { status(of: peer)?.lacksParcels ?? false }

    /// Invites the peer that listens at one of these addresses, and returns once it is connected.
    ///
    /// Cancel the task to withdraw the invitation. Inviting a connected peer changes nothing.
    ///
    /// - Parameters:
    ///   - endpoints: The addresses, which are tried in staggered parallel.
    ///   - peer: If given, any other key at those addresses is an error.
    ///   - context: Up to 60,000 bytes for the other side to decide on.
    ///   - timeout: The limit for reaching the peer and getting its answer.
    /// - Returns: The peer, with the display name from its handshake.
    /// - Throws: `CancellationError`, or a `SessionError` such as `declined`, `timedOut`, `unreachable` or `full`.
    @discardableResult
    public func invite(
        at endpoints: [Endpoint], expecting peer: PeerID? = nil, context: some PeerPayload = [UInt8](),
        timeout: Duration = .seconds(30)
    ) async throws -> PeerID {
        try await invite(
            by: endpoints.map(Route.init), expecting: peer, context: context.payloadBytes, timeout: timeout)
    }

    func invite(by routes: [Route], expecting peer: PeerID?, context: [UInt8], timeout: Duration) async throws -> PeerID
    {
        try InvitationRequest.check(timeout: timeout)
        let deadline = loop.now + TimeSpan(timeout)
        let request = InvitationRequest(
            routes: routes, expected: peer?.fingerprint, knownPeer: peer, context: context,
            deadline: deadline, dialDeadline: deadline)
        guard let connected = try await call({ .invite(request, $0) }) else { throw SessionError.sessionClosed }
        return connected
    }

    /// Opens a two-way byte stream to a peer. The name has 1 to 255 bytes of UTF-8 and need not be unique.
    public func openStream(named name: String, to peer: PeerID) throws(SessionError) -> PeerStream {
        try openChannel(.stream(name: name), to: peer)
    }

    /// Disconnects one peer, or withdraws the invitation to it. In a mesh it stays connected to the other members.
    ///
    /// What is queued for the peer goes first, for as long as it keeps taking it and through an outage. If it takes
    /// nothing for `heartbeatTimeout`, or the task is cancelled, both sides see `notConnected` with the code `tooSlow`,
    /// and ``flush(to:)`` throws.
    public func disconnect(_ peer: PeerID) async { await leave { .disconnect(peer, $0) } }

    /// Disconnects every peer as `disconnect(_:)` does. The session can be used again.
    public func disconnectAll() async { await leave { .disconnectAll($0) } }

    /// Disconnects one peer before it returns. What is queued, and the goodbye, go out in the background.
    public func disconnectNow(_ peer: PeerID) { loop.withLock { driver.handle(.session(id, .disconnect(peer, nil))) } }

    /// Disconnects every peer as `disconnectNow(_:)` does.
    public func disconnectAllNow() { loop.withLock { driver.handle(.session(id, .disconnectAll(nil))) } }

    /// Disconnects every peer as `disconnect(_:)` does, and ends `events`.
    public func close() async { await leave { .close($0) } }

    /// Gives the reason if a peer may lack something that was sent to it.
    package func closeReportingLoss() async -> SessionError? { await leave { .close($0) } }

    func openChannel(_ header: ChannelHeader, to peer: PeerID) throws(SessionError) -> PeerStream {
        try loop.withLock { () throws(SessionError) in try driver.openStream(header, to: peer, in: id) }
    }

    /// `command` runs with the lock held.
    @discardableResult
    nonisolated(nonsending) func call(_ command: (CallID) throws -> SessionCommand) async throws -> PeerID? {
        try await driver.call({ .session(id, try command($0)) }, withdrawal: { [id] in .session(id, .cancel($0)) })
    }

    @discardableResult
    private func leave(_ command: (CallID) -> SessionCommand) async -> SessionError? {
        await driver.waitForGoodbyes(loop.withLock { driver.beginGoodbyes { .session(id, command($0)) } })
    }

    private func status(of peer: PeerID) -> SessionCore.PeerStatus? {
        loop.withLock { driver.read { $0.status(of: peer, in: id) } }
    }
}
