/// A length of time in nanoseconds. `Duration` needs 128-bit arithmetic, which is too slow for timers and caches.
package struct TimeSpan: Hashable, Comparable, Sendable, AdditiveArithmetic {
    package var nanoseconds: Int64

    package static let zero: TimeSpan = TimeSpan(nanoseconds: 0)
    /// Ten years: longer than any wait, and short enough that sums of spans cannot overflow.
    package static let longest: TimeSpan = .seconds(315_360_000)

    @inlinable package init(nanoseconds: Int64) { self.nanoseconds = nanoseconds }

    /// Clamps to `zero...longest`, so that no duration from an app can trap.
    package init(_ duration: Duration) {
        let (seconds, attoseconds) = min(max(duration, .zero), TimeSpan.longest.duration).components
        nanoseconds = seconds * 1_000_000_000 + attoseconds / 1_000_000_000
    }

    @inlinable package static func seconds(_ count: Int) -> TimeSpan {
        TimeSpan(nanoseconds: Int64(count) * 1_000_000_000)
    }
    @inlinable package static func milliseconds(_ count: Int) -> TimeSpan {
        TimeSpan(nanoseconds: Int64(count) * 1_000_000)
    }
    @inlinable package static func microseconds(_ count: Int) -> TimeSpan {
        TimeSpan(nanoseconds: Int64(count) * 1_000)
    }

    package var duration: Duration { .nanoseconds(nanoseconds) }
    package var milliseconds: Int64 { nanoseconds / 1_000_000 }

    @inlinable package static func < (lhs: Self, rhs: Self) -> Bool { lhs.nanoseconds < rhs.nanoseconds }
    @inlinable package static func + (lhs: Self, rhs: Self) -> Self {
        Self(nanoseconds: lhs.nanoseconds + rhs.nanoseconds)
    }
    @inlinable package static func - (lhs: Self, rhs: Self) -> Self {
        Self(nanoseconds: lhs.nanoseconds - rhs.nanoseconds)
    }
    @inlinable package static func * (lhs: Self, rhs: Int) -> Self { Self(nanoseconds: lhs.nanoseconds * Int64(rhs)) }
    @inlinable package static func / (lhs: Self, rhs: Int) -> Self { Self(nanoseconds: lhs.nanoseconds / Int64(rhs)) }
}

/// A point on a monotonic clock, real or virtual.
package struct Instant: Hashable, Comparable, Sendable {
    package var nanoseconds: Int64

    package static let zero: Instant = Instant(nanoseconds: 0)

    @inlinable package init(nanoseconds: Int64) { self.nanoseconds = nanoseconds }

    @inlinable package static func < (lhs: Self, rhs: Self) -> Bool { lhs.nanoseconds < rhs.nanoseconds }
    @inlinable package static func + (lhs: Self, rhs: TimeSpan) -> Self {
        Self(nanoseconds: lhs.nanoseconds + rhs.nanoseconds)
    }
    @inlinable package static func - (lhs: Self, rhs: TimeSpan) -> Self {
        Self(nanoseconds: lhs.nanoseconds - rhs.nanoseconds)
    }
    @inlinable package static func += (lhs: inout Self, rhs: TimeSpan) { lhs = lhs + rhs }

    @inlinable package static func - (lhs: Self, rhs: Self) -> TimeSpan {
        TimeSpan(nanoseconds: lhs.nanoseconds - rhs.nanoseconds)
    }

    /// The earlier of two deadlines, either of which may be unset.
    @inlinable package static func earliest(_ first: Instant?, _ second: Instant?) -> Instant? {
        guard let first else { return second }
        return min(first, second ?? first)
    }
}
