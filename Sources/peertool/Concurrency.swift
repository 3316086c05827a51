/// Suspends until the task is cancelled, and then throws `CancellationError`.
func waitUntilCancelled() async throws -> Never {
    while true { try await Task.sleep(for: .seconds(86_400)) }
}

/// Runs the jobs side by side. The first to return or throw decides the result, and the others are cancelled.
func race<Value: Sendable>(_ jobs: (@Sendable () async throws -> Value)...) async throws -> Value {
    try await withThrowingTaskGroup(of: Value.self) { group in
        for job in jobs { group.addTask(operation: job) }
        defer { group.cancelAll() }
        guard let value = try await group.next() else { throw CancellationError() }
        return value
    }
}

/// The result of `job`, or `nil` if it had to be cancelled after `limit`. Without a limit it may take for ever.
func withTimeLimit<Value: Sendable>(
    _ limit: Duration?, _ job: @escaping @Sendable () async throws -> Value
) async throws -> Value? {
    guard let limit else { return try await job() }
    return try await race(
        { try await job() },
        {
            try await Task.sleep(for: limit)
            return nil
        })
}

/// For a job that returns what it has so far when it is cancelled.
func withCancellation<Value: Sendable>(
    after limit: Duration?, _ job: @escaping @Sendable () async -> Value
) async -> Value {
    guard let limit else { return await job() }
    let task: Task<Value, Never> = Task(operation: job)
    let timer: Task<Void, Never> = Task {
        try? await Task.sleep(for: limit)
        task.cancel()
    }
    defer { timer.cancel() }
    return await withTaskCancellationHandler(operation: { await task.value }, onCancel: task.cancel)
}

/// Runs `cleanUp` after `body`, whether or not that throws.
func ensuring<Value>(_ body: () async throws -> Value, cleanUp: () async -> Void) async throws -> Value {
    do {
        let value: Value = try await body()
        await cleanUp()
        return value
    } catch {
        await cleanUp()
        throw error
    }
}
