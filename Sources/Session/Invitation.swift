/// A peer's request to connect. Answer it at once, or later after asking a person.
public final class Invitation: Identifiable, @unchecked Sendable {
    enum State: Equatable {
        case pending, accepted, declined
        case expired(SessionError)
    }

    /// Who invites, and the code to compare.
    public let credentials: PeerCredentials
    /// What the inviter sent along.
    public let context: [UInt8]
    /// The time that was left to answer when the invitation arrived.
    public let timeout: Duration

    // What follows belongs to the loop's lock.
    let link: Link
    private(set) var state: State = .pending
    private var onAnswer: (() -> Void)?
    private var waiters: [Waiter<Void>] = []

    init(
        _ link: Link, credentials: PeerCredentials, context: [UInt8], timeout: Duration, onAnswer: @escaping () -> Void
    ) {
        self.link = link
        self.credentials = credentials
        self.context = context
        self.timeout = timeout
        self.onAnswer = onAnswer
    }

    /// The peer that invites.
    public var peer: PeerID { credentials.peer }

    /// Whether it still waits for an answer.
    public var isPending: Bool { link.loop.withLock { state == .pending } }

    /// Accepts, and returns once the peer is connected in `session`, which must have the advertiser's `LocalPeer`.
    ///
    /// - Throws: A `SessionError`: `timedOut`, `cancelled` or `connectionLost` if the answer comes too late, and `full` if
    ///   the session has no room, which the inviter is told as well.
    public func accept(into session: PeerSession) async throws {
        guard session.localPeer === link.localPeer else {
            throw SessionError(.invalidArgument, "the session and the advertiser must share one LocalPeer")
        }
        let _: PeerID = try await link.loop.wait { waiter in
            switch state {
            case .pending:
                answer(.accepted)
                session.driver.admit(link, from: peer, waiter: waiter)
            case .expired(let error):
                // Invitations that crossed end this way when ours got through first.
                guard error.code == .alreadyConnected, session.driver.follow(peer, with: waiter) else { throw error }
            case .accepted, .declined:
                throw SessionError(.invalidArgument, "the invitation from \(peer) has been answered already")
            }
        }
    }

    /// Says no. It does nothing if the invitation is no longer pending.
    public func decline() { refuse(.declined) }

    /// Waits until the invitation is no longer pending, so that a prompt can go away.
    ///
    /// - Returns: Why it ended without an answer, or `nil` if it was answered here or the task was cancelled.
    public func waitUntilEnded() async -> SessionError? {
        try? await link.loop.wait { (waiter: Waiter<Void>) in
            if state == .pending { waiters.enlist(waiter) } else { waiter.resume(returning: ()) }
        }
        return link.loop.withLock { if case .expired(let error) = state { error } else { nil } }
    }

    /// Call without the lock.
    func refuse(_ reason: CloseReason) {
        link.loop.withLock {
            guard state == .pending else { return }
            answer(.declined)
            link.close(reason, because: SessionError(.declined, "this side declined the invitation"))
        }
    }

    func expire(because error: SessionError) {
        if state == .pending { answer(.expired(error)) }
    }

    private func answer(_ outcome: State) {
        state = outcome
        onAnswer.take()?()
        waiters.resumeAll()
    }
}
