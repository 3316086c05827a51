import Dispatch
import Session

/// Counts the jobs that one test network has to wait for, and tells when none is left.
///
/// A job is a task's run from one suspension to the next, or a piece of blocking work. It is counted when it is enqueued,
/// and whatever it wakes is counted before it ends. So a count of zero means rest, however slow the machine is.
final class Activity: Sendable {
    private typealias Wait = (isAbandoned: @Sendable () -> Bool, then: @Sendable () -> Void)

    private struct State {
        var jobCount: Int = 0
        var unfinishedCount: Int = 0
        var isStepping: Bool = false
        var hasStepped: Bool = false
        var wait: Wait?
    }

    /// The main actor's jobs cannot be counted. Its queue is in order, though, so each pass through it finishes all that was
    /// there. It takes this many passes in a row that start no counted job.
    private static let mainQueuePasses: Int = 32

    /// Runs the steps, and between them the jobs, so that their order repeats.
    let queue: DispatchQueue = DispatchQueue(label: "vicinity.test-network")
    private let state: Guarded<State> = Guarded(State())

    /// How many jobs there have ever been.
    var jobCount: Int { state.withLock { $0.jobCount } }
    var isStepping: Bool { state.withLock { $0.isStepping } }
    var hasStepped: Bool { state.withLock { $0.hasStepped } }

    func beginStepping() { state.withLock { ($0.isStepping, $0.hasStepped) = (true, true) } }
    func endStepping() { state.withLock { $0.isStepping = false } }

    func beginJob() {
        state.withLock { state in
            state.jobCount += 1
            state.unfinishedCount += 1
        }
    }

    func endJob() {
        state.withLock { $0.unfinishedCount -= 1 }
        review()
    }

    /// Runs `work` on the queue, and blocks no thread meanwhile. Call `review` when `isAbandoned` has changed.
    func whenAtRest(unless isAbandoned: @escaping @Sendable () -> Bool, _ work: @escaping @Sendable () -> Void) {
        whenJobsHaveEnded(unless: isAbandoned) { [self] in
            let earlier: Int? = state.withLock { $0.unfinishedCount == 0 ? $0.jobCount : nil }
            Self.passThroughMainQueue(times: Self.mainQueuePasses) { [self] in
                queue.async { [self] in
                    if jobCount == earlier || isAbandoned() { work() } else { whenAtRest(unless: isAbandoned, work) }
                }
            }
        }
    }

    func review() {
        let wait: Wait? = state.withLock { state in
            state.unfinishedCount == 0 || state.wait?.isAbandoned() == true ? state.wait.take() : nil
        }
        wait?.then()
    }

    private func whenJobsHaveEnded(
        unless isAbandoned: @escaping @Sendable () -> Bool, _ work: @escaping @Sendable () -> Void
    ) {
        state.withLock { $0.wait = (isAbandoned, work) }
        review()
    }

    private static func passThroughMainQueue(times: Int, then work: @escaping @Sendable () -> Void) {
        DispatchQueue.main.async { if times > 1 { passThroughMainQueue(times: times - 1, then: work) } else { work() } }
    }
}
