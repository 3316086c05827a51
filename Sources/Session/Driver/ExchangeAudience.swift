/// The app's side of one local peer's calls and topics: handlers, their tasks, and the tasks that wait. It belongs to the
/// loop's lock.
final class ExchangeAudience {
    private let loop: EventLoop
    private var handlers: [SessionID: [String: PeerSession.Handler]] = [:]
    private let starter: TaskStarter
    private var runs: [RunID: TaskStarter.Job] = [:]
    private var callers: [CallID: Waiter<Body>] = [:]
    /// A subscription is in here from `updatesWaiting` until its loop has found nothing more.
    private var ready: Set<SubscriptionID> = []
    private var readers: [SubscriptionID: [Waiter<Void>]] = [:]

    init(on loop: EventLoop) {
        self.loop = loop
        starter = TaskStarter(on: loop)
    }

    func setHandler(_ handler: @escaping PeerSession.Handler, named name: String, in session: SessionID) {
        loop.releaseAfterUnlock(handlers[session, default: [:]].updateValue(handler, forKey: name))
    }

    func dropHandlers(of session: SessionID) { loop.releaseAfterUnlock(handlers.removeValue(forKey: session)) }

    func startRun(_ id: RunID, of call: ArrivedCall, in session: SessionID, for driver: SessionDriver) {
        let handler = handlers[session]?[call.name]
        runs[id] = starter.start {
            let reply = await handler?(call) ?? CallReply(.noHandler)
            driver.loop.withLock {
                driver.exchanges.runs[id] = nil
                driver.handle(.finish(id, reply), in: session)
            }
        }
    }

    func cancelRun(_ id: RunID) {
        if let job = runs[id] { starter.cancel(job) }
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
        var waiting: [Waiter<Void>]? = readers.removeValue(forKey: subscription)
        waiting?.resumeAll()
    }

    func noteNothingWaiting(for subscription: SubscriptionID) {
        ready.remove(subscription)
    }
}
