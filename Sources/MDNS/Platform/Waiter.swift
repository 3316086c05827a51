/// A task suspended in `EventLoop.wait`. Use it only with the loop's lock held.
package final class Waiter<Value: Sendable>: @unchecked Sendable {
    // Thread Sanitizer sees the unsafe continuation's inlined half but not the runtime's, and reports a race between them.
    #if DEBUG
    fileprivate typealias Continuation = CheckedContinuation<Value, any Error>
    #else
    fileprivate typealias Continuation = UnsafeContinuation<Value, any Error>
    #endif

    private let loop: EventLoop
    fileprivate var continuation: Continuation?
    fileprivate var isCancelled: Bool = false
    /// Undoes the registration. It runs with the lock held, just after the waiter has been failed by cancellation.
    package var onCancel: (() -> Void)?

    fileprivate init(loop: EventLoop) { self.loop = loop }

    /// Whether the task is still suspended. Check it before handing over something that must not be lost.
    package var isWaiting: Bool {
        loop.assertLocked()
        return continuation != nil
    }

    /// Resumes the task after the lock is released. Only the first result counts.
    package func resume(with result: Result<Value, any Error>) {
        loop.assertLocked()
        guard let continuation else { return }
        self.continuation = nil
        onCancel = nil
        // Resuming takes the task's status lock, which a cancellation holds while it waits for ours.
        loop.afterUnlock { continuation.resume(with: result) }
    }

    package func resume(returning value: Value) { resume(with: .success(value)) }
    package func resume(throwing error: any Error) { resume(with: .failure(error)) }

    fileprivate func cancel() {
        loop.assertLocked()
        isCancelled = true
        let undo: (() -> Void)? = onCancel
        resume(throwing: CancellationError())
        undo?()
    }
}

extension EventLoop {
    /// Suspends until the waiter is resumed, or throws `CancellationError` as soon as the task is cancelled.
    ///
    /// `register` runs with the lock held, unless the task is cancelled already. What it throws is rethrown.
    package nonisolated(nonsending) func wait<Value: Sendable>(
        _ register: (Waiter<Value>) throws -> Void
    ) async throws -> Value {
        let waiter: Waiter<Value> = Waiter(loop: self)
        return try await withTaskCancellationHandler {
            #if DEBUG
            try await withCheckedThrowingContinuation { suspend(waiter, on: $0, register) }
            #else
            try await withUnsafeThrowingContinuation { suspend(waiter, on: $0, register) }
            #endif
        } onCancel: {
            withLock { waiter.cancel() }
        }
    }

    private func suspend<Value>(
        _ waiter: Waiter<Value>, on continuation: Waiter<Value>.Continuation, _ register: (Waiter<Value>) throws -> Void
    ) {
        withLock {
            waiter.continuation = continuation
            if waiter.isCancelled { return waiter.resume(throwing: CancellationError()) }
            do { try register(waiter) } catch { waiter.resume(throwing: error) }
        }
    }
}
