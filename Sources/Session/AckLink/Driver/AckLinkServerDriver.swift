import MDNS

/// Runs the server's machine on sockets and the clock. Use it only with the loop's lock held.
final class AckLinkServerDriver: @unchecked Sendable {
    let loop: EventLoop = .connections
    let events: EventQueue<AckLinkServer.Event> = EventQueue()
    let port: UInt16
    private(set) var machine: AckLinkServerMachine
    private var sockets: [AckLinkSocket] = []
    private var timer: LoopTimer?

    init(configuration: AckLinkServer.Configuration) throws(AckLinkError) {
        machine = try AckLinkServerMachine(configuration: configuration)
        try loop.startForAckLink()
        let bound: [Socket] = try Self.bind(port: configuration.port, families: configuration.discovery.families)
        port = bound.first?.localEndpoint?.port ?? configuration.port
        loop.withLock {
            sockets = bound.map { AckLinkSocket($0, on: loop, handler: receive) }
            timer = LoopTimer(on: loop) { [self] in update { $0.handleTimeout(now: SystemClock.now) } }
            events.onTake = { [self] _ in applyBackPressure() }
        }
    }

    func update<Failure: Error>(_ change: (inout AckLinkServerMachine) throws(Failure) -> Void) throws(Failure) {
        try change(&machine)
        for output in machine.takeOutputs() {
            switch output {
            case .send(let datagram, let route): send(datagram, on: route)
            case .event(let event): events.append(event)
            }
        }
        timer?.deadline = machine.nextDeadline
        applyBackPressure()
    }

    func close() {
        update { $0.close() }
        for socket in sockets { socket.close() }
        (sockets, timer, events.onTake) = ([], nil, nil)
        events.finish()
    }

    /// While the app is behind, datagrams stay unread and so unacknowledged: what was acknowledged is never dropped.
    private func applyBackPressure() {
        for socket in sockets { socket.isReading = !events.isFullForAckLink }
    }

    private func receive(_ reception: AckLinkSocket.Reception) {
        guard case .success(let (bytes, info)) = reception, let local = info.destination, !local.isMulticast else {
            return
        }
        let dialled: ScopedAddress = ScopedAddress(local, interfaceIndex: info.interfaceIndex)
        update { $0.handle(bytes, on: .init(remote: info.source, local: dialled), now: SystemClock.now) }
    }

    /// A reply that cannot be sent is lost like any other, and concerns no other client.
    private func send(_ datagram: [UInt8], on route: AckLinkServerMachine.Route) {
        let socket: Socket? = sockets.first { $0.socket.family == route.remote.family }?.socket
        datagram.withUnsafeBytes {
            _ = try? socket?.sendDatagram(
                $0, to: route.remote, from: route.local.address, interfaceIndex: route.local.interfaceIndex)
        }
    }

    private static func bind(port: UInt16, families: Set<InternetAddress.Family>) throws(AckLinkError) -> [Socket] {
        // The port that the system picks for IPv4 may be taken for IPv6.
        var retries: Int = port == 0 ? 16 : 0
        while true {
            do {
                return try bindOnce(port: port, families: InternetAddress.Family.allCases.filter(families.contains))
            } catch {
                guard error.isAddressInUse else {
                    throw AckLinkError(.network, "cannot open UDP port \(port): \(error.reason)")
                }
                guard retries > 0 else {
                    throw AckLinkError(.portInUse, "UDP port \(port) is in use; stop what holds it, or choose another")
                }
                retries -= 1
            }
        }
    }

    /// A family that the system lacks is left out, unless no other remains.
    private static func bindOnce(port: UInt16, families: [InternetAddress.Family]) throws(SystemError) -> [Socket] {
        var bound: [Socket] = []
        for family in families {
            do throws(SystemError) {
                let socket: Socket = try Socket(.datagram, family: family)
                try socket.orClose { () throws(SystemError) in
                    try socket.enablePacketInfo()
                    try socket.bind(to: Endpoint(.unspecified(family), port: bound.first?.localEndpoint?.port ?? port))
                }
                socket.requestReceiveBuffer(bytes: 1 << 20)
                bound.append(socket)
            } catch {
                if error.isFamilyUnsupported, !bound.isEmpty || family != families.last { continue }
                for socket in bound { socket.close() }
                throw error
            }
        }
        return bound
    }
}
