/// Answers the core's questions from a local peer's trust store, off the loop, and tells it when the store changes.
final class TrustGate: TrustStore.Listener, @unchecked Sendable {
    /// How often the file is read while there are peers, in case another process has forgotten one.
    private static let watchInterval: TimeSpan = .milliseconds(400)

    let store: TrustStore
    private let loop: EventLoop
    private let issuer: Fingerprint
    // These belong to the loop's lock.
    weak var driver: SessionDriver?
    private var present: [PeerID: Set<SessionID>] = [:]
    private var watcher: Task<Void, Never>?
    private var unsavedSightings: Set<PeerID> = []
    private var saver: Task<Void, Never>?
    private var lastProblem: SessionError?

    init(_ store: TrustStore, of localPeer: PeerID, on loop: EventLoop) {
        self.loop = loop
        self.store = store
        issuer = localPeer.fingerprint
        store.add(listener: self)
    }

    deinit {
        // The last reference can go while the lock is held, which a cancellation takes.
        if let watcher { Task { watcher.cancel() } }
    }

    /// Nobody passes while the store cannot be read.
    func standing(of peer: PeerID, ticketSecret: [UInt8]?) async -> Standing {
        let isRead = await use { [issuer] store throws(SessionError) in
            guard let ticketSecret else { return try store.reload() }
            try store.redeem(PairingTicket(issuer: issuer, secret: ticketSecret), for: peer)
        }
        return !isRead ? .unknowable : store.contains(peer) ? .trusted : .stranger
    }

    /// Gives whether that has worked.
    func remember(_ peer: PeerID) async -> Bool { await use { store throws(SessionError) in try store.add(peer) } }

    /// So that a program which closes its session and exits has saved who it saw.
    func waitUntilSaved() async { await loop.withLock { saver }?.value }

    func trustChanged(in peers: [PeerID]) {
        loop.withLock {
            // Changes can be told out of order, so the store says what holds now.
            for peer in peers { driver?.handle(.trustChanged(peer, isTrusted: store.contains(peer))) }
        }
    }

    /// Call with the lock held.
    func note(_ state: PeerState, of peer: PeerID, in session: SessionID) {
        if case .notConnected = state {
            guard present[peer]?.remove(session) != nil else { return }
            if present[peer]?.isEmpty == true { present[peer] = nil }
        } else if state == .connected {
            present[peer, default: []].insert(session)
        } else {
            return
        }
        saveSighting(of: peer)
    }

    /// Call with the lock held.
    func setWatching(_ isWanted: Bool) {
        if let watcher = watcher.take() { loop.afterUnlock { watcher.cancel() } }
        guard isWanted else { return }
        watcher = Task { [weak self, loop] in
            while (try? await loop.sleep(for: Self.watchInterval)) != nil {
                await self?.use { store throws(SessionError) in try store.reload() }
            }
        }
    }

    private func saveSighting(of peer: PeerID) {
        unsavedSightings.update(with: peer)
        guard saver == nil else { return }
        saver = Task {
            // A store that is read-only still does its job.
            while let peer = takeSighting() { try? await BlockingWork.run { try self.store.noteSeen(peer) } }
        }
    }

    private func takeSighting() -> PeerID? {
        loop.withLock {
            if unsavedSightings.isEmpty { saver = nil }
            return unsavedSightings.popFirst()
        }
    }

    @discardableResult
    private func use(_ work: @escaping @Sendable (TrustStore) throws(SessionError) -> Void) async -> Bool {
        var problem: SessionError?
        do { try await BlockingWork.run { [store] () throws(SessionError) in try work(store) } } catch {
            problem = error
        }
        loop.withLock {
            if let problem, problem != lastProblem { driver?.log(.warning, "nobody new can connect: \(problem)") }
            lastProblem = problem
        }
        return problem == nil
    }
}
