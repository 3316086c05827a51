/// The state behind a `PeerSession`: it joins the roster to real connections. It belongs to the loop's lock.
final class SessionDriver: @unchecked Sendable {
    let loop: EventLoop = .connections
    let localPeer: LocalPeer
    let configuration: PeerSession.Configuration
    let inbox: SessionInbox = SessionInbox()
    var roster: Roster
    var mesh: Mesh?
    var dismissals: Dismissals = Dismissals()
    var candidates: [Roster.ConnectionID: Candidate] = [:]
    var members: [Fingerprint: Candidate] = [:]
    /// Calls whose own connection was a duplicate, and which now share the outcome of the one that remains.
    var followers: [Fingerprint: [Waiter<PeerID>]] = [:]
    /// Links that have been told to close and have not yet.
    var departing: [Link] = []
    var observers: [@Sendable (PeerID, PeerState) -> Void] = []
    var isClosed: Bool = false
    private var nextID: Roster.ConnectionID = 0
    private var isApplyingActions: Bool = false

    init(_ localPeer: LocalPeer, configuration: PeerSession.Configuration) {
        self.localPeer = localPeer
        self.configuration = configuration
        roster = Roster(ownFingerprint: localPeer.id.fingerprint, capacity: configuration.maximumPeers)
    }

    var memberIDs: [PeerID] { members.values.sorted { $0.id < $1.id }.compactMap(\.peer) }

    func link(to peer: PeerID) throws(SessionError) -> Link {
        guard let link = members[peer.fingerprint]?.link else {
            throw isClosed ? .sessionClosed : SessionError(.notConnected, "\(peer) is not connected to this session")
        }
        return link
    }

    func makeCandidate(waiter: Waiter<PeerID>?) -> Candidate {
        nextID += 1
        let candidate: Candidate = Candidate(id: nextID)
        candidates[candidate.id] = candidate
        candidate.waiter = waiter
        waiter?.onCancel = {
            self.abandon(candidate, .cancelled, because: SessionError(.cancelled, "the invitation was cancelled here"))
        }
        return candidate
    }

    /// Makes the connection count towards `peer`'s state. It throws if the session has no place for the peer.
    func enrol(_ candidate: Candidate, as peer: PeerID) throws(SessionError) {
        guard candidate.peer == nil else { return }
        guard roster.hasRoom(for: peer.fingerprint) else {
            throw SessionError(.full, "this session is full: its maximumPeers is \(configuration.maximumPeers)")
        }
        candidate.peer = peer
        roster.add(candidate.id, to: peer)
        applyRosterActions()
    }

    func attach(_ link: Link, to candidate: Candidate) {
        candidate.link = link
        link.connection.settings = configuration.connectionSettings
        // A shorter timeout must not apply to silence from before it held.
        link.connection.heartbeat.noteRecord(at: SystemClock.now)
        link.onEvent = { self.handle($0, on: link, of: candidate) }
    }

    func abandon(_ candidate: Candidate, _ reason: CloseReason, because error: SessionError) {
        // Settling first keeps an event that is already queued on the link from reviving the candidate.
        settle(candidate, because: error)
        candidate.link?.close(reason, because: error)
    }

    func applyRosterActions() {
        guard !isApplyingActions else { return }
        isApplyingActions = true
        defer { isApplyingActions = false }
        while let action = roster.pollAction() {
            switch action {
            case .proceed(let id):
                if let candidate = candidates[id] { proceed(candidate) }
            case .closeAsDuplicate(let id):
                guard let candidate = candidates[id] else { continue }
                abandon(
                    candidate, .duplicate, because: .alreadyConnected(to: candidate.peer?.displayName ?? "the peer"))
            case .probe(let id):
                let link: Link? = candidates[id]?.link
                candidates[id]?.probeToken = link?.connection.ping(now: SystemClock.now)
                link?.pump()
            case .report(let peer, let state):
                report(peer, state)
            }
        }
    }

    /// Takes a connection out of the session and answers whoever waits for it.
    func settle(_ candidate: Candidate, because error: SessionError) {
        guard candidates.removeValue(forKey: candidate.id) != nil else { return }
        candidate.dialer.take()?.cancel()
        inbox.noteEnd(of: candidate)
        let waiter: Waiter<PeerID>? = candidate.waiter.take()
        guard let peer = candidate.peer else {
            waiter?.resume(throwing: error)
            return
        }
        if members[peer.fingerprint] === candidate { members[peer.fingerprint] = nil }
        if candidate.link?.wasRefusedByApp == true { dismiss(peer.fingerprint) }
        if [.peerLeft, .tooSlow, .untrusted].contains(error.code) { mesh?.introductions.forget(peer.fingerprint) }
        roster.ended(candidate.id, to: peer.fingerprint, because: error)
        if let waiter, error.code != .alreadyConnected || !follow(peer, with: waiter) { waiter.resume(throwing: error) }
        applyRosterActions()
    }

    /// Lets `waiter` share the outcome of another connection to the peer. Gives `false` if there is none.
    func follow(_ peer: PeerID, with waiter: Waiter<PeerID>) -> Bool {
        guard let state = roster.state(of: peer.fingerprint) else { return false }
        waiter.onCancel = nil
        if state == .connected {
            waiter.resume(returning: members[peer.fingerprint]?.peer ?? peer)
        } else {
            followers[peer.fingerprint, default: []].append(waiter)
        }
        return true
    }

    private func proceed(_ candidate: Candidate) {
        guard let link = candidate.link else { return }
        if link.connection.role == .inviter {
            link.connection.confirm(now: SystemClock.now)
            // The roster must know at once: until it does, it would let a second connection proceed.
            if link.connection.phase == .connected { establish(candidate, on: link) }
        } else {
            link.connection.accept(terms: makeTerms(for: link), now: SystemClock.now)
        }
        link.pump()
    }

    private func report(_ peer: PeerID, _ state: PeerState) {
        localPeer.note(.info, "\(peer): \(state)")
        inbox.append(.state(peer, state))
        for observer in observers { observer(peer, state) }
        guard state != .connecting else { return }
        for waiter in followers.removeValue(forKey: peer.fingerprint) ?? [] {
            if case .notConnected(let error) = state {
                waiter.resume(throwing: error)
            } else {
                waiter.resume(returning: peer)
            }
        }
    }
}

extension SessionError {
    static let sessionClosed: SessionError = SessionError(.closed, "the session is closed")
}
