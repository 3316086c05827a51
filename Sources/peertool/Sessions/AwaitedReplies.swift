import Session

/// `connect --wait N`. Its `--timeout` counts from the last thing that was sent.
final class AwaitedReplies: Sendable {
    private let count: Int
    private let limit: Duration?
    private let progress: Watched<SessionRunner.Progress>
    /// It is `nil` during a send.
    private let idleSince: Guarded<ContinuousClock.Instant?> = Guarded(.now)

    init(count: Int, limit: Duration?, in runner: SessionRunner) {
        self.count = count
        self.limit = limit
        progress = runner.progress
    }

    func pausing(_ send: () async throws -> Void) async rethrows {
        idleSince.withLock { $0 = nil }
        defer { idleSince.withLock { $0 = .now } }
        try await send()
    }

    /// It never returns.
    func failWhenOverdue() async throws {
        while let limit, progress.value.messageCount < count {
            let deadline = (idleSince.withLock { $0 } ?? .now) + limit
            guard .now < deadline else {
                let got = progress.value.messageCount
                throw Failure(.notFound, "got \(got) of \(counted(count, "message")) within \(limit.secondsText)")
            }
            try await Task.sleep(until: deadline)
        }
        try await waitUntilCancelled()
    }

    func wait() async throws {
        guard progress.value.messageCount < count else { return }
        idleSince.withLock { $0 = .now }
        try await race(
            { [progress, count] in try await progress.wait { $0.messageCount >= count || $0.firstDeparture != nil } },
            { try await self.failWhenOverdue() })
        if let reason = progress.value.firstDeparture, progress.value.messageCount < count { throw reason }
    }
}
