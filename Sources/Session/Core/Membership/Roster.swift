/// Who is in a session, and which connection stands for each peer.
///
/// Two peers can have several connections under way: crossed invitations, repeated ones, a mesh join. The roster lets
/// exactly one through, and reports each peer's state once however many there were.
struct Roster {
    typealias ConnectionID = Int

    enum Action: Equatable {
        /// Send `accept` or `confirm`, whichever is this side's.
        case proceed(ConnectionID)
        case closeAsDuplicate(ConnectionID)
        /// Ping the connection, and call `incumbentAnswered` on the pong.
        case probe(ConnectionID)
        case report(PeerID, PeerState)
    }

    private struct Entry {
        var peer: PeerID
        var active: ConnectionID?
        var pending: [ConnectionID] = []
        /// The pending connections that could proceed, but wait for another's outcome.
        var parked: [ConnectionID] = []
        var proceeding: [ConnectionID] = []
        /// Why a connection failed while others were still pending. It says more than "duplicate".
        var failure: SessionError?
    }

    private let ownFingerprint: Fingerprint
    private let capacity: Int
    private var entries: [Fingerprint: Entry] = [:]
    private var actions: Queue<Action> = Queue()

    init(ownFingerprint: Fingerprint, capacity: Int) {
        self.ownFingerprint = ownFingerprint
        self.capacity = capacity
    }

    mutating func pollAction() -> Action? { actions.popFirst() }

    func state(of peer: Fingerprint) -> PeerState? { entries[peer].map { $0.active == nil ? .connecting : .connected } }
    func hasRoom(for peer: Fingerprint) -> Bool { entries[peer] != nil || entries.count < capacity }

    func pendingCount(for peer: Fingerprint) -> Int { entries[peer]?.pending.count ?? 0 }

    /// The caller has checked `hasRoom`.
    mutating func add(_ id: ConnectionID, to peer: PeerID) {
        if entries[peer.fingerprint] == nil { actions.append(.report(peer, .connecting)) }
        entries[peer.fingerprint, default: Entry(peer: peer)].pending.append(id)
    }

    /// This side would now send `accept` or `confirm`.
    mutating func requestToProceed(_ id: ConnectionID, to peer: Fingerprint) {
        guard entries[peer]?.pending.contains(id) == true else { return }
        entries[peer]?.parked.append(id)
        // A peer that restarted looks just like one that invites twice, until its old connection answers or fails.
        if let active = entries[peer]?.active { actions.append(.probe(active)) } else { releaseParked(for: peer) }
    }

    mutating func incumbentAnswered(for peer: Fingerprint) {
        guard var entry = entries[peer], entry.active != nil else { return }
        for id in entry.parked { actions.append(.closeAsDuplicate(id)) }
        entry.pending.removeAll(where: entry.parked.contains)
        entry.parked = []
        entries[peer] = entry
    }

    /// `confirm` was sent or has arrived.
    mutating func established(_ id: ConnectionID, to peer: PeerID) {
        guard var entry = entries[peer.fingerprint], entry.pending.contains(id) else { return }
        for other in entry.pending where other != id { actions.append(.closeAsDuplicate(other)) }
        entry = Entry(peer: peer, active: id)
        entries[peer.fingerprint] = entry
        actions.append(.report(peer, .connected))
    }

    mutating func ended(_ id: ConnectionID, to peer: Fingerprint, because error: SessionError) {
        guard var entry = entries[peer], entry.active == id || entry.pending.contains(id) else { return }
        entry.pending.removeAll { $0 == id }
        entry.parked.removeAll { $0 == id }
        entry.proceeding.removeAll { $0 == id }
        if entry.active == id {
            (entry.active, entry.failure) = (nil, nil)
            actions.append(.report(entry.peer, .notConnected(error)))
            if !entry.pending.isEmpty { actions.append(.report(entry.peer, .connecting)) }
        } else if entry.active == nil {
            if error.code != .alreadyConnected { entry.failure = error }
            if entry.pending.isEmpty { actions.append(.report(entry.peer, .notConnected(entry.failure ?? error))) }
        }
        entries[peer] = entry.active == nil && entry.pending.isEmpty ? nil : entry
        releaseParked(for: peer)
    }

    /// Forgets a peer with all its connections, which the caller closes.
    mutating func remove(_ peer: Fingerprint, because error: SessionError) {
        if let entry = entries.removeValue(forKey: peer) { actions.append(.report(entry.peer, .notConnected(error))) }
    }

    /// The lower fingerprint lets one connection proceed at a time. The higher must not wait, or both could.
    private mutating func releaseParked(for peer: Fingerprint) {
        guard var entry = entries[peer], entry.active == nil else { return }
        while !entry.parked.isEmpty, entry.proceeding.isEmpty || peer < ownFingerprint {
            let id: ConnectionID = entry.parked.removeFirst()
            entry.proceeding.append(id)
            actions.append(.proceed(id))
        }
        entries[peer] = entry
    }
}
