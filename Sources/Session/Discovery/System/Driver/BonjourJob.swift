/// Runs one set of rules on connections to the daemon, and on the clock.
///
/// Its state belongs to the thread of `EventLoop.bonjour`, which works without the loop's lock. So a call that blocks
/// holds up no other thread, and app code runs under no lock.
final class BonjourJob<Rules: BonjourRules>: @unchecked Sendable {
    /// A daemon that hangs must not hang the app's shutdown. The job still ends once the call in progress returns.
    private static var stoppingTime: Duration { .seconds(1) }

    private let loop: EventLoop = .bonjour
    private let library: DNSSDLibrary
    private let log: LogHandler?
    private let notify: @Sendable (BonjourNotice) -> Void
    private var rules: Rules
    private var connections: [BonjourRequest: (connection: BonjourConnection, watch: DescriptorWatch)] = [:]
    private var timer: LoopTimer?
    private var isStopped: Bool = false

    init(
        _ rules: Rules, library: DNSSDLibrary, log: LogHandler?, notify: @escaping @Sendable (BonjourNotice) -> Void
    ) throws(SessionError) {
        self.rules = rules
        self.library = library
        self.log = log
        self.notify = notify
        do {
            try loop.withLock { () throws(SystemError) in try loop.start() }
        } catch {
            throw SessionError(.network, "cannot start the thread for the system's Bonjour: \(error)")
        }
        update { _ in }
    }

    /// Changes the rules soon. Any thread may call it.
    func update(_ change: @escaping @Sendable (inout Rules) -> Void) {
        loop.withLock { schedule { change(&self.rules) } }
    }

    /// Closes every connection, and waits for that unless the task is cancelled.
    func stop() async {
        loop.withLock { loop.runUnlocked(shutDown) }
        await withTaskGroup(of: Void.self) { [loop] group in
            group.addTask {
                try? await loop.wait { (waiter: Waiter<Void>) in
                    loop.runUnlocked { loop.withLock { waiter.resume(returning: ()) } }
                }
            }
            group.addTask { try? await Task.sleep(for: Self.stoppingTime) }
            await group.next()
            group.cancelAll()
        }
    }

    /// Call with the loop's lock held.
    private func schedule(_ work: @escaping () -> Void = {}) {
        loop.runUnlocked { [self] in
            assert(loop.withLock { loop.isCurrentThread })
            guard !isStopped else { return }
            work()
            advance()
        }
    }

    private func advance() {
        var needsAnotherRound: Bool = false
        for output in rules.advance(now: SystemClock.now) { perform(output, failed: &needsAnotherRound) }
        let wanted: [BonjourRequest] = rules.requests
        for request in Set(connections.keys).subtracting(wanted) { close(request) }
        // One in each round, so that a stop can come between calls that block.
        if !needsAnotherRound, let request = wanted.first(where: { connections[$0] == nil }) {
            open(request)
            needsAnotherRound = true
        }
        loop.withLock {
            timer = timer ?? LoopTimer(on: loop) { [self] in schedule() }
            timer?.deadline = rules.nextDeadline
            if needsAnotherRound { schedule() }
        }
    }

    private func perform(_ output: BonjourOutput, failed: inout Bool) {
        switch output {
        case .notice(let notice): notify(notice)
        case .log(let entry): log?(entry)
        case .reconfirm(let instance, let type, let interface):
            BonjourConnection.reconfirm(instance, type: type, interface: interface, library: library)
        case .replaceTXT(let request, let txt):
            do {
                try connections[request]?.connection.replaceTXT(with: txt)
            } catch {
                handle(.failed(error), to: request)
                failed = true
            }
        }
    }

    private func open(_ request: BonjourRequest) {
        do {
            let connection = try BonjourConnection(request, library: library)
            let descriptor: CInt = connection.descriptor
            let watch: DescriptorWatch = loop.withLock {
                DescriptorWatch(descriptor, for: .readable, on: loop) { [self] _ in
                    schedule { self.receive(from: connection, for: request) }
                }
            }
            connections[request] = (connection, watch)
            handle(.started, to: request)
        } catch {
            handle(.failed(error), to: request)
        }
    }

    private func receive(from connection: BonjourConnection, for request: BonjourRequest) {
        // Earlier work of the same pass may have closed the connection, and so may one of these replies.
        var isOpen: Bool { connections[request]?.connection === connection }
        guard isOpen else { return }
        for reply in connection.receive() where isOpen { handle(reply, to: request) }
    }

    private func handle(_ reply: BonjourReply, to request: BonjourRequest) {
        if case .failed = reply { close(request) }
        rules.handle(reply, to: request, now: SystemClock.now)
    }

    private func close(_ request: BonjourRequest) {
        guard let (connection, watch) = connections.removeValue(forKey: request) else { return }
        loop.withLock { watch.cancel() }
        connection.close()
    }

    private func shutDown() {
        assert(loop.withLock { loop.isCurrentThread })
        isStopped = true
        for request in connections.keys { close(request) }
        loop.withLock { timer.take()?.deadline = nil }
    }
}
