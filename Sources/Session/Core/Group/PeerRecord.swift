/// What a group knows of one peer.
struct PeerRecord {
    /// Why the group does not invite the peer by itself.
    enum Hold {
        /// Until the peer disappears and comes back, or moves to another port.
        case untilReturn
        /// Until the two are connected in some other way.
        case untilConnected
    }

    /// A connection that breaks sooner than this counts as a failed attempt, so a flapping link backs off.
    private static let stableConnection: TimeSpan = .seconds(10)
    private static let failuresBeforeSlowing: Int = 8

    private(set) var id: PeerID
    /// The order in which peers became known.
    let serial: Int
    /// It outlives `isVisible`, as the last known addresses.
    private(set) var sighting: NearbyPeer?
    private(set) var state: PeerState?
    /// It has been connected and was not dismissed, so it may come back without being asked about.
    private(set) var isMember: Bool = false
    private(set) var hold: Hold?
    /// Set while the group wants the connection back.
    private(set) var lostAt: Instant?
    private var isWanted: Bool = false
    private var connectedAt: Instant?

    var isVisible: Bool = false
    var dialled: [Route] = []
    var openInvitations: Int = 0
    var attemptStart: Instant?
    var failures: Int = 0
    var due: Instant
    var quietUntil: Instant = .zero
    /// The app's yes holds this long, for invitations that cross or follow the one that it was asked about.
    var welcomeUntil: Instant = .zero
    var lastPresent: Instant

    init(id: PeerID, serial: Int, due: Instant) {
        self.id = id
        self.serial = serial
        self.due = due
        lastPresent = due
    }

    var isInSession: Bool { state == .connecting || state == .connected }
    var isPresent: Bool { isVisible || isInSession || openInvitations > 0 || attemptStart != nil }
    /// Redialling a peer that has vanished must not keep a visible one out.
    var needsSeat: Bool { isInSession || attemptStart != nil && isVisible }

    /// It has been tried for about 20 s.
    var keepsFailing: Bool { failures >= Self.failuresBeforeSlowing }

    var routes: [Route] {
        let advertised: [Route] = sighting?.routes ?? []
        return advertised + dialled.filter { !advertised.contains($0) }
    }

    func isWelcome(at now: Instant) -> Bool { isMember || now < welcomeUntil }
    func isWorthRemembering(at now: Instant) -> Bool {
        isWelcome(at: now) || hold == .untilConnected || now < quietUntil
    }

    func nextAttempt(reconnectionPeriod: TimeSpan) -> Instant? {
        guard hold == nil, !isInSession, attemptStart == nil, openInvitations == 0 else { return nil }
        let time: Instant = max(due, quietUntil)
        if isVisible { return isWanted || lostAt != nil ? time : nil }
        guard let lostAt, sighting != nil || !dialled.isEmpty, time - lostAt < reconnectionPeriod else { return nil }
        return time
    }

    mutating func see(_ peer: NearbyPeer, isWanted: Bool, inviteAt time: Instant) {
        let hasRestarted: Bool = sighting?.hasSamePort(as: peer) != true
        if !isVisible || hasRestarted {
            if hold == .untilReturn { hold = nil }
            if hasRestarted, sighting != nil { dialled = [] }
            (failures, due) = (0, time)
        } else if Set(peer.routes) != Set(sighting?.routes ?? []) {
            due = min(due, time)
        }
        if state != .connected { id = peer.id }
        (sighting, isVisible, self.isWanted) = (peer, true, isWanted)
    }

    /// Returns whether this was the loss of a connection that the group should bring back.
    mutating func change(to newState: PeerState, of peer: PeerID, isSuspended: Bool, now: Instant) -> Bool {
        state = newState
        if newState == .connected {
            (id, isMember, hold, lostAt, connectedAt, quietUntil) = (peer, true, nil, nil, now, .zero)
        }
        guard case .notConnected(let reason) = newState else { return false }
        guard let since = connectedAt.take() else {
            // The app's own invitation or an introduction has failed. A refusal binds the group too.
            if reason.code.isRefusal, !isSuspended { noteFailedInvitation(reason.code) }
            return false
        }
        switch reason.code {
        case .peerLeft:
            hold = .untilReturn
        case .disconnected where !isSuspended, .closed, .untrusted:
            dismiss()
        default:
            guard isMember else { break }
            lostAt = now
            failures = now - since < Self.stableConnection ? failures + 1 : 0
        }
        return lostAt != nil
    }

    mutating func noteFailedInvitation(_ code: SessionError.Code) {
        guard state != .connected, hold != .untilConnected else { return }
        // Nobody has answered a newcomer's invitation in all that time, so asking again would only nag.
        let wentUnanswered: Bool = code == .timedOut && lostAt == nil
        // These can come from whatever has taken over the address of a peer that has gone.
        let cannotTalk: Bool = isVisible && [.incompatible, .sharedKeyMismatch, .protocolViolation].contains(code)
        if code.isRefusal {
            (hold, lostAt) = (.untilConnected, nil)
        } else if wentUnanswered || cannotTalk || [.full, .limitExceeded, .file].contains(code) {
            hold = .untilReturn
        }
    }

    mutating func dismiss() { (isMember, hold, lostAt, welcomeUntil) = (false, .untilConnected, nil, .zero) }

    mutating func pardon(now: Instant) {
        if hold == .untilConnected { (hold, failures, due) = (nil, 0, now) }
    }

    /// One attempt now, after which it keeps failing as before.
    mutating func hurry(now: Instant) { (failures, due) = (Self.failuresBeforeSlowing - 1, now) }

    mutating func restartReconnection(now: Instant) { (lostAt, failures, due) = (now, 0, now) }
}

extension SessionError.Code {
    /// A person or a policy on one side has said no, after the peer had proved its key.
    fileprivate var isRefusal: Bool {
        [.declined, .untrusted, .encryptionMismatch, .invalidArgument, .disconnected, .closed].contains(self)
    }
}
