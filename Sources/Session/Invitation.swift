/// A peer's request to connect. Answer it at once, or later after asking a person.
public final class Invitation: Identifiable, @unchecked Sendable {
    /// Who invites, and the code to compare.
    public let credentials: PeerCredentials
    /// What the inviter sent along.
    public let context: [UInt8]
    /// The time that was left to answer when the invitation arrived.
    public let timeout: Duration

    let connection: ConnectionID
    private let driver: SessionDriver
    private var loop: EventLoop { driver.loop }
    // These belong to the loop's lock.
    private var outcome: InvitationOutcome?
    private var waiters: [Waiter<Void>] = []

    init(
        _ connection: ConnectionID, credentials: PeerCredentials, context: [UInt8], timeout: Duration,
        driver: SessionDriver
    ) {
        self.connection = connection
        self.credentials = credentials
        self.context = context
        self.timeout = timeout
        self.driver = driver
    }

    /// The context as text, or `nil` if it is not UTF-8.
    public var contextText: String? { String(validating: context, as: UTF8.self) }

    /// The peer that invites.
    public var peer: PeerID { credentials.peer }

    /// Whether it still waits for an answer.
    public var isPending: Bool { loop.withLock { outcome == nil } }

    /// Accepts, and returns once the peer is connected in `session`, which must have the advertiser's `LocalPeer`.
    ///
    /// - Throws: A `SessionError`: `timedOut`, `cancelled` or `connectionLost` if the answer comes too late, and `full` if
    ///   the session has no room, which the inviter is told as well.
    public func accept(into session: PeerSession) async throws {
        guard session.driver === driver else {
            throw SessionError(.invalidArgument, "the session and the advertiser must share one LocalPeer")
        }
        try await session.call { call in
            switch outcome {
            case nil: .accept(connection, call)
            case .expired(let error): .acceptEnded(from: peer, error, call)
            case .accepted, .declined:
                throw SessionError(.invalidArgument, "the invitation from \(peer) has been answered already")
            }
        }
    }

    /// Says no. It does nothing if the invitation is no longer pending.
    public func decline() { loop.withLock { driver.handle(.invitation(connection, .decline)) } }

    /// Waits until the invitation is no longer pending, so that a prompt can go away.
    ///
    /// - Returns: Why it ended without an answer, or `nil` if it was answered here or the task was cancelled.
    public func waitUntilEnded() async -> SessionError? {
        try? await loop.wait { (waiter: Waiter<Void>) in
            if outcome == nil { waiters.enlist(waiter) } else { waiter.resume(returning: ()) }
        }
        return loop.withLock { if case .expired(let error) = outcome { error } else { nil } }
    }

    /// Call with the lock held.
    func end(_ outcome: InvitationOutcome) {
        self.outcome = outcome
        waiters.resumeAll()
    }
}
