extension EventLoop {
    /// Like `Task.sleep`, on this loop's clock.
    package nonisolated(nonsending) func sleep(until deadline: Instant) async throws {
        try await wait { (waiter: Waiter<Void>) in
            try start()
            let timer = LoopTimer(on: self) { waiter.resume(returning: ()) }
            waiter.onCancel = { timer.deadline = nil }
            timer.deadline = deadline
        }
    }

    package nonisolated(nonsending) func sleep(for span: TimeSpan) async throws { try await sleep(until: now + span) }
}
