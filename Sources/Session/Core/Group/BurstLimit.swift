/// Lets a burst of events through at once, and further ones at a steady interval.
struct BurstLimit {
    private let burst: Int
    private let interval: TimeSpan
    /// When the events so far would all be over, had each taken one interval.
    private var horizon: Instant = .zero

    init(burst: Int, interval: TimeSpan) {
        self.burst = burst
        self.interval = interval
    }

    /// How long to wait before the next event.
    mutating func pause(afterEventAt now: Instant) -> TimeSpan {
        horizon = max(horizon, now) + interval
        return max(.zero, horizon - now - interval * (burst - 1))
    }
}
