import Foundation
import Session

/// The serial queue on which the delegates of one local peer's sessions are called.
///
/// A loop over events waits for the delegate, so a slow one holds up its senders instead of filling a buffer. Where the
/// system has task executors, the loop itself runs on the queue, and an event reaches its delegate in one hop.
final class CallbackQueue: Sendable {
    /// A loop that always finds another event would keep the queue to itself.
    private static let eventsInARow: Int = 64

    private let queue: DispatchQueue = DispatchQueue(label: "VicinityMultipeer", autoreleaseFrequency: .workItem)
    private let usesTaskExecutors: Bool

    init(usesTaskExecutors: Bool) { self.usesTaskExecutors = usesTaskExecutors }

    /// In a debug build, traps on any other queue.
    func assertCurrent() {
        #if DEBUG
        dispatchPrecondition(condition: .onQueue(queue))
        #endif
    }

    func run(_ work: @escaping @Sendable () -> Void) { queue.async(execute: work) }

    @discardableResult
    func run(after delay: Duration, _ work: @escaping @Sendable () -> Void) -> Task<Void, Never> {
        let isCancelled = Locked(false)
        return task {
            await withTaskCancellationHandler {
                try? await Task.sleep(for: delay)
                // It can also be cancelled after the sleep, while it waits for the queue.
                await self.perform { if !isCancelled.value { work() } }
            } onCancel: {
                isCancelled.update { $0 = true }
            }
        }
    }

    /// `body` is sure to be on the queue only inside `perform`.
    @discardableResult
    private func task(_ body: @escaping @Sendable () async -> Void) -> Task<Void, Never> {
        guard #available(macOS 15, iOS 18, tvOS 18, visionOS 2, *), usesTaskExecutors else {
            return Task.detached { await body() }
        }
        return Task.detached(executorPreference: self) { await body() }
    }

    /// Call from the body of `read`.
    func perform(_ work: @escaping @Sendable () -> Void) async {
        if #available(macOS 15, iOS 18, tvOS 18, visionOS 2, *), usesTaskExecutors { return work() }
        await withCheckedContinuation { continuation in
            run {
                work()
                continuation.resume()
            }
        }
    }

    func read<Event>(_ events: EventSequence<Event>, with handle: @escaping @Sendable (Event) async -> Void) {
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

@available(macOS 15, iOS 18, tvOS 18, visionOS 2, *)
extension CallbackQueue: TaskExecutor {
    func enqueue(_ job: consuming ExecutorJob) {
        let job = UnownedJob(job)
        queue.async { job.runSynchronously(on: self.asUnownedTaskExecutor()) }
    }
}
