/// A set of connected peers, and the means to talk to them.
///
/// Peers join through `invite` or `Invitation.accept(into:)`. The session does not depend on any advertiser or browser.
/// Read `events` for as long as it lives, and end it with `close()`.
public final class PeerSession: Sendable {
    /// Something that happened in a session.
    @nonexhaustive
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
    }

    /// The identity and policy under which the session connects.
    public let localPeer: LocalPeer
    let driver: SessionDriver
    let loop: EventLoop = .connections

    /// Creates an empty session. It opens no socket until the first invitation.
    public init(_ localPeer: LocalPeer, configuration: Configuration = Configuration()) {
        self.localPeer = localPeer
        driver = SessionDriver(localPeer, configuration: configuration)
    }

    /// Runs `body` with a new session, and closes the session afterwards.
    public static nonisolated(nonsending) func withSession<Value, Failure: Error>(
        _ localPeer: LocalPeer, configuration: Configuration = Configuration(),
        _ body: nonisolated(nonsending) (PeerSession) async throws(Failure) -> Value
    ) async throws(Failure) -> Value {
        let session: PeerSession = PeerSession(localPeer, configuration: configuration)
        do {
            let value: Value = try await body(session)
            await session.close()
            return value
        } catch {
            await session.close()
            throw error
        }
    }

    /// Everything that happens, in order. Reliable messages are never dropped: while they lie unread, senders wait.
    public var events: EventSequence<Event> { driver.inbox.events.sequence }

    /// The thread that runs all sessions' sockets, for a task that needs the lowest latency.
    ///
    /// Inside `withTaskExecutorPreference(PeerSession.networkExecutor)`, an event wakes its task without a thread hop. While
    /// that task runs, no connection makes progress, so it must not block or compute for long.
    public static var networkExecutor: any TaskExecutor {
        let loop: EventLoop = .connections
        return (try? loop.withLock(loop.start)) == nil ? globalConcurrentExecutor : loopExecutor
    }

    private static let loopExecutor: LoopExecutor = LoopExecutor(.connections)

    /// The connected peers, in the order in which they were invited or accepted.
    public var connectedPeers: [PeerID] { loop.withLock { driver.memberIDs } }

    /// Whether the peer is connecting or connected now; `nil` if it is neither.
    public func state(of peer: PeerID) -> PeerState? { loop.withLock { driver.roster.state(of: peer.fingerprint) } }

    /// What the handshake with a connected peer has shown.
    public func credentials(of peer: PeerID) -> PeerCredentials? {
        loop.withLock { try? driver.link(to: peer).credentials }
    }

    /// The smoothed round-trip time to a connected peer, once a heartbeat has been answered.
    public func roundTripTime(to peer: PeerID) -> Duration? {
        loop.withLock { try? driver.link(to: peer).connection.heartbeat.roundTripTime?.duration }
    }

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
        at endpoints: [Endpoint], expecting peer: PeerID? = nil, context: [UInt8] = [], timeout: Duration = .seconds(30)
    ) async throws -> PeerID {
        try await invite(
            at: endpoints, expecting: peer, context: context, timeout: timeout, dialTimeout: nil, isQuiet: false)
    }

    /// A quiet invitation has no state, and takes no place in the session, until its handshake is complete.
    func invite(
        at endpoints: [Endpoint], expecting peer: PeerID?, context: [UInt8], timeout: Duration, dialTimeout: TimeSpan?,
        isQuiet: Bool
    ) async throws -> PeerID {
        guard timeout > .zero else {
            throw SessionError(.invalidArgument, "an invitation's timeout must be above zero")
        }
        let now: Instant = SystemClock.now
        let deadline: Instant = now + TimeSpan(timeout)
        return try await loop.wait { waiter in
            let request: Candidate.Request = Candidate.Request(
                endpoints: endpoints, expected: peer?.fingerprint, context: context, deadline: deadline,
                dialDeadline: dialTimeout.map { min(deadline, now + $0) } ?? deadline)
            try driver.invite(request, known: isQuiet ? nil : peer, waiter: waiter)
        }
    }

    /// Opens a two-way byte stream to a peer. The name has 1 to 255 bytes of UTF-8 and need not be unique.
    public func openStream(named name: String, to peer: PeerID) throws(SessionError) -> PeerStream {
        try openChannel(.stream(name: name), to: peer)
    }

    /// Disconnects one peer, or withdraws the invitation to it. In a mesh it stays connected to the other members.
    ///
    /// What is queued for the peer goes first, unless it takes nothing for 5 s or the task is cancelled.
    public func disconnect(_ peer: PeerID) async {
        await loop.withLock { driver.disconnect(peer.fingerprint) }.waitUntilClosed()
    }

    /// Disconnects every peer as `disconnect(_:)` does. The session can be used again.
    public func disconnectAll() async {
        await loop.withLock { driver.disconnectAll() }.waitUntilClosed()
    }

    /// Disconnects every peer as `disconnect(_:)` does, and ends `events`.
    public func close() async {
        await loop.withLock { driver.close() }.waitUntilClosed()
    }

    func openChannel(_ header: ChannelHeader, to peer: PeerID) throws(SessionError) -> PeerStream {
        try loop.withLock { () throws(SessionError) in
            let link: Link = try driver.link(to: peer)
            let stream: PeerStream = PeerStream(
                link: link, id: try link.connection.openChannel(header), name: header.name, peer: peer)
            link.pump()
            return stream
        }
    }

    /// The observer is called in order, with the loop's lock held.
    func observeStates(_ observer: @escaping @Sendable (PeerID, PeerState) -> Void) {
        loop.withLock { driver.observers.append(observer) }
    }
}
