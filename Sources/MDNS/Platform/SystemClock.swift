import VicinityLibc

/// The machine's clocks.
package enum SystemClock {
    #if canImport(Darwin)
    /// Monotonic time that counts sleep. Every real deadline uses it.
    package static var now: Instant { read(CLOCK_MONOTONIC_RAW) }
    /// Monotonic time that stands still during sleep.
    package static var awake: Instant { read(CLOCK_UPTIME_RAW) }
    #else
    /// Monotonic time that counts sleep. Every real deadline uses it.
    package static var now: Instant { read(CLOCK_BOOTTIME) }
    /// Monotonic time that stands still during sleep.
    package static var awake: Instant { read(CLOCK_MONOTONIC) }
    #endif

    /// The wall clock, which can step.
    package static var sinceEpoch: TimeSpan { read(CLOCK_REALTIME) - .zero }

    private static func read(_ clock: clockid_t) -> Instant {
        var time: timespec = timespec()
        clock_gettime(clock, &time)
        return Instant(nanoseconds: Int64(time.tv_sec) * 1_000_000_000 + Int64(time.tv_nsec))
    }
}
