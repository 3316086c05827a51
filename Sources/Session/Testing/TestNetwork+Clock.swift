import Session

extension TestNetwork {
    /// A test network's clock. Give it to the app in place of `ContinuousClock`, and its timers follow virtual time.
    public struct Clock: _Concurrency.Clock {
        /// A point in virtual time.
        public struct Instant: InstantProtocol {
            /// The time since the network was made.
            public let elapsed: Swift.Duration

            /// The point that lies `duration` later.
            public func advanced(by duration: Swift.Duration) -> Self { Self(elapsed: elapsed + duration) }
            /// The time from this point to the other.
            public func duration(to other: Self) -> Swift.Duration { other.elapsed - elapsed }
            /// Whether the first is earlier.
            public static func < (first: Self, second: Self) -> Bool { first.elapsed < second.elapsed }
        }

        let loop: EventLoop

        /// The present virtual time.
        public var now: Instant { Instant(elapsed: .nanoseconds(loop.now.nanoseconds)) }
        /// One nanosecond.
        public var minimumResolution: Swift.Duration { .nanoseconds(1) }

        /// Suspends until the network has been advanced to the deadline, or the task is cancelled.
        public func sleep(until deadline: Instant, tolerance: Swift.Duration? = nil) async throws {
            try Task.checkCancellation()
            guard deadline > now else { return }
            let whole = TimeSpan(deadline.elapsed)
            try await loop.sleep(
                until: .zero + whole + TimeSpan(nanoseconds: whole.duration < deadline.elapsed ? 1 : 0))
        }
    }
}
