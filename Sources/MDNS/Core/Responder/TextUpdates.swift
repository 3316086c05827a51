/// Holds changes of TXT records to one a second and ten a minute (RFC 6762 §8.4). The latest change wins.
struct TextUpdates {
    private var waiting: Schedule<ClaimID, TXTRecord> = Schedule()
    private var history: [ClaimID: [Instant]] = [:]

    var nextDeadline: Instant? { waiting.nextDeadline }

    mutating func request(_ text: TXTRecord, for claim: ClaimID, at now: Instant) {
        let past: [Instant] = history[claim] ?? []
        var due: Instant = past.last.map { max(now, $0 + Timing.multicastInterval) } ?? now
        if past.count == Timing.updatesPerWindow { due = max(due, past[0] + Timing.updateWindow) }
        waiting.set(claim, to: text, at: due)
    }

    mutating func pop(dueAt now: Instant) -> (key: ClaimID, value: TXTRecord)? { waiting.pop(dueAt: now) }

    mutating func countAnnouncement(of claim: ClaimID, at now: Instant) {
        history[claim] = (history[claim] ?? []).suffix(Timing.updatesPerWindow - 1) + [now]
    }

    mutating func forget(_ claim: ClaimID) {
        waiting.remove(claim)
        history[claim] = nil
    }
}
