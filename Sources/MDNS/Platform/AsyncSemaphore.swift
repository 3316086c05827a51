/// Lets a limited number of tasks work at once, and the rest in the order in which they came.
package final class AsyncSemaphore: Sendable {
    private typealias Continuation = CheckedContinuation<Void, any Error>

    private struct Line {
        var limit: Int
        var holderCount: Int = 0
        var lastTicket: Int = 0
        /// Tickets in order of arrival. One that is not in `waiters` has been cancelled.
        var order: ArraySlice<Int> = []
        var waiters: [Int: Continuation] = [:]
    }

    private let line: Guarded<Line>

    package init(limit: Int) { line = Guarded(Line(limit: max(limit, 1))) }

    /// At least 1. Lowering it takes no permit back, and raising it lets waiting tasks in.
    package var limit: Int {
        get { line.withLock { $0.limit } }
        set { change { $0.limit = max(newValue, 1) } }
    }

    package var holderCount: Int { line.withLock { $0.holderCount } }
    package var waiterCount: Int { line.withLock { $0.waiters.count } }

    /// Throws `CancellationError`, without running `body`, if the task is cancelled before it has a permit.
    package nonisolated(nonsending) func withPermit<Value>(_ body: nonisolated(nonsending) () async throws -> Value)
        async throws -> Value
    {
        try await acquire()
        defer { change { $0.holderCount -= 1 } }
        return try await body()
    }

    private nonisolated(nonsending) func acquire() async throws {
        try Task.checkCancellation()
        let ticket: Int = line.withLock { line in
            line.lastTicket += 1
            return line.lastTicket
        }
        try await withTaskCancellationHandler {
            try await withCheckedThrowingContinuation { (continuation: Continuation) in
                change { line in
                    line.order.append(ticket)
                    line.waiters[ticket] = continuation
                }
                // A cancellation that came before the ticket was in line has found nothing.
                if Task.isCancelled { withdraw(ticket) }
            }
        } onCancel: {
            withdraw(ticket)
        }
    }

    private func withdraw(_ ticket: Int) {
        line.withLock { $0.waiters.removeValue(forKey: ticket) }?.resume(throwing: CancellationError())
    }

    private func change(_ body: (inout Line) -> Void) {
        let admitted: [Continuation] = line.withLock { line in
            body(&line)
            var admitted: [Continuation] = []
            while line.holderCount < line.limit, let ticket = line.order.popFirst() {
                guard let waiter = line.waiters.removeValue(forKey: ticket) else { continue }
                line.holderCount += 1
                admitted.append(waiter)
            }
            return admitted
        }
        for waiter in admitted { waiter.resume() }
    }
}
