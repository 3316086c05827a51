import MDNS

/// Tasks that are forgotten as they end, so that a long-running command can start any number of them.
///
/// A task group keeps each until it is awaited, and the discarding kind needs macOS 14.
final class ChildTasks: Sendable {
    private struct State {
        var lastNumber: Int = 0
        var running: [Int: Task<Void, Never>] = [:]
        var isCancelled: Bool = false
    }

    private let state: Guarded<State> = Guarded(State())

    private init() {}

    /// Returns once `body` and its tasks have ended. They are cancelled if it throws or is cancelled.
    static func run(_ body: (ChildTasks) async throws -> Void) async rethrows {
        let tasks = ChildTasks()
        try await withTaskCancellationHandler {
            do { try await body(tasks) } catch {
                tasks.cancelAll()
                await tasks.waitForAll()
                throw error
            }
            await tasks.waitForAll()
        } onCancel: {
            tasks.cancelAll()
        }
    }

    func addTask(_ work: @escaping @Sendable () async -> Void) {
        state.withLock { state in
            state.lastNumber += 1
            state.running[state.lastNumber] = Task { [number = state.lastNumber, isCancelled = state.isCancelled] in
                if isCancelled { withUnsafeCurrentTask { $0?.cancel() } }
                await work()
                self.state.withLock { $0.running[number] = nil }
            }
        }
    }

    func cancelAll() {
        let running: [Task<Void, Never>] = state.withLock { state in
            state.isCancelled = true
            return Array(state.running.values)
        }
        for task in running { task.cancel() }
    }

    private func waitForAll() async {
        while let task = state.withLock({ $0.running.values.first }) { await task.value }
    }
}
