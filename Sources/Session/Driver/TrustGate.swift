/// Answers the core's questions from a local peer's trust store, off the loop, and tells it when the store changes.
///
/// Its variables belong to the loop's lock, which each way in takes or asserts.
final class TrustGate: TrustStore.Listener, @unchecked Sendable {
    /// How often the file is read while there are peers, in case another process has forgotten one.
    private static let watchInterval: TimeSpan = .milliseconds(400)

    let store: TrustStore
    private let loop: EventLoop
    private let issuer: Fingerprint
    private weak var driver: SessionDriver?
    private var present: [PeerID: Set<SessionID>] = [:]
    private var watcher: Task<Void, Never>?
    private var saver: Task<Void, Never>?
    private var hasNewSightings: Bool = false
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

    func report(to driver: SessionDriver) { loop.withLock { self.driver = driver } }

    func lookUp(_ peer: PeerID, ticketSecret: [UInt8]?) async -> Verdict {
        guard await reload() else { return .storeUnreadable }
        if store.contains(peer) { return .yes }
        return ticket(with: ticketSecret).map { store.honours($0, from: peer) } == true ? .holdsTicket : .no
    }

    func recheck(_ peer: PeerID, ticketSecret: [UInt8]?, isApproved: Bool) async -> Verdict {
        guard await reload() else { return .storeUnreadable }
        let ticket = ticket(with: ticketSecret)
        guard isApproved || ticket != nil else { return store.contains(peer) ? .yes : .no }
        // The invitation can end while another process holds the file's lock.
        let isWanted = Guarded(true)
        let problem = await withTaskCancellationHandler {
            await use(orWarn: "a pairing has failed") { store throws(SessionError) in
                if let ticket { try store.redeem(ticket, for: peer) { isWanted.withLock { $0 } } }
                if isApproved { try store.add(peer) { isWanted.withLock { $0 } } }
            }
        } onCancel: {
            isWanted.withLock { $0 = false }
        }
        if store.contains(peer) { return .yes }
        return problem == nil ? .no : problem?.code == .limitExceeded ? .storeFull : .storeUnwritable
    }

    /// So that a program which closes its session and exits has saved who it saw.
    func waitUntilSaved() async { await loop.withLock { saver }?.value }

    func trustChanged(in peers: [PeerID]) {
        loop.withLock {
            // Changes can be told out of order, so the store says what holds now.
            for peer in peers { driver?.handle(.trustChanged(peer, isTrusted: store.contains(peer))) }
        }
    }

    func note(_ state: PeerState, of peer: PeerID, in session: SessionID) {
        loop.assertLocked()
        if case .notConnected = state {
            guard present[peer]?.remove(session) != nil else { return }
            if present[peer]?.isEmpty == true { present[peer] = nil }
        } else if state == .connected {
            present[peer, default: []].insert(session)
        } else {
            return
        }
        store.noteSeen(peer)
        hasNewSightings = true
        guard saver == nil else { return }
        saver = Task {
            // A store that is read-only still does its job.
            while takeSightings() { try? await BlockingWork.run { try self.store.saveSightings() } }
        }
    }

    func setWatching(_ isWanted: Bool) {
        loop.assertLocked()
        if let watcher = watcher.take() { loop.afterUnlock { watcher.cancel() } }
        guard isWanted else { return }
        watcher = Task { [weak self, loop] in
            while (try? await loop.sleep(for: Self.watchInterval)) != nil { _ = await self?.reload() }
        }
    }

    private func ticket(with secret: [UInt8]?) -> PairingTicket? {
        secret.flatMap { try? PairingTicket(issuer: issuer, secret: $0) }
    }

    private func takeSightings() -> Bool {
        loop.withLock {
            defer { hasNewSightings = false }
            if !hasNewSightings { saver = nil }
            return hasNewSightings
        }
    }

    private func reload() async -> Bool {
        await use(orWarn: "nobody new can connect") { store throws(SessionError) in try store.reload() } == nil
    }

    private func use(orWarn warning: String, _ work: @escaping @Sendable (TrustStore) throws(SessionError) -> Void)
        async
        -> SessionError?
    {
        var problem: SessionError?
        do { try await BlockingWork.run { [store] () throws(SessionError) in try work(store) } } catch {
            problem = error
        }
        loop.withLock {
            if let problem, problem != lastProblem { driver?.log(.warning, "\(warning): \(problem)") }
            lastProblem = problem
        }
        return problem
    }
}
