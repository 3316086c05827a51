/// Keeps one publication or search in step with the app's last wish, and never calls discovery with a lock held.
///
/// State the wish with the loop's lock held, then call `catchUp` without it. Whichever thread finds the slot free does
/// the work, so a call from inside discovery, or from another thread meanwhile, only leaves its wish behind.
final class DiscoverySlot<Handle: Sendable>: @unchecked Sendable {
    /// One run, from a start to a stop.
    final class Run: Sendable {
        fileprivate let begin: @Sendable (Run) throws -> Handle
        /// It is called with the lock held, and `isHeard` says whether a caller gets the error too.
        fileprivate let fail: @Sendable (SessionError, _ isHeard: Bool) -> Void

        init(
            begin: @escaping @Sendable (Run) throws -> Handle,
            fail: @escaping @Sendable (SessionError, _ isHeard: Bool) -> Void
        ) {
            self.begin = begin
            self.fail = fail
        }
    }

    private enum Step {
        case begin(Run)
        case change(Handle, (Handle) throws -> Void)
        case stop(Handle)
    }

    private let loop: EventLoop
    private let stop: @Sendable (Handle) async -> Void
    private let onFailedChange: (SessionError) -> Void
    private var wanted: Run?
    private var current: (run: Run, handle: Handle)?
    private var pendingChange: ((Handle) throws -> Void)?
    /// Counts the starts, stops and changes.
    private(set) var latestWish: UInt64 = 0
    private var isWorking: Bool = false
    private var waiters: [CheckedContinuation<Void, Never>] = []

    /// `onFailedChange` gets, with the lock held, an error that no caller is there to get.
    init(
        on loop: EventLoop, stop: @escaping @Sendable (Handle) async -> Void,
        onFailedChange: @escaping (SessionError) -> Void = { _ in }
    ) {
        self.loop = loop
        self.stop = stop
        self.onFailedChange = onFailedChange
    }

    // MARK: With the lock

    var isWanted: Bool {
        loop.assertLocked()
        return wanted != nil
    }

    /// Tells a report of the present run from a late one.
    func isCurrent(_ run: Run) -> Bool {
        loop.assertLocked()
        return wanted === run
    }

    func want(_ run: Run?) {
        loop.assertLocked()
        latestWish += 1
        wanted = run
        pendingChange = nil
    }

    /// Only the newest change that waits is made.
    func change(_ change: @escaping (Handle) throws -> Void) {
        loop.assertLocked()
        latestWish += 1
        if isWanted { pendingChange = change }
    }

    // MARK: Without the lock

    /// Throws if the caller's own wish fails now. One that has to wait for a stop reports its failure later.
    func catchUp(with wish: UInt64) throws(SessionError) {
        if let failure = work(for: wish) { throw failure }
    }

    func catchUpUnheard() { _ = work(for: nil) }

    /// Returns once discovery has been told of every wish so far, and has finished stopping.
    func waitUntilCaughtUp() async {
        await withCheckedContinuation { continuation in
            loop.withLock { waiters.append(continuation) }
            catchUpUnheard()
        }
    }

    private func work(for wish: UInt64?) -> SessionError? {
        var ownFailure: SessionError?
        while case (let step?, let isHeard) = loop.withLock({ (takeStep(), wish == latestWish) }) {
            switch step {
            case .begin(let run):
                if let failure = begin(run, isHeard: isHeard), isHeard { ownFailure = failure }
            case .change(let handle, let change):
                var failure: SessionError?
                do { try change(handle) } catch { failure = SessionError(discovery: error) }
                if isHeard { ownFailure = failure }
                loop.withLock {
                    isWorking = false
                    if let failure, !isHeard { onFailedChange(failure) }
                }
            case .stop(let handle):
                Task {
                    await stop(handle)
                    loop.withLock { isWorking = false }
                    catchUpUnheard()
                }
                return ownFailure
            }
        }
        return ownFailure
    }

    private func begin(_ run: Run, isHeard: Bool) -> SessionError? {
        let result = Result { try run.begin(run) }.mapError(SessionError.init(discovery:))
        return loop.withLock {
            isWorking = false
            switch result {
            case .success(let handle):
                current = (run, handle)
                return nil
            case .failure(let error):
                guard isCurrent(run) else { return error }
                want(nil)
                run.fail(error, isHeard)
                return error
            }
        }
    }

    private func takeStep() -> Step? {
        guard !isWorking else { return nil }
        let step: Step?
        if let (run, handle) = current, run !== wanted {
            current = nil
            step = .stop(handle)
        } else if let handle = current?.handle {
            step = pendingChange.take().map { .change(handle, $0) }
        } else {
            pendingChange = nil
            step = wanted.map(Step.begin)
        }
        isWorking = step != nil
        if step == nil {
            for waiter in waiters { loop.afterUnlock { waiter.resume() } }
            waiters = []
        }
        return step
    }
}
