import MDNS

/// Runs the client's machine on sockets and the clock. Use it only with the loop's lock held.
final class AckLinkClientDriver: @unchecked Sendable {
    /// Keeps the last address's first greeting within the first greeting interval.
    private static let maximumAddresses: Int = 8

    let loop: EventLoop = .connections
    let events: EventQueue<AckLinkClient.Event> = EventQueue(on: .connections)
    private(set) var machine: AckLinkClientMachine
    private var endpoints: [Endpoint] = []
    private var paths: [Int: AckLinkPath] = [:]
    private var timer: LoopTimer?
    /// Suspended calls of `send`, in the order in which they were made.
    private var senders: [(datagram: [UInt8], waiter: Waiter<Void>)] = []
    /// Suspended calls of `waitUntilConnected` and `flush`.
    private var observers: [(needsOutcomes: Bool, waiter: Waiter<Void>)] = []

    init(machine: AckLinkClientMachine) throws(AckLinkError) {
        self.machine = machine
        try loop.startForAckLink()
        loop.withLock {
            timer = LoopTimer(on: loop) { [self] in update { $0.handleTimeout(now: SystemClock.now) } }
            advance()
        }
    }

    func update(_ change: (inout AckLinkClientMachine) -> Void) {
        change(&machine)
        advance()
    }

    func dial(_ addresses: [Endpoint]) {
        endpoints = Array(addresses.prefix(Self.maximumAddresses))
        update { $0.dial(endpoints, now: SystemClock.now) }
    }

    func send(_ text: String, resuming waiter: Waiter<Void>) throws(AckLinkError) {
        senders.append((try machine.datagram(for: text), waiter))
        waiter.onCancel = { [self] in
            senders.removeAll { !$0.waiter.isWaiting }
            advance()
        }
        advance()
    }

    func observe(needsOutcomes: Bool, resuming waiter: Waiter<Void>) {
        observers.append((needsOutcomes, waiter))
        waiter.onCancel = { [self] in observers.removeAll { !$0.waiter.isWaiting } }
        advance()
    }

    /// Every way in ends here.
    private func advance() {
        loop.assertLocked()
        let now: Instant = SystemClock.now
        while machine.state == .connected, !senders.isEmpty, machine.nextSendTime ?? now <= now {
            let (datagram, waiter): ([UInt8], Waiter<Void>) = senders.removeFirst()
            machine.send(datagram, now: now)
            waiter.resume(returning: ())
        }
        while case let outputs = machine.takeOutputs(), !outputs.isEmpty {
            for output in outputs { perform(output) }
        }
        if let error = machine.state.errorForCallers { return finish(error) }
        timer?.deadline = .earliest(machine.nextDeadline, senders.isEmpty ? nil : machine.nextSendTime)
        guard machine.state == .connected else { return }
        let isSettled: Bool = senders.isEmpty && machine.isSettled(now: now)
        for observer in observers where isSettled || !observer.needsOutcomes { observer.waiter.resume(returning: ()) }
        observers.removeAll { !$0.waiter.isWaiting }
    }

    private func perform(_ output: AckLinkClientMachine.Output) {
        switch output {
        case .send(let datagram, let index):
            do {
                try path(index).send(datagram)
            } catch {
                handle(error, on: index)
            }
        case .keep(let index, let server):
            for other in paths.keys where other != index { paths.removeValue(forKey: other)?.close() }
            paths[index]?.keep(server: server)
        case .event(.state(let state)): events.append(.state(state))
        case .event(let event):
            // An app that only sends need not read events, so the queue makes room for itself.
            if events.isFullForAckLink { events.removeAll { if case .strength = $0 { true } else { false } } }
            if !events.isFullForAckLink { events.append(event) }
        }
    }

    private func path(_ index: Int) throws(SystemError) -> AckLinkPath {
        if let path = paths[index] { return path }
        let path = try AckLinkPath(to: endpoints[index], on: loop) { [self] event in
            switch event {
            case .received(let bytes, let source):
                update { $0.handle(bytes, from: source, on: index, now: SystemClock.now) }
            case .reopened:
                update { $0.handleNewSocket(now: SystemClock.now) }
            case .failed(let error):
                handle(error, on: index)
                advance()
            }
        }
        paths[index] = path
        return path
    }

    private func finish(_ error: AckLinkError) {
        for path in paths.values { path.close() }
        for waiter in senders.map(\.waiter) + observers.map(\.waiter) { waiter.resume(throwing: error) }
        timer?.deadline = nil
        (paths, senders, observers, timer) = ([:], [], [], nil)
        events.finish()
    }

    private func handle(_ error: SystemError, on index: Int) {
        // After a datagram has gone out, the same error means that the host does not answer.
        if error.isDenial, paths[index]?.hasSent != true {
            return machine.handleDenial(error.reason, on: index, now: SystemClock.now)
        }
        paths[index]?.noteError()
        let fault: AckLinkHandshake.Fault = error.isConnectionRefused ? .portClosed : .unreachable(reason: error.reason)
        machine.handle(fault, on: index, now: SystemClock.now)
    }
}

extension EventQueue {
    /// With messages of at most 1 kB, this bounds a queue at about a megabyte.
    var isFullForAckLink: Bool { count >= 1024 }
}

extension EventLoop {
    func startForAckLink() throws(AckLinkError) {
        do {
            try withLock { () throws(SystemError) in try start() }
        } catch {
            throw AckLinkError(.network, "cannot start the network thread: \(error)")
        }
    }
}
