import VicinityLibc

/// Keeps a reader's thread awake for an answer that is only microseconds away, since waking it would take longer.
///
/// That happens only while an app's sends are answered at once, again and again: over loopback or a fast wire, and never
/// over Wi-Fi. It belongs to the loop's lock, except for `spin`.
final class ReplySpin {
    private static let longest: TimeSpan = .microseconds(400)
    private static let quickAnswersNeeded: Int = 3

    private let isOver: Guarded<Bool> = Guarded(false)
    // Each message touches these, and no access to them spans a call.
    @exclusivity(unchecked) private var hasSent: Bool = false
    @exclusivity(unchecked) private var waitStart: Instant?
    private var quickAnswers: Int = 0

    var isWaiting: Bool { waitStart != nil }

    func noteSend() { hasSent = true }

    /// The reader has found nothing. Gives the time until which it should spin, if it should.
    func beginWait(at now: Instant) -> Instant? {
        defer { hasSent = false }
        waitStart = hasSent ? now : nil
        guard hasSent, quickAnswers >= Self.quickAnswersNeeded else { return nil }
        isOver.set(false)
        return now + Self.longest
    }

    func noteArrival(at now: Instant) {
        guard let start = waitStart.take() else { return }
        quickAnswers = now - start < Self.longest ? min(quickAnswers + 1, Self.quickAnswersNeeded) : 0
    }

    /// Call without the lock, so that the reader does not wake up only to wait for it.
    func stop() { isOver.set(true) }

    func spin(until deadline: Instant) {
        // Yielding lets the loop's thread have this core.
        while !isOver.current, SystemClock.now < deadline { sched_yield() }
    }
}
