/// A peer that waits to be let in. Answer at once, or later after asking a person.
public final class Invitation: Identifiable, @unchecked Sendable {
    /// Who the peer is, and the code to compare.
    public let credentials: PeerCredentials
    /// What the peer has sent along. It can be empty for the sole reason that the invitation ``isOutgoing``.
    public let context: [UInt8]
    /// The time that was left to answer when the invitation arrived.
    public let timeout: Duration

    /// Whether the peer is a stranger with a good ticket, which accepting spends.
    package let isPairing: Bool
    let connection: ConnectionID
    private let dialledFor: SessionID?
    private let driver: SessionDriver
    private var loop: EventLoop { driver.loop }
    // These belong to the loop's lock, which each way in takes or asserts.
    private var outcome: InvitationOutcome?
    private var waiters: [Waiter<Void>] = []

    init(_ connection: ConnectionID, _ details: InvitationDetails, driver: SessionDriver) {
        self.connection = connection
        credentials = details.credentials
        context = details.context
        timeout = details.timeout.duration
        isPairing = details.isPairing
        dialledFor = details.dialledFor
        self.driver = driver
    }

    /// The context as text, or `nil` if it is not UTF-8.
    public var contextText: String? { String(exactlyUTF8: context) }

    /// The peer that waits.
    public var peer: PeerID { credentials.peer }

    /// Whether this side's group has dialled the peer, and now asks about it.
    public var isOutgoing: Bool { dialledFor != nil }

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
        guard dialledFor == nil || dialledFor == session.id else {
            throw SessionError(.invalidArgument, "a peer that a group has dialled can enter only the group's session")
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

    /// Has the trust store remember a stranger that its policy has shown, if the invitation is then accepted.
    package func trustPeer() { loop.withLock { driver.handle(.invitation(connection, .trust)) } }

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

    func end(_ outcome: InvitationOutcome) {
        loop.assertLocked()
        self.outcome = outcome
        waiters.resumeAll()
    }
}
