import Foundation

/// The serial queue on which one local peer's delegates are called.
///
/// The loops over events run on it as tasks, so an event reaches its delegate in one hop, and a slow delegate holds up
/// its senders instead of filling a buffer.
final class CallbackQueue: TaskExecutor {
    /// A loop that always finds another event would keep the queue to itself.
    private static let eventsInARow: Int = 64

    private let queue: DispatchQueue = DispatchQueue(label: "VicinityMultipeer")

    func enqueue(_ job: consuming ExecutorJob) {
        let job = UnownedJob(job)
        queue.async { job.runSynchronously(on: self.asUnownedTaskExecutor()) }
    }

    /// In a debug build, traps on any other queue.
    func assertCurrent() {
        #if DEBUG
        dispatchPrecondition(condition: .onQueue(queue))
        #endif
    }

    func run(_ work: @escaping @Sendable () -> Void) { queue.async(execute: work) }

    @discardableResult
    func task<Value: Sendable>(_ body: @escaping @Sendable () async -> Value) -> Task<Value, Never> {
        Task.detached(executorPreference: self) { await body() }
    }

    @discardableResult
    func run(after delay: Duration, _ work: @escaping @Sendable () -> Void) -> Task<Void, Never> {
        task {
            try? await Task.sleep(for: delay)
            // It can also be cancelled after the sleep, while it waits for the queue.
            if !Task.isCancelled { work() }
        }
    }

    func read<Events: AsyncSequence & Sendable>(
        _ events: Events, with handle: @escaping @Sendable (Events.Element) async -> Void
    ) where Events.Failure == Never, Events.Element: Sendable {
        task {
            var count = 0
            for await event in events {
                await handle(event)
                count = (count + 1) % Self.eventsInARow
                if count == 0 { await Task.yield() }
            }
        }
    }
}
