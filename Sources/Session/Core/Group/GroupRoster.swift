/// What a group knows of each peer, and from that whom it invites when.
struct GroupRoster {
    static let maximumAttempts: Int = 32
    /// How many peers are remembered that are neither visible nor connected.
    static let maximumAbsentPeers: Int = 256
    /// Time for people to compare a code, during which a second connection would show them a different one.
    static let verificationPatience: TimeSpan = .seconds(30)

    /// Peers that keep failing share one dial in this time, however many they are.
    static let slowDialInterval: TimeSpan = .milliseconds(750)
    /// For this long after a loss, this many dials at once do not wait for TCP's own retries.
    static let insistence: (period: TimeSpan, dials: Int) = (.seconds(15), 4)

    struct Attempt {
        let peer: PeerID
        let routes: [Route]
        /// The app has already heard of a loss or a failure, and need not hear of each further dial.
        let isRepeat: Bool
        let insists: Bool
    }

    let localPeer: PeerID
    let maximumPeers: Int
    /// How long a lost member is redialled without being visible.
    let reconnectionPeriod: TimeSpan
    /// How long the peer with the higher fingerprint leaves the first move to the other.
    let headStart: TimeSpan

    private(set) var records: [PeerID: PeerRecord] = [:]
    private(set) var isSuspended: Bool = true
    var invitesNewcomers: Bool = true
    private var backoff: Backoff
    private var serial: Int = 0
    private var nextSlowDial: Instant = .zero

    init(localPeer: PeerID, maximumPeers: Int, reconnectionPeriod: TimeSpan, headStart: TimeSpan, seed: UInt64) {
        self.localPeer = localPeer
        self.maximumPeers = maximumPeers
        self.reconnectionPeriod = reconnectionPeriod
        self.headStart = headStart
        backoff = Backoff(seed: seed)
    }

    var nextDeadline: Instant? { next?.due }

    mutating func see(_ peer: NearbyPeer, isWanted: Bool, now: Instant) {
        let due: Instant = firstMove(toward: peer.id, now: now)
        update(peer.id, now: now) { $0.see(peer, isWanted: isWanted, inviteAt: due) }
    }

    mutating func lose(_ peer: PeerID, now: Instant) {
        update(peer, now: now) { $0.isVisible = false }
    }

    /// `dialled` is where this side reached the peer, if it did.
    mutating func note(_ state: PeerState, of peer: PeerID, dialled: [Route] = [], now: Instant) {
        var backoff: Backoff = self.backoff
        defer { self.backoff = backoff }
        if state == .connected, records[peer]?.keepsFailing == true { hurryLostMembers(now: now) }
        let (isSuspended, earliest) = (isSuspended, firstMove(toward: peer, now: now))
        update(peer, now: now) { record in
            if !dialled.isEmpty { record.dialled = dialled }
            guard record.change(to: state, of: peer, isSuspended: isSuspended, now: now) else { return }
            record.due = earliest + backoff.delay(afterFailures: record.failures)
        }
    }

    /// An invitation is waiting for an answer here. Inviting the peer meanwhile would prompt its user again.
    mutating func beginAnswering(_ peer: PeerID, now: Instant) {
        update(peer, now: now) { $0.openInvitations += 1 }
    }

    mutating func endAnswering(_ peer: PeerID, now: Instant) {
        update(peer, now: now) { $0.openInvitations -= 1 }
    }

    mutating func noteVerifying(_ peer: PeerID, now: Instant) {
        update(peer, now: now) { $0.quietUntil = now + Self.verificationPatience }
    }

    mutating func welcome(_ peer: PeerID, until time: Instant, now: Instant) {
        update(peer, now: now) { $0.welcomeUntil = time }
    }

    /// An invitation has failed that was not one of the roster's attempts.
    mutating func noteFailure(_ code: SessionError.Code, of peer: PeerID, now: Instant) {
        update(peer, now: now) { $0.noteFailedInvitation(code) }
    }

    /// This side wants nothing more to do with the peer.
    mutating func dismiss(_ peer: PeerID, now: Instant) {
        update(peer, now: now) { $0.dismiss() }
    }

    mutating func pardon(_ peer: PeerID, now: Instant) {
        update(peer, now: now) { $0.pardon(now: now) }
    }

    mutating func suspend() { isSuspended = true }

    mutating func resume(now: Instant) {
        isSuspended = false
        for (peer, record) in records where record.lostAt != nil {
            records[peer]?.restartReconnection(now: now)
        }
    }

    /// The invitations to send now. Report the end of each with `endAttempt`.
    mutating func takeAttempts(now: Instant) -> [Attempt] {
        var attempts: [Attempt] = []
        while let (record, due) = next, due <= now {
            records[record.id]?.attemptStart = now
            if record.keepsFailing { nextSlowDial = now + Self.slowDialInterval * min(record.routes.count, 6) }
            let isFreshLoss = record.lostAt.map { now - $0 < Self.insistence.period } ?? false
            let dials = records.values.count { $0.attemptStart != nil }
            attempts.append(
                Attempt(
                    peer: record.id, routes: record.routes, isRepeat: record.lostAt != nil || record.failures > 0,
                    insists: isFreshLoss && dials <= Self.insistence.dials))
        }
        return attempts
    }

    mutating func endAttempt(_ peer: PeerID, failure: SessionError.Code?, now: Instant) {
        var backoff: Backoff = self.backoff
        defer { self.backoff = backoff }
        update(peer, now: now) { record in
            guard let start = record.attemptStart.take(), let failure else { return }
            record.noteFailedInvitation(failure)
            record.failures += 1
            // Counting from the start keeps a slow failure from stretching the interval.
            record.due = max(start + backoff.delay(afterFailures: record.failures), now + Backoff.shortest)
        }
    }

    /// The peer to invite next, and when.
    private var next: (record: PeerRecord, due: Instant)? {
        guard !isSuspended, records.values.count(where: { $0.attemptStart != nil }) < Self.maximumAttempts,
            records.values.count(where: \.needsSeat) < maximumPeers
        else { return nil }
        let planned = records.values.filter { invitesNewcomers || $0.isMember }.compactMap { record in
            record.nextAttempt(reconnectionPeriod: reconnectionPeriod).map { time in
                (record: record, time: time, due: record.keepsFailing ? max(time, nextSlowDial) : time)
            }
        }
        return planned.min { ($0.due, $0.time, $0.record.serial) < ($1.due, $1.time, $1.record.serial) }
            .map { ($0.record, $0.due) }
    }

    /// One that is back after a long time suggests that the network has healed, so the rest are tried at once.
    private mutating func hurryLostMembers(now: Instant) {
        for (peer, record) in records where record.keepsFailing && record.lostAt != nil {
            records[peer]?.hurry(now: now)
        }
    }

    private func firstMove(toward peer: PeerID, now: Instant) -> Instant {
        localPeer.fingerprint < peer.fingerprint ? now : now + headStart
    }

    private mutating func update(_ peer: PeerID, now: Instant, _ change: (inout PeerRecord) -> Void) {
        serial += 1
        var record: PeerRecord = records[peer] ?? PeerRecord(id: peer, serial: serial, due: now)
        let wasPresent: Bool = record.isPresent
        change(&record)
        if wasPresent || record.isPresent { record.lastPresent = now }
        records[peer] = record.isPresent || record.isWorthRemembering(at: now) ? record : nil
        guard !record.isPresent, records.count > Self.maximumAbsentPeers else { return }
        let absent: [PeerRecord] = records.values.filter { !$0.isPresent }
        // Strangers go before members, so that a flood of made-up keys cannot make the group forget anyone.
        let first: PeerRecord? = absent.min {
            ($0.isMember ? 1 : 0, $0.lastPresent) < ($1.isMember ? 1 : 0, $1.lastPresent)
        }
        if absent.count > Self.maximumAbsentPeers, let first { records[first.id] = nil }
    }
}
