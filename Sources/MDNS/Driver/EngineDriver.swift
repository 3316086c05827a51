/// Runs one `MDNSCore` on real sockets and the real clock. Its state is confined to the loop's lock, which `readClock` checks on each way in.
final class EngineDriver: @unchecked Sendable {
    let loop: EventLoop = .discovery
    var core: MDNSCore
    private let transport: any Transport
    private let log: LogHandler?
    private var timer: LoopTimer?
    private var registrations: [ClaimID: ServiceRegistration] = [:]
    private var hosts: [ClaimID: HostRegistration] = [:]
    private var subscribers: [SubscriptionID: any Subscriber] = [:]
    private var isClosing: Bool = false
    private var needsStep: Bool = false
    private var closers: [() -> Void] = []

    init(configuration: MDNSEngine.Configuration, transport: any Transport) throws(MDNSError) {
        try configuration.validate()
        let context: Context = Context(now: SystemClock.now, random: SeededGenerator(), isPortShared: true)
        core = try MDNSCore(configuration: configuration, systemName: MachineName.current, context: context)
        self.transport = transport
        log = configuration.log
        try loop.withLock { () throws(MDNSError) in
            try transport.open(for: self)
            core.context.isPortShared = transport.isPortShared
            timer = LoopTimer(on: loop) { self.step() }
            step()
        }
    }

    /// Takes the lock, runs a command at the present time, and sends what comes of it.
    func perform<Value>(_ command: () throws(MDNSError) -> Value) throws(MDNSError) -> Value {
        try loop.withLock { () throws(MDNSError) in try performLocked(command) }
    }

    func performLocked<Value>(_ command: () throws(MDNSError) -> Value) throws(MDNSError) -> Value {
        loop.assertLocked()
        guard !isClosing else { throw .engineClosed }
        readClock()
        defer { step() }
        return try command()
    }

    func register(_ services: [ServiceDescription]) throws(MDNSError) -> [ServiceRegistration] {
        loop.assertLocked()
        return try core.register(services).map { claim in
            let registration: ServiceRegistration = ServiceRegistration(driver: self, claim: claim)
            registrations[claim] = registration
            return registration
        }
    }

    func hold(_ host: HostDescription) throws(MDNSError) -> HostRegistration {
        loop.assertLocked()
        let claim: ClaimID = try core.hold(host)
        let registration = HostRegistration(driver: self, claim: claim)
        hosts[claim] = registration
        return registration
    }

    /// Takes the lock. A claim that services keep alive can have a later registration.
    func release(_ registration: HostRegistration, claim: ClaimID) {
        try? perform {
            guard hosts[claim] === registration else { return }
            hosts.removeValue(forKey: claim)?.finish()
            core.release(host: claim)
        }
    }

    @discardableResult
    func subscribe<Receiver: Subscriber>(_ request: Discovery.Request, _ make: (SubscriptionID) -> Receiver) -> Receiver
    {
        loop.assertLocked()
        let id: SubscriptionID = core.subscribe(request)
        let receiver: Receiver = make(id)
        subscribers[id] = receiver
        return receiver
    }

    func browse(_ request: Discovery.Request, includingUnresolved: Bool = false) -> ServiceBrowser {
        subscribe(request) { id in
            if includingUnresolved { core.discovery.showUnresolved(to: id) }
            return ServiceBrowser(driver: self, subscription: id, includesUnresolved: includingUnresolved)
        }
    }

    func query(_ question: Question) -> RecordQuery {
        subscribe(.records(question)) { RecordQuery(driver: self, subscription: $0) }
    }

    /// Takes the lock. The goodbye is left to the loop's thread, so that those of a run of calls share packets.
    func unregister(_ claim: ClaimID) {
        loop.withLock {
            guard let registration = registrations.removeValue(forKey: claim) else { return }
            readClock()
            core.unregister(claim)
            registration.finish()
            let soon: Instant = core.context.now + Timing.goodbyeGathering
            timer?.deadline = Instant.earliest(timer?.deadline, soon)
        }
    }

    /// Takes the lock.
    func unsubscribe(_ id: SubscriptionID) {
        try? perform {
            core.unsubscribe(id)
            subscribers.removeValue(forKey: id)?.finish()
        }
    }

    func close() async {
        await withCheckedContinuation { (continuation: CheckedContinuation<Void, Never>) in
            loop.withLock {
                guard timer != nil else { return loop.afterUnlock { continuation.resume() } }
                closers.append { continuation.resume() }
                if !isClosing { beginClosing() }
            }
        }
        await loop.nextPoll()
    }

    private func beginClosing() {
        isClosing = true
        readClock()
        core.shutDown()
        for registration in registrations.values { registration.finish(with: .engineClosed) }
        for subscriber in subscribers.values { subscriber.finish() }
        for host in hosts.values { host.finish() }
        (registrations, hosts, subscribers) = ([:], [:], [:])
        step()
    }

    private func readClock() {
        loop.assertLocked()
        core.advance(to: SystemClock.now, awake: SystemClock.awake)
    }

    private func step() {
        guard let timer else { return }
        readClock()
        core.poll()
        sendDatagrams()
        core.reviewSends()
        for event in core.takeEvents() { deliver(event) }
        timer.deadline = core.nextDeadline
        guard isClosing, !core.responder.hasGoodbyes else { return }
        self.timer.take()?.deadline = nil
        transport.close()
        for closer in closers { loop.afterUnlock(closer) }
        closers = []
    }

    private func sendDatagrams() {
        for datagram in core.takeDatagrams() { core.note(transport.sendOrReport(datagram), of: datagram) }
    }

    private func deliver(_ event: CoreEvent) {
        switch event {
        case .registration(let claim, let event):
            registrations[claim]?.receive(event)
            if case .failed = event { registrations[claim] = nil }
        case .conflict(let claim, let conflict):
            registrations[claim]?.note(conflict)
        case .host(let claim, let event):
            hosts[claim]?.receive(event)
            if case .failed = event { hosts.removeValue(forKey: claim)?.finish() }
        case .service(let id, _), .record(let id, _), .addresses(let id, _), .lookupFailed(let id, _):
            subscribers[id]?.receive(event)
        case .denial:
            for subscriber in subscribers.values { subscriber.receive(event) }
        case .log(let entry):
            if let log { loop.afterUnlock { log(entry) } }
        }
    }
}

extension EngineDriver: MulticastReceiver {
    func linksChanged(to links: [Link], interrupted: Set<LinkID>) {
        readClock()
        if transport.isPortShared { core.context.isPortShared = true }
        core.setLinks(links, interrupted: interrupted)
        step()
    }

    func received(_ bytes: UnsafeRawBufferPointer, _ envelope: Envelope) {
        guard !isClosing else { return }
        readClock()
        core.receive(bytes, envelope)
        sendDatagrams()
        // A legacy query is answered on the spot and leaves nothing to do. Waking from sleep shows as an event.
        needsStep = needsStep || !envelope.isLegacy || !core.context.events.isEmpty
    }

    func finishedReceiving() {
        loop.assertLocked()
        if needsStep { step() }
        needsStep = false
    }
}

extension MDNSError {
    static var engineClosed: MDNSError { MDNSError(.closed, "the engine has been closed") }
}
