/// Runs tasks on an event loop's thread, without its lock, so that waking one for an event costs no thread hop.
@available(macOS 15, iOS 18, tvOS 18, visionOS 2, *)
package final class LoopExecutor: TaskExecutor {
    private let loop: EventLoop

    package init(_ loop: EventLoop) { self.loop = loop }

    package func enqueue(_ job: consuming ExecutorJob) {
        let job: UnownedJob = UnownedJob(job)
        loop.withLock { loop.runUnlocked { job.runSynchronously(on: self.asUnownedTaskExecutor()) } }
    }
}
