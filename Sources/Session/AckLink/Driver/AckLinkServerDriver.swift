import MDNS

/// Runs the server's machine on sockets and the clock. Use it only with the loop's lock held.
final class AckLinkServerDriver: @unchecked Sendable {
    let loop: EventLoop = .connections
    let events: EventQueue<AckLinkServer.Event> = EventQueue(on: .connections)
    private(set) var machine: AckLinkServerMachine
    private let sockets: AckLinkServerSockets
    private var timer: LoopTimer?

    var port: UInt16 { sockets.port }

    init(configuration: AckLinkServer.Configuration) throws(AckLinkError) {
        machine = try AckLinkServerMachine(configuration: configuration)
        try loop.startForAckLink()
        sockets = try AckLinkServerSockets(configuration, on: loop)
        loop.withLock {
            sockets.start(handler: receive)
            timer = LoopTimer(on: loop) { [self] in update { $0.handleTimeout(now: SystemClock.now) } }
            events.onTakenByAll = { [self] _ in applyBackPressure() }
        }
    }

    func update<Failure: Error>(_ change: (inout AckLinkServerMachine) throws(Failure) -> Void) throws(Failure) {
        loop.assertLocked()
        try change(&machine)
        for output in machine.takeOutputs() {
            switch output {
            case .send(let datagram, let route): sockets.send(datagram, on: route)
            case .event(let event): events.append(event)
            }
        }
        timer?.deadline = machine.nextDeadline
        applyBackPressure()
    }

    func close() {
        update { $0.close() }
        sockets.close()
        (timer, events.onTakenByAll) = (nil, nil)
        events.finish()
    }

    /// While the app is behind, datagrams stay unread and so unacknowledged: what was acknowledged is never dropped.
    private func applyBackPressure() {
        loop.assertLocked()
        sockets.isReading = !events.isFullForAckLink
    }

    private func receive(_ bytes: [UInt8], on route: AckLinkServerMachine.Route) {
        update { $0.handle(bytes, on: route, now: SystemClock.now) }
    }
}
