import VicinityLibc

/// One polling thread and one lock.
///
/// Everything that a driver owns is confined to the lock. The thread holds it while it calls handlers, and the public
/// API takes it on the caller's thread, so a call costs no thread hop. The lock is not recursive: app code and
/// continuations run after it is released, through `afterUnlock`.
package final class EventLoop: @unchecked Sendable {
    /// Runs multicast DNS.
    package static let discovery: EventLoop = EventLoop()
    /// Runs sessions and links, so that a burst of discovery traffic does not delay a message.
    package static let connections: EventLoop = EventLoop()
    /// Talks to the system's Bonjour, whose calls block for as long as its daemon takes.
    package static let bonjour: EventLoop = EventLoop()

    /// The lock is mostly held for a few microseconds, and sleeping on it costs more than that.
    private static let longestSpin: TimeSpan = .microseconds(20)

    private let virtualTime: (any VirtualTime)?
    private let lock: ThreadLock = ThreadLock()
    /// Held while waiting for `lock`. Otherwise a busy loop takes the lock back before a waiting thread has woken.
    private let turnstile: ThreadLock = ThreadLock()
    // Every unlock reads these two. They are written only after `assertLocked`, and no access to them spans a call.
    @exclusivity(unchecked) private var needsWake: Bool = false
    @exclusivity(unchecked) private var deferred: [() -> Void] = []
    private var queued: [() -> Void] = []
    private var unlockedWork: [() -> Void] = []
    private var watches: [DescriptorWatch] = []
    private var watchesChanged: Bool = true
    private var timers: [ObjectIdentifier: LoopTimer] = [:]
    /// No timer is due before this. It can be too early, which costs one scan.
    private var earliestTimer: Instant?
    private var wakePipe: (read: CInt, write: CInt)?
    private var isPolling: Bool = false
    private var awakeUntil: Instant = .zero
    private var thread: pthread_t?
    #if DEBUG
    /// Written only with the lock held, so reading it is a race only for a thread that is about to trap.
    private var lockHolder: pthread_t?
    #endif

    /// A loop on virtual time has no thread, and watches no descriptors.
    package init(virtualTime: (any VirtualTime)? = nil) { self.virtualTime = virtualTime }

    /// The clock of this loop's timers. It needs no lock.
    package var now: Instant { virtualTime?.now ?? SystemClock.now }
    package var isVirtual: Bool { virtualTime != nil }

    /// Whether releasing the lock will resume a task or run the app's code. Call with the lock held.
    package var hasWorkAfterUnlock: Bool { !deferred.isEmpty }

    /// Starts the thread if it is not running yet. Call with the lock held, before the first watch or timer.
    package func start() throws(SystemError) {
        assertLocked()
        guard wakePipe == nil, !isVirtual else { return }
        var ends: [CInt] = [-1, -1]
        try systemCall(CloseOnExec.pipeName) { CloseOnExec.pipe(&ends) }
        let readEnd: CInt = ends[0]
        do {
            for end in ends { try prepareForEventLoop(end) }
            try startThread { self.run(wakeDescriptor: readEnd) }
        } catch {
            for end in ends { closeDescriptor(end) }
            throw error
        }
        wakePipe = (readEnd, ends[1])
    }

    @inlinable @inline(__always)
    package func withLock<Value, Failure: Error>(_ body: () throws(Failure) -> Value) throws(Failure) -> Value {
        acquire()
        defer { release() }
        return try body()
    }

    /// In a debug build, traps unless the calling thread holds the lock. A release build checks nothing.
    @inline(__always)
    package func assertLocked(file: StaticString = #fileID, line: UInt = #line) {
        #if DEBUG
        precondition(lockHolder == pthread_self(), "This thread does not hold the loop's lock", file: file, line: line)
        #endif
    }

    /// Call with the lock held.
    package var isCurrentThread: Bool { thread == pthread_self() }

    /// Runs `work` on the current thread once the lock is released. Call with the lock held.
    package func afterUnlock(_ work: @escaping () -> Void) {
        assertLocked()
        deferred.append(work)
    }

    /// Keeps `value` until the lock is released, since its own release can run the app's code. Call with the lock held.
    package func releaseAfterUnlock(_ value: some Any) { afterUnlock { withExtendedLifetime(value) {} } }

    /// Runs `work` with the lock held, on the loop's thread, before it next waits. Call with the lock held.
    package func soon(_ work: @escaping () -> Void) {
        assertLocked()
        if let virtualTime { return virtualTime.schedule(at: virtualTime.now, work) }
        queued.append(work)
        wake()
    }

    /// Runs `work` without the lock, on the loop's thread, before it next waits. Call with the lock held.
    package func runUnlocked(_ work: @escaping () -> Void) {
        assertLocked()
        if isVirtual { return soon { self.afterUnlock(work) } }
        unlockedWork.append(work)
        wake()
    }

    /// Keeps the thread from falling asleep before then, if it is awake. Call with the lock held.
    package func stayAwake(until time: Instant) {
        assertLocked()
        awakeUntil = time
    }

    /// Returns once the thread has left its current `poll`, which keeps closed sockets (and their ports) alive.
    package func nextPoll() async {
        await withCheckedContinuation { (continuation: CheckedContinuation<Void, Never>) in
            withLock {
                guard wakePipe != nil else { return afterUnlock { continuation.resume() } }
                soon { self.afterUnlock { continuation.resume() } }
            }
        }
    }

    @usableFromInline
    package func acquire() {
        if lock.tryLock() { noteHolder() } else { acquireFairly() }
    }

    /// The loop comes this way after each `poll`, so a thread that waits gets the lock after the present pass.
    private func acquireFairly() {
        turnstile.withLock {
            if lock.tryLock() { return }
            let end: Instant = SystemClock.now + Self.longestSpin
            while SystemClock.now < end { if lock.tryLock() { return } }
            lock.lock()
        }
        noteHolder()
    }

    private func noteHolder() {
        #if DEBUG
        lockHolder = pthread_self()
        #endif
    }

    @usableFromInline
    package func release() {
        #if DEBUG
        lockHolder = nil
        #endif
        if deferred.isEmpty, !needsWake { return lock.unlock() }
        var work: [() -> Void] = []
        swap(&work, &deferred)
        let wakeDescriptor: CInt? = needsWake ? wakePipe?.write : nil
        needsWake = false
        lock.unlock()
        if let wakeDescriptor {
            var byte: UInt8 = 0
            _ = try? nonBlockingCall("write") { write(wakeDescriptor, &byte, 1) }
        }
        for item in work { item() }
    }

    func add(_ watch: DescriptorWatch) {
        assertLocked()
        watches.append(watch)
        noteWatchChange()
    }

    func noteWatchChange() {
        watchesChanged = true
        wake()
    }

    func arm(_ timer: LoopTimer, at deadline: Instant, isNew: Bool) {
        if isNew { timers[ObjectIdentifier(timer)] = timer }
        if let virtualTime {
            return virtualTime.schedule(at: deadline) { [weak timer] in timer?.fire(ifDueAt: deadline) }
        }
        if let earliestTimer, earliestTimer <= deadline { return }
        earliestTimer = deadline
        wake()
    }

    func disarm(_ timer: LoopTimer) {
        timers[ObjectIdentifier(timer)] = nil
        if timers.isEmpty { earliestTimer = nil }
    }

    private func wake() {
        assertLocked()
        if isPolling { (isPolling, needsWake) = (false, true) }
    }

    private func run(wakeDescriptor: CInt) {
        var polled: [DescriptorWatch] = []
        var entries: [pollfd] = []
        var scratch: (UInt64, UInt64) = (0, 0)
        var readyCount: CInt = 0
        var (awakeUntil, due): (Instant, Instant?) = (.zero, nil)
        withLock { thread = pthread_self() }
        while true {
            // The pool ends without the lock, since it can release the app's objects.
            withAutoreleasePool {
                acquireFairly()
                isPolling = false
                if readyCount > 0 {
                    for index in polled.indices where entries[index].revents != 0 {
                        polled[index].handler?(Readiness(pollEvents: entries[index].revents))
                    }
                }
                fireTimers()
                runUnlockedWork()
                runQueued()
                if watchesChanged {
                    watchesChanged = false
                    watches.removeAll { $0.handler == nil }
                    polled = watches
                    entries = polled.map(\.entry) + [pollfd(fd: wakeDescriptor, events: Int16(POLLIN), revents: 0)]
                }
                (awakeUntil, due) = (self.awakeUntil, queued.isEmpty && unlockedWork.isEmpty ? earliestTimer : .zero)
                isPolling = true
                release()
            }
            readyCount = Self.wait(for: &entries, awakeUntil: awakeUntil, due: due)
            if readyCount > 0, entries[polled.count].revents != 0 { _ = read(wakeDescriptor, &scratch, 16) }
        }
    }

    private static func wait(for entries: inout [pollfd], awakeUntil: Instant, due: Instant?) -> CInt {
        var now: Instant = SystemClock.now
        while now < min(awakeUntil, due ?? awakeUntil) {
            // The task that has the answer to give may be waiting for this core.
            sched_yield()
            let readyCount: CInt = poll(&entries, nfds_t(entries.count), 0)
            if readyCount != 0 { return readyCount }
            now = SystemClock.now
        }
        let timeout: CInt = due.map { CInt(clamping: max(0, ($0 - now).nanoseconds + 999_999) / 1_000_000) } ?? -1
        return poll(&entries, nfds_t(entries.count), timeout)
    }

    private func runUnlockedWork() {
        if !deferred.isEmpty {
            // Resuming a task that prefers this thread adds to the work.
            release()
            acquire()
        }
        guard !unlockedWork.isEmpty else { return }
        deferred += unlockedWork
        unlockedWork.removeAll(keepingCapacity: true)
        release()
        acquire()
    }

    private func runQueued() {
        guard !queued.isEmpty else { return }
        var work: [() -> Void] = []
        swap(&work, &queued)
        for item in work { item() }
    }

    private func fireTimers() {
        let now: Instant = SystemClock.now
        guard let due = earliestTimer, due <= now else { return }
        for timer in Array(timers.values) { timer.fire(ifDueAt: now) }
        earliestTimer = timers.values.compactMap(\.deadline).min()
    }
}
