import MDNS
import Testing

struct AsyncSemaphoreTests {
    let semaphore = AsyncSemaphore(limit: 1)
    let entered = Guarded<[Int]>([])

    /// Returns once the task holds a permit or waits for one. It keeps its permit until it is cancelled.
    private func join(as number: Int) async -> Task<Void, any Error> {
        let earlier = semaphore.holderCount + semaphore.waiterCount
        let task = Task {
            try await semaphore.withPermit {
                entered.withLock { $0.append(number) }
                try? await Task.sleep(for: .seconds(600))
            }
        }
        while semaphore.holderCount + semaphore.waiterCount == earlier { await Task.yield() }
        return task
    }

    @Test func tasksEnterInOrderAndACancelledOneNever() async throws {
        var tasks: [Task<Void, any Error>] = []
        for number in 0..<4 { tasks.append(await join(as: number)) }
        #expect(semaphore.holderCount == 1)
        tasks[1].cancel()
        await #expect(throws: CancellationError.self) { try await tasks[1].value }
        for number in [0, 2, 3] {
            tasks[number].cancel()
            try await tasks[number].value
        }
        #expect(entered.withLock { $0 } == [0, 2, 3])
        #expect(semaphore.holderCount == 0)
    }

    @Test func aHigherLimitLetsTasksInAndALowerOneHoldsThemBack() async throws {
        let tasks = [await join(as: 0), await join(as: 1), await join(as: 2)]
        defer { for task in tasks { task.cancel() } }
        semaphore.limit = 2
        #expect(semaphore.holderCount == 2)
        semaphore.limit = 1
        tasks[0].cancel()
        try await tasks[0].value
        #expect(semaphore.waiterCount == 1)
    }

    @Test func aBodyThatThrowsGivesItsPermitBack() async {
        struct Mishap: Error {}
        await #expect(throws: Mishap.self) { try await semaphore.withPermit { throw Mishap() } }
        #expect(semaphore.holderCount == 0)
    }
}
