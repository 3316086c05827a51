/// The app's side of one local peer's calls and topics: handlers, their tasks, and the tasks that wait. It belongs to the
/// loop's lock.
final class ExchangeAudience {
    private enum Run: Equatable {
        case starting
        case cancelledWhileStarting
        case running(Task<Void, Never>)
    }

    private let loop: EventLoop
    private var handlers: [SessionID: [String: PeerSession.Handler]] = [:]
    private var runs: [RunID: Run] = [:]
    private var unstarted: [(id: RunID, work: @Sendable (_ isCancelled: Bool) async -> Void)] = []
    private var callers: [CallID: Waiter<Body>] = [:]
    /// A subscription is in here from `updatesWaiting` until its loop has found nothing more.
    private var ready: Set<SubscriptionID> = []
    private var readers: [SubscriptionID: [Waiter<Void>]] = [:]

    init(on loop: EventLoop) { self.loop = loop }

    func setHandler(_ handler: @escaping PeerSession.Handler, named name: String, in session: SessionID) {
        release(handlers[session, default: [:]].updateValue(handler, forKey: name))
    }

    func dropHandlers(of session: SessionID) { release(handlers.removeValue(forKey: session)) }

    func startRun(
        _ id: RunID, of request: CallRequest, from caller: PeerID, in session: SessionID, for driver: SessionDriver
    ) {
        let handler = handlers[session]?[request.name]
        let work: @Sendable (Bool) async -> Void = { [body = request.body] isCancelled in
            let reply = isCancelled ? CallReply(.late) : await handler?(body, caller) ?? CallReply(.noHandler)
            driver.loop.withLock {
                driver.exchanges.runs[id] = nil
                driver.handle(.finish(id, reply), in: session)
            }
        }
        if unstarted.isEmpty { loop.afterUnlock(startTasks) }
        unstarted.append((id, work))
        runs[id] = .starting
    }

    func cancelRun(_ id: RunID) {
        switch runs[id] {
        case .starting: runs[id] = .cancelledWhileStarting
        case .running(let task): loop.afterUnlock { task.cancel() }
        case .cancelledWhileStarting, nil: break
        }
    }

    func add(_ caller: Waiter<Body>, for call: CallID) { callers[call] = caller }

    func answer(_ call: CallID, with result: Result<Body, CallError>) {
        callers.removeValue(forKey: call)?.resume(with: result.mapError { $0 })
    }

    func add(_ reader: Waiter<Void>, of subscription: SubscriptionID) {
        if ready.contains(subscription) {
            reader.resume(returning: ())
        } else {
            readers[subscription, default: []].enlist(reader)
        }
    }

    func noteUpdatesWaiting(for subscription: SubscriptionID) {
        ready.insert(subscription)
        for reader in readers.removeValue(forKey: subscription) ?? [] { reader.resume(returning: ()) }
    }

    func noteNothingWaiting(for subscription: SubscriptionID) {
        ready.remove(subscription)
    }

    /// Call without the lock: a task that starts while the loop is still reading would only wait for it.
    private func startTasks() {
        let batch = loop.withLock {
            exchange(&unstarted, with: []).map { (id: $0.id, work: $0.work, isCancelled: runs[$0.id] != .starting) }
        }
        let tasks: [Task<Void, Never>] = batch.map { run in Task.detached { await run.work(run.isCancelled) } }
        loop.withLock {
            for (run, task) in zip(batch, tasks) where runs[run.id] != nil {
                if runs.updateValue(.running(task), forKey: run.id) == .cancelledWhileStarting { cancelRun(run.id) }
            }
        }
    }

    /// Closures are the app's, and so is whatever their release sets off.
    private func release(_ value: some Any) { loop.afterUnlock { withExtendedLifetime(value) {} } }
}
