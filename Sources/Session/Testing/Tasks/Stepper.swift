import Session

/// Moves a test network's clock one instant at a time, and waits for rest after each that has woken anything.
final class Stepper: Sendable {
    private struct Goal: Sendable {
        let end: Instant
        let isMet: @Sendable () -> Bool
        let isCancelled: @Sendable () -> Bool
        let continuation: CheckedContinuation<Void, Never>
    }

    private let world: World
    private let activity: Activity = Activity()
    /// Tasks that advance at the same time do so one after the other.
    private let permission: AsyncSemaphore = AsyncSemaphore(limit: 1)

    init(of world: World) {
        self.world = world
        JobRouter.shared.add(activity)
    }

    /// Has the network wait for the tasks that the calling task starts.
    func adoptCurrentTask() { JobRouter.shared.adoptCurrentTask(into: activity) }

    /// It stops early once `isMet`, which is asked at rest.
    nonisolated(nonsending) func advance(by span: TimeSpan, until isMet: @escaping @Sendable () -> Bool = { false })
        async
    {
        adoptCurrentTask()
        let isCancelled = Guarded(false)
        try? await permission.withPermit {
            await withTaskCancellationHandler {
                await withCheckedContinuation { continuation in
                    let goal = Goal(
                        end: world.loop.now + span, isMet: isMet, isCancelled: { isCancelled.withLock { $0 } },
                        continuation: continuation)
                    activity.beginStepping()
                    proceedAtRest(to: goal)
                }
            } onCancel: {
                isCancelled.withLock { $0 = true }
                activity.review()
            }
        }
    }

    /// The last reference to a network can go while its lock is held.
    func end() {
        JobRouter.shared.remove(activity)
        activity.queue.async { [world] in world.end() }
    }

    private func proceedAtRest(to goal: Goal) {
        activity.whenAtRest(unless: goal.isCancelled) { [self] in
            JobRouter.shared.run(as: activity) { proceed(to: goal) }
        }
    }

    private func proceed(to goal: Goal) {
        let jobCount: Int = activity.jobCount
        while !goal.isCancelled(), !goal.isMet() {
            let (hasStepped, hasWoken) = world.withLock { state in
                (state.links.agenda.runNextInstant(by: goal.end), world.loop.hasWorkAfterUnlock)
            }
            guard hasStepped else { break }
            if hasWoken || activity.jobCount != jobCount { return proceedAtRest(to: goal) }
        }
        activity.endStepping()
        goal.continuation.resume()
    }
}
