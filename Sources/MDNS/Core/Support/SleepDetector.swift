/// Notices that the machine has slept, from the gap between a clock that counts sleep and one that does not.
struct SleepDetector {
    private var totalSleep: TimeSpan?

    mutating func didSleep(now: Instant, awake: Instant) -> Bool {
        defer { totalSleep = now - awake }
        return totalSleep.map { now - awake - $0 > Timing.shortestSleep } ?? false
    }
}
