import Dispatch
import VicinityLibc

/// Runs blocking work, such as file I/O, off both the cooperative pool and the event loop.
package enum BlockingWork {
    package typealias Work = @Sendable () -> Void

    /// A bare function in `Guarded` would gain a thunk at each access, until calling it overflowed the stack.
    package struct Escort: Sendable {
        let wrap: @Sendable (@escaping Work) -> Work

        package init(wrap: @escaping @Sendable (@escaping Work) -> Work) { self.wrap = wrap }
    }

    /// Test networks set it to wrap each piece of work, so that their clocks stand still until it is done.
    package static let escort: Guarded<Escort?> = Guarded(nil)

    package static func run<Value: Sendable, Failure: Error>(
        _ work: @escaping @Sendable () throws(Failure) -> Value
    ) async throws(Failure) -> Value {
        let result: Result<Value, Failure> = await withCheckedContinuation { continuation in
            let job: Work = { continuation.resume(returning: Result(catching: work)) }
            let escorted: Work = escort.current?.wrap(job) ?? job
            // A serial queue gets a thread of its own, whereas the global queues share theirs with Swift's tasks.
            DispatchQueue(label: "vicinity.blocking").async { escorted() }
        }
        return try result.get()
    }

    /// For use inside such work, and for less than a second.
    static func pause(for time: TimeSpan) { usleep(UInt32(clamping: time.nanoseconds / 1000)) }
}
