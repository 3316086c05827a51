/// Decides when a quiet peer is asked whether it is there and when its answer is overdue, and measures the round trip.
///
/// Silence counts only from the first ping that has had no answer. So an idle pair can stay quiet for long, and still
/// ride out an outage of nearly the whole timeout, whenever that begins.
struct Heartbeat {
    private static let lookInterval: TimeSpan = .milliseconds(250)

    private let origin: Instant
    private var lastBeat: Instant
    private(set) var lastHeard: Instant
    /// Set from a ping until the next record arrives.
    private var askedAt: Instant?
    private var lastLook: Instant
    private var linkRoundTripTime: TimeSpan = .zero
    private var lastToken: UInt64 = 0
    private(set) var roundTripTime: TimeSpan?
    private(set) var leastRoundTripTime: TimeSpan?

    init(now: Instant) { (origin, lastBeat, lastHeard, lastLook) = (now, now, now, now) }

    /// Beats fall on whole intervals of the clock, so that all connections share one wake-up of processor and radio.
    func nextBeat(_ settings: ConnectionSettings) -> Instant {
        let interval = settings.heartbeatInterval.nanoseconds
        return Instant(nanoseconds: (lastBeat.nanoseconds / interval + 1) * interval)
    }

    /// One side's ping serves both, so the side that is second waits a beat longer.
    func wantsPing(at now: Instant, isSecond: Bool, _ settings: ConnectionSettings) -> Bool {
        let quiet = min(settings.heartbeatTimeout / 3, ProtocolLimits.longestQuiet)
        guard askedAt == nil, quiet > settings.heartbeatInterval else { return true }
        return now - lastHeard >= quiet + (isSecond ? settings.heartbeatInterval : .zero)
    }

    /// When the peer counts as lost, if nothing more is heard. Without a question pending, that runs from `now`.
    func silenceDeadline(at now: Instant, _ settings: ConnectionSettings) -> Instant {
        max(lastHeard, askedAt ?? now) + settings.heartbeatTimeout
    }

    /// When an answer should have arrived, even over a link with a long queue.
    func lateDeadline(_ settings: ConnectionSettings) -> Instant? {
        guard let askedAt else { return nil }
        let wanted = max(ProtocolLimits.heartbeatSlack, max(roundTripTime ?? .zero, linkRoundTripTime) * 2)
        let slack = min(wanted, (settings.heartbeatTimeout - settings.heartbeatInterval) * 2 / 3)
        return max(lastHeard + settings.heartbeatInterval + slack, askedAt + slack * 3 / 2)
    }

    /// When to ask the transport whether a connection that owes an answer is still moving bytes.
    func lookDeadline(_ settings: ConnectionSettings) -> Instant? {
        guard let askedAt else { return nil }
        let first = max(lastHeard + settings.heartbeatInterval, askedAt) + Self.lookInterval / 2
        return max(first, lastLook + Self.lookInterval)
    }

    mutating func noteLook(at now: Instant) { lastLook = now }
    mutating func noteBeat(at now: Instant) { lastBeat = now }

    mutating func note(_ progress: LinkProgress) {
        lastHeard = max(lastHeard, progress.movedSince ?? lastHeard)
        linkRoundTripTime = progress.roundTripTime
    }

    mutating func noteRecord(at now: Instant) { (lastHeard, askedAt) = (now, nil) }

    /// A large record can take longer than the timeout on a slow link, so its bytes buy time. They buy too little for
    /// heartbeats to keep a connection alive after a forged length has swallowed them.
    mutating func noteBytes(_ count: Int, at now: Instant) {
        lastHeard = min(now, max(lastHeard, askedAt ?? lastHeard) + .milliseconds(count))
    }

    /// A token is the time of its ping, so no table of pings in flight is needed. Tokens always rise.
    mutating func nextToken(at now: Instant) -> UInt64 {
        askedAt = askedAt ?? now
        lastToken = max(lastToken + 1, UInt64(clamping: (now - origin).nanoseconds))
        return lastToken
    }

    /// Gives `false` for a token that was never sent.
    mutating func notePong(token: UInt64, at now: Instant) -> Bool {
        guard token <= lastToken else { return false }
        let sentAt: Instant = origin + TimeSpan(nanoseconds: Int64(token))
        let sample: TimeSpan = max(.zero, now - sentAt)
        roundTripTime = roundTripTime.map { ($0 * 3 + sample) / 4 } ?? sample
        leastRoundTripTime = min(leastRoundTripTime ?? sample, sample)
        return true
    }
}
