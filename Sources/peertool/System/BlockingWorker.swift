import Dispatch
import MDNS

/// A thread for calls that can block for ever, such as a read from a terminal. Cancelling abandons the call.
struct BlockingWorker: Sendable {
    /// The result of one call. It stays available to the next waiter if one is cancelled.
    final class Job<Value: Sendable>: Sendable {
        private let state: Guarded<(value: Value?, waiter: CheckedContinuation<Value?, Never>?)> = Guarded((nil, nil))

        var isDone: Bool { state.withLock { $0.value != nil } }

        /// One task may wait at a time.
        func value() async throws -> Value {
            try Task.checkCancellation()
            if let value = state.withLock({ $0.value }) { return value }
            let value: Value? = await withTaskCancellationHandler {
                await withCheckedContinuation { continuation in
                    state.withLock { $0.waiter = continuation }
                    if isDone || Task.isCancelled { wake() }
                }
            } onCancel: {
                wake()
            }
            guard let value else { throw CancellationError() }
            return value
        }

        fileprivate func finish(with value: Value) {
            state.withLock { $0.value = value }
            wake()
        }

        private func wake() {
            let (value, waiter) = state.withLock { ($0.value, $0.waiter.take()) }
            waiter?.resume(returning: value)
        }
    }

    private let queue: DispatchQueue

    init(name: String) { queue = DispatchQueue(label: name) }

    func start<Value: Sendable>(_ call: @escaping @Sendable () -> Value) -> Job<Value> {
        let job: Job<Value> = Job()
        queue.async { job.finish(with: call()) }
        return job
    }

    func run<Value: Sendable>(_ call: @escaping @Sendable () -> Value) async throws -> Value {
        try await start(call).value()
    }
}
