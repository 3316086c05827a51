import Session

/// One machine's sockets: the transport that a simulated peer runs on.
package final class SimulatedMachine: SessionTransport {
    private static let abandonment: SessionError = SessionError(.unreachable, "the test has killed this process")

    package private(set) var address: InternetAddress
    /// After setting it, have the wires resume.
    package var isOnline: Bool = true
    /// Its process has been killed, and the objects of that process, which live on, reach nobody.
    private(set) var isAbandoned: Bool = false
    /// Its process is stopped. The kernel still takes connections and bytes.
    package private(set) var isFrozen: Bool = false
    package private(set) var dialCount: Int = 0
    package private(set) var overtakingCount: Int = 0
    package private(set) var listeners: [UInt16: PortID] = [:]
    /// Its firewall lets no connection in.
    package var dropsSYNs: Bool = false
    package var refusesSYNs: Bool = false
    package weak var client: (any TransportClient)?
    package unowned let links: SimulatedLinks
    private var sockets: [ConnectionID: (wire: Wire, end: Wire.End)] = [:]
    private var dials: Set<ConnectionID> = []
    private var insistentDials: Set<ConnectionID> = []
    private var missedWhileFrozen: [() -> Void] = []
    private var lastPort: UInt16 = 40_000
    /// Counts the deaths of its process.
    private var life: Int = 0

    init(_ address: InternetAddress, links: SimulatedLinks) {
        self.address = address
        self.links = links
    }

    package var socketCount: Int { sockets.count + dials.count }

    // MARK: What can happen to it

    package func setOnline(_ isOnline: Bool) {
        self.isOnline = isOnline
        links.resumeWires()
    }

    package func move(to address: InternetAddress) {
        self.address = address
        schedule(at: links.now) { [self] in
            for id in sockets.keys.sorted() where sockets[id]?.end.isReachable == false { report(.routeLost(id)) }
        }
    }

    package func freeze(for span: TimeSpan) {
        guard !isFrozen else { return }
        isFrozen = true
        links.schedule(after: span) { [self] in
            isFrozen = false
            let missed = missedWhileFrozen
            missedWhileFrozen = []
            for work in missed { work() }
            links.resumeWires()
        }
    }

    /// The process dies, and the kernel closes its sockets.
    package func killProcess() {
        for id in sockets.keys.sorted() { close(id, lastBytes: []) }
        life += 1
        dials = []
        listeners = [:]
        missedWhileFrozen = []
    }

    /// Kills the process for good. It is told that its connections have ended, so that it lets go of its files and tasks.
    func abandonProcess() {
        let (connections, attempts) = (sockets.keys.sorted(), dials.sorted())
        killProcess()
        isAbandoned = true
        schedule(at: links.now) { [self] in
            for id in connections { report(.ended(id, cause: Self.abandonment.message)) }
            for id in attempts { report(.dialFailed(id, Self.abandonment)) }
        }
    }

    /// Goes on where the same machine's last process left off.
    func succeed(_ earlier: SimulatedMachine) { (isOnline, lastPort) = (earlier.isOnline, earlier.lastPort) }

    func tearDown() {
        sockets = [:]
        missedWhileFrozen = []
    }

    /// Runs work of the present process, as soon as that can run.
    package func schedule(at time: Instant, _ work: @escaping () -> Void) {
        links.schedule(at: time) { [self, life] in
            guard life == self.life else { return }
            if isFrozen { missedWhileFrozen.append(work) } else { work() }
        }
    }

    package func report(_ input: TransportInput) { client?.handle(input) }

    // MARK: Transport

    package func listen(_ port: PortID, number: UInt16, for client: any TransportClient) throws(SessionError) -> UInt16
    {
        let number = number == 0 ? nextPort() : number
        guard listeners[number] == nil else { throw SessionError(.portInUse, "TCP port \(number) is in use") }
        self.client = client
        listeners[number] = port
        return number
    }

    package func endpoints(ofPort number: UInt16) -> [Endpoint] { [Endpoint(address, port: number)] }
    package func stopListening(_ port: PortID) { listeners = listeners.filter { $0.value != port } }

    package func dial(_ id: ConnectionID, _ routes: [Route], until deadline: Instant, for client: any TransportClient) {
        self.client = client
        dials.insert(id)
        dialCount += 1
        if isAbandoned { return refuse(id, routes) }
        sendSYN(id, to: routes.map(\.endpoint))
        schedule(at: min(deadline, links.now + ProtocolLimits.dialTimeout)) { [self] in
            if dials.remove(id) != nil { report(.dialFailed(id, SessionError(.unreachable, "no answer"))) }
        }
    }

    package func insist(on id: ConnectionID) { insistentDials.insert(id) }
    package func batchSize(for id: ConnectionID, at pace: WritePace) -> Int {
        sockets[id].map { min(links.batchSize, $0.wire.capacity / 2) } ?? 0
    }
    package func noteMessageBesideBulk(on id: ConnectionID) { overtakingCount += 1 }
    package func measureProgress(_ id: ConnectionID) -> LinkProgress? { sockets[id]?.wire.progress }

    package func write(_ bytes: UnsafeRawBufferPointer, to id: ConnectionID) -> Int {
        sockets[id].map { $0.wire.write(bytes, from: $0.end) } ?? 0
    }

    package func finishWriting(_ id: ConnectionID) {
        if let (wire, end) = sockets[id] { wire.finish(from: end) }
    }

    package func close(_ id: ConnectionID, lastBytes: [UInt8]) {
        dials.remove(id)
        insistentDials.remove(id)
        guard let (wire, end) = sockets.removeValue(forKey: id) else { return }
        _ = lastBytes.withUnsafeBytes { wire.write($0, from: end) }
        wire.close(end)
    }

    package func openDatagrams(_ id: ConnectionID) -> UInt16? { sockets[id]?.end.endpoint.port }
    package func connectDatagrams(_ id: ConnectionID, port: UInt16) { sockets[id]?.end.hearsDatagrams = true }

    package func sendDatagram(_ bytes: [UInt8], on id: ConnectionID) {
        guard let (wire, end) = sockets[id] else { return }
        let target = wire.opposite(end)
        guard var arrival = links.arrival(ofDatagram: bytes.count, from: self, to: target.machine) else { return }
        // A burst stays in order, as on a real link.
        if let last = target.lastDatagram, last.departure == links.now { arrival = max(arrival, last.arrival) }
        target.lastDatagram = (links.now, arrival)
        links.schedule(at: arrival) {
            guard wire.hasPath, target.hearsDatagrams, !target.isClosed, !target.machine.isFrozen
            else { return }
            bytes.withUnsafeBytes { target.machine.report(.datagramReceived(target.id, $0)) }
        }
    }

    // MARK: Dialling

    /// A SYN that gets no answer is sent again after a second, as kernels do.
    private func sendSYN(_ id: ConnectionID, to endpoints: [Endpoint]) {
        let source = address
        let first = endpoints.first.flatMap { links.machine(at: $0.host.address) }
        schedule(at: links.now + links.randomDelay(links.quality(self, first ?? self)) * 2) { [self] in
            guard dials.contains(id) else { return }
            var silent: [Endpoint] = []
            for endpoint in endpoints {
                guard source == address, let target = links.machine(at: endpoint.host.address),
                    links.connects(self, target), !target.dropsSYNs, !links.happens(links.quality(self, target).loss)
                else {
                    silent.append(endpoint)
                    continue
                }
                if !target.refusesSYNs, !target.isAbandoned, let port = target.listeners[endpoint.port] {
                    return connect(id, to: target, at: endpoint, port: port)
                }
                report(.refused(id, Route(endpoint)))
                guard dials.contains(id) else { return }
            }
            guard silent.isEmpty else {
                return schedule(at: links.now + .milliseconds(insistentDials.contains(id) ? 250 : 1000)) { [self] in
                    if dials.contains(id) { sendSYN(id, to: silent) }
                }
            }
            dials.remove(id)
            report(.dialFailed(id, SessionError(.unreachable, "refused")))
        }
    }

    private func refuse(_ id: ConnectionID, _ routes: [Route]) {
        schedule(at: links.now + .milliseconds(1)) { [self] in
            for route in routes where dials.contains(id) { report(.refused(id, route)) }
            if dials.remove(id) != nil { report(.dialFailed(id, Self.abandonment)) }
        }
    }

    private func connect(_ id: ConnectionID, to target: SimulatedMachine, at endpoint: Endpoint, port: PortID) {
        guard let theirID = target.client?.makeConnectionID() else { return }
        let wire = Wire(
            from: Wire.End(self, id: id, endpoint: Endpoint(address, port: nextPort())),
            to: Wire.End(target, id: theirID, endpoint: endpoint), on: links)
        dials.remove(id)
        sockets[id] = (wire, wire.dialler)
        target.sockets[theirID] = (wire, wire.listener)
        links.insert(wire)
        target.schedule(at: links.now) {
            target.report(.accepted(theirID, on: port, target.route(to: wire.dialler.endpoint)))
        }
        report(.opened(id, route(to: endpoint)))
    }

    private func route(to endpoint: Endpoint) -> OpenRoute {
        OpenRoute(Route(endpoint), interfaceIndex: 1, localAddresses: [address])
    }

    private func nextPort() -> UInt16 {
        lastPort = lastPort == .max ? 40_000 : lastPort + 1
        return lastPort
    }
}
