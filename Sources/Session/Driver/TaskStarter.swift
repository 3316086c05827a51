/// Starts the tasks of handlers. It belongs to the loop's lock.
///
/// Most handlers take a microsecond, and waking a thread for each would take several. So one thread starts them one after
/// another, each in a task of its own and up to its first suspension. If they wait for long, further threads join in.
final class TaskStarter: @unchecked Sendable {
    /// The task of one handler. It belongs to the loop's lock.
    final class Job: @unchecked Sendable {
        fileprivate let work: @Sendable () async -> Void
        fileprivate let arrival: Instant
        fileprivate var isCancelled: Bool = false
        /// A handler that computes and never suspends must be cancelled too, before its `Task` has been returned.
        fileprivate var runningTask: UnsafeCurrentTask?
        /// Keeps `runningTask` valid.
        fileprivate var task: Task<Void, Never>?

        fileprivate init(arrivingAt arrival: Instant, _ work: @escaping @Sendable () async -> Void) {
            self.arrival = arrival
            self.work = work
        }
    }

    private static let patience: TimeSpan = .milliseconds(1)

    private let loop: EventLoop
    private var line: Queue<Job> = Queue()
    private var workerCount: Int = 0
    private var timer: LoopTimer?

    init(on loop: EventLoop) {
        self.loop = loop
        timer = LoopTimer(on: loop) { [weak self] in self?.checkLine() }
    }

    func start(_ work: @escaping @Sendable () async -> Void) -> Job {
        loop.assertLocked()
        let job = Job(arrivingAt: loop.now, work)
        line.append(job)
        if workerCount == 0 {
            addWorker()
        } else if timer?.deadline == nil {
            timer?.deadline = job.arrival + Self.patience
        }
        return job
    }

    func cancel(_ job: Job) {
        loop.assertLocked()
        job.isCancelled = true
        if let task = job.runningTask { loop.afterUnlock { withExtendedLifetime(job, task.cancel) } }
    }

    private func checkLine() {
        guard let oldest = line.first else { return }
        if oldest.arrival + Self.patience <= loop.now { addWorker() }
        timer?.deadline = loop.now + Self.patience
    }

    private func addWorker() {
        workerCount += 1
        loop.afterUnlock { Task.detached { self.startWhatWaits() } }
    }

    // MARK: Without the lock

    private func startWhatWaits() {
        var next: Job? = loop.withLock(takeNext)
        while let job = next {
            let task = Self.begin {
                self.enter(job)
                await job.work()
            }
            next = loop.withLock {
                job.task = task
                return takeNext()
            }
        }
    }

    private func takeNext() -> Job? {
        if line.isEmpty { workerCount -= 1 }
        return line.popFirst()
    }

    private func enter(_ job: Job) {
        withUnsafeCurrentTask { task in
            loop.withLock {
                job.runningTask = task
                if job.isCancelled { cancel(job) }
            }
        }
    }

    private static func begin(_ work: @escaping @Sendable () async -> Void) -> Task<Void, Never> {
        guard #available(macOS 26, iOS 26, tvOS 26, visionOS 26, *) else { return Task.detached(operation: work) }
        return Task.immediateDetached(operation: work)
    }
}
