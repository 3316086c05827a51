/// Says when probing may start (RFC 6762 §8.1).
struct ProbeThrottle {
    private var conflicts: [Instant] = []
    private var throttledUntil: Instant = .zero
    private var sharedStart: Instant?

    mutating func countConflict(at now: Instant) {
        conflicts = conflicts.suffix(Timing.conflictsPerWindow - 1) + [now]
        let isBurst: Bool = conflicts.count == Timing.conflictsPerWindow && now - conflicts[0] <= Timing.conflictWindow
        // Once on, the limit stays on until the conflicts stop.
        if isBurst || now < throttledUntil { throttledUntil = now + Timing.conflictWindow }
    }

    func earliestStart(at now: Instant) -> Instant { now < throttledUntil ? now + Timing.throttledProbeDelay : now }

    /// Names that are waiting together get one start, so that they share packets from then on.
    mutating func nextStart(_ context: inout Context) -> Instant {
        let earliest: Instant = earliestStart(at: context.now)
        if let sharedStart, sharedStart >= earliest { return sharedStart }
        let start: Instant = earliest + context.random.span(in: Timing.probeDelay)
        sharedStart = start
        return start
    }
}
