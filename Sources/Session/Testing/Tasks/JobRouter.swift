import Dispatch
import Session

/// The runtime's own variable: the address of a function that takes over from its global executor, or 0.
@_silgen_name("swift_task_enqueueGlobal_hook")
nonisolated(unsafe) var globalExecutorHook: UInt

/// Sees each job that goes to Swift's global executor, and counts and runs those that belong to a test network.
///
/// A test starts its tasks with a plain `Task` or `async let`, so no executor preference could reach them all. The
/// runtime's hook for replacing the global executor does. Jobs of other tests go on to the real one untouched.
final class JobRouter: Sendable {
    private typealias Enqueue = @convention(thin) (UnownedJob) -> Void
    private typealias Hook = @convention(thin) (UnownedJob, Enqueue) -> Void

    private struct Entry {
        let activity: Activity
        /// The address of the task that has used the network last, which is also that of its jobs.
        var owner: UInt?
    }

    static let shared: JobRouter = JobRouter()

    private let mainQueueKey: DispatchSpecificKey<Bool> = DispatchSpecificKey()
    private let entries: Guarded<[Entry]> = Guarded([])

    private init() { DispatchQueue.main.setSpecific(key: mainQueueKey, value: true) }

    func add(_ activity: Activity) {
        entries.withLock { entries in
            installHooks()
            entries.append(Entry(activity: activity))
        }
        adoptCurrentTask(into: activity)
    }

    func remove(_ activity: Activity) { entries.withLock { $0.removeAll { $0.activity === activity } } }

    func adoptCurrentTask(into activity: Activity) {
        let task: UInt? = Self.currentTask
        let owned: [Activity] = entries.withLock { entries in
            if let task, let index = entries.firstIndex(where: { $0.activity === activity }) {
                entries[index].owner = task
            }
            return entries.filter { $0.activity === activity || task != nil && $0.owner == task }.map(\.activity)
        }
        // When a task leaves an actor, the runtime enqueues that actor's jobs without saying for which task.
        guard !isOnMainQueue, !activity.hasStepped else { return }
        Lineage.current = Lineage(guessing: owned, isLeftOnThread: true)
    }

    /// What `work` wakes is the activity's.
    func run(as activity: Activity, _ work: () -> Void) { Self.run(in: Lineage(of: [activity]), work) }

    private var isOnMainQueue: Bool { DispatchQueue.getSpecific(key: mainQueueKey) == true }

    private static var currentTask: UInt? { withUnsafeCurrentTask { $0.map { unsafeBitCast($0, to: UInt.self) } } }

    private func installHooks() {
        let ours: Hook = { job, enqueue in if !JobRouter.shared.take(job) { enqueue(job) } }
        let address = unsafeBitCast(ours, to: UInt.self)
        if globalExecutorHook == 0 { globalExecutorHook = address }
        precondition(
            globalExecutorHook == address,
            "A test network cannot run while another library replaces Swift's global executor")
        BlockingWork.escort.set(BlockingWork.Escort { JobRouter.shared.escort($0) })
    }

    private func take(_ job: UnownedJob) -> Bool {
        guard let lineage = lineage(ofJob: unsafeBitCast(job, to: UInt.self)) else { return false }
        let queue: DispatchQueue? = lineage.isCertain ? lineage.activities.first(where: \.isStepping)?.queue : nil
        (queue ?? .global()).async(execute: counted(in: lineage) { self.execute(job) })
        return true
    }

    private func execute(_ job: UnownedJob) {
        if #available(macOS 15, iOS 18, tvOS 18, visionOS 2, *) {
            return job.runSynchronously(on: asUnownedTaskExecutor())
        }
        // Two words of zero are the runtime's name for its global executor.
        job.runSynchronously(on: unsafeBitCast((0, 0), to: UnownedSerialExecutor.self))
    }

    private func escort(_ work: @escaping @Sendable () -> Void) -> @Sendable () -> Void {
        lineage(ofJob: nil).map { counted(in: $0, work) } ?? work
    }

    private func lineage(ofJob job: UInt?) -> Lineage? {
        let live: [Entry] = entries.withLock { $0 }
        guard !live.isEmpty else { return nil }
        let all: [Activity] = live.map(\.activity)
        // The main actor's jobs do not pass the hook, so any network may have caused the one that is running.
        let inherited: Lineage? = isOnMainQueue ? Lineage(guessing: all) : Lineage.current?.next(among: all)
        let tasks: [UInt] = [job, Self.currentTask].compactMap(\.self)
        let owned: [Activity] = live.filter { $0.owner.map(tasks.contains) ?? false }.map(\.activity)
        guard !owned.isEmpty else { return inherited }
        // An owner may have ended, and another network's task may have got its address. So each that may care waits.
        let others: [Activity] = inherited?.activities.filter { other in !owned.contains { $0 === other } } ?? []
        let isCertain: Bool = others.isEmpty || inherited?.isCertain == true
        return isCertain ? Lineage(of: others + owned) : Lineage(guessing: others + owned)
    }

    private func counted(in lineage: Lineage, _ work: @escaping @Sendable () -> Void) -> @Sendable () -> Void {
        for activity in lineage.activities { activity.beginJob() }
        return {
            Self.run(in: lineage, work)
            for activity in lineage.activities { activity.endJob() }
        }
    }

    private static func run(in lineage: Lineage, _ work: () -> Void) {
        Lineage.current = lineage
        work()
        Lineage.current = nil
    }
}

@available(macOS 15, iOS 18, tvOS 18, visionOS 2, *)
extension JobRouter: TaskExecutor {
    /// A task that yields comes back here, without passing the hook.
    func enqueue(_ job: consuming ExecutorJob) {
        let job = UnownedJob(job)
        if !take(job) { globalConcurrentExecutor.enqueue(ExecutorJob(job)) }
    }
}
