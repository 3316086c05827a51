@testable import Session

/// One machine's sockets: the transport that a simulated peer's core runs on.
final class SimulatedMachine: SessionTransport {
    private(set) var address: InternetAddress
    private(set) var isOnline = true
    /// Its process is stopped. The kernel still takes connections and bytes.
    private(set) var isFrozen = false
    private(set) var dialCount = 0
    private(set) var overtakingCount = 0
    private(set) var listeners: [UInt16: PortID] = [:]
    /// Its firewall lets no connection in.
    var dropsSYNs = false
    var refusesSYNs = false
    weak var client: (any TransportClient)?
    unowned let network: SimulatedNetwork
    private var sockets: [ConnectionID: (wire: Wire, end: Wire.End)] = [:]
    private var dials: Set<ConnectionID> = []
    private var insistentDials: Set<ConnectionID> = []
    private var missedWhileFrozen: [() -> Void] = []
    private var lastPort: UInt16 = 40_000
    /// Counts the deaths of its process.
    private var life = 0

    init(_ address: InternetAddress, network: SimulatedNetwork) {
        self.address = address
        self.network = network
    }

    var socketCount: Int { sockets.count + dials.count }

    // MARK: What can happen to it

    func setOnline(_ isOnline: Bool) {
        self.isOnline = isOnline
        for wire in network.wires { wire.resume() }
    }

    func move(to address: InternetAddress) {
        self.address = address
        schedule(at: network.now) { [self] in
            for id in sockets.keys.sorted() where sockets[id]?.end.isReachable == false { report(.routeLost(id)) }
        }
    }

    func freeze(for span: TimeSpan) {
        guard !isFrozen else { return }
        isFrozen = true
        network.schedule(after: span) { [self] in
            isFrozen = false
            let missed = missedWhileFrozen
            missedWhileFrozen = []
            for work in missed { work() }
            for wire in network.wires { wire.resume() }
        }
    }

    /// The process dies, and the kernel closes its sockets.
    func killProcess() {
        for id in sockets.keys.sorted() { close(id, lastBytes: []) }
        life += 1
        dials = []
        listeners = [:]
        missedWhileFrozen = []
    }

    func tearDown() {
        sockets = [:]
        missedWhileFrozen = []
    }

    /// Runs work of the present process, as soon as that can run.
    func schedule(at time: Instant, _ work: @escaping () -> Void) {
        network.schedule(at: time) { [self, life] in
            guard life == self.life else { return }
            if isFrozen { missedWhileFrozen.append(work) } else { work() }
        }
    }

    func report(_ input: TransportInput) { client?.handle(input) }

    // MARK: Transport

    func listen(_ port: PortID, number: UInt16, for client: any TransportClient) -> UInt16 {
        let number = number == 0 ? nextPort() : number
        listeners[number] = port
        return number
    }

    func endpoints(ofPort number: UInt16) -> [Endpoint] { [Endpoint(address, port: number)] }
    func stopListening(_ port: PortID) { listeners = listeners.filter { $0.value != port } }

    func dial(_ id: ConnectionID, _ routes: [Route], until deadline: Instant, for client: any TransportClient) {
        dials.insert(id)
        dialCount += 1
        sendSYN(id, to: routes.map(\.endpoint))
        schedule(at: min(deadline, network.now + ProtocolLimits.dialTimeout)) { [self] in
            if dials.remove(id) != nil { report(.dialFailed(id, SessionError(.unreachable, "no answer"))) }
        }
    }

    func insist(on id: ConnectionID) { insistentDials.insert(id) }
    func batchSize(for id: ConnectionID, mayBatch: Bool) -> Int { sockets[id] == nil ? 0 : network.batchSize }
    func noteMessageBesideBulk(on id: ConnectionID) { overtakingCount += 1 }
    func measureProgress(_ id: ConnectionID) -> LinkProgress? { sockets[id]?.wire.progress }

    func write(_ bytes: UnsafeRawBufferPointer, to id: ConnectionID) -> Int {
        sockets[id].map { $0.wire.write(bytes, from: $0.end) } ?? 0
    }

    func finishWriting(_ id: ConnectionID) {
        if let (wire, end) = sockets[id] { wire.finish(from: end) }
    }

    func close(_ id: ConnectionID, lastBytes: [UInt8]) {
        dials.remove(id)
        guard let (wire, end) = sockets.removeValue(forKey: id) else { return }
        _ = lastBytes.withUnsafeBytes { wire.write($0, from: end) }
        wire.close(end)
    }

    func openDatagrams(_ id: ConnectionID) -> UInt16? { sockets[id]?.end.endpoint.port }
    func connectDatagrams(_ id: ConnectionID, port: UInt16) { sockets[id]?.end.hearsDatagrams = true }

    func sendDatagram(_ bytes: [UInt8], on id: ConnectionID) {
        guard let (wire, end) = sockets[id], Double.random(in: 0..<1, using: &network.generator) >= network.datagramLoss
        else { return }
        let target = wire.opposite(end)
        network.schedule(after: network.randomDelay()) {
            guard end.isReachable, target.isReachable, target.hearsDatagrams, !target.isClosed, !target.machine.isFrozen
            else { return }
            bytes.withUnsafeBytes { target.machine.report(.datagramReceived(target.id, $0)) }
        }
    }

    // MARK: Dialling

    /// A SYN that gets no answer is sent again after a second, as kernels do.
    private func sendSYN(_ id: ConnectionID, to endpoints: [Endpoint]) {
        let source = address
        schedule(at: network.now + network.randomDelay() * 2) { [self] in
            guard dials.contains(id) else { return }
            var silent: [Endpoint] = []
            for endpoint in endpoints {
                guard isOnline, source == address, let target = network.machine(at: endpoint.host.address),
                    target.isOnline, !target.dropsSYNs
                else {
                    silent.append(endpoint)
                    continue
                }
                if !target.refusesSYNs, let port = target.listeners[endpoint.port] {
                    return connect(id, to: target, at: endpoint, port: port)
                }
                report(.refused(id, Route(endpoint)))
                guard dials.contains(id) else { return }
            }
            guard silent.isEmpty else {
                return schedule(at: network.now + .milliseconds(insistentDials.contains(id) ? 250 : 1000)) { [self] in
                    if dials.contains(id) { sendSYN(id, to: silent) }
                }
            }
            dials.remove(id)
            report(.dialFailed(id, SessionError(.unreachable, "refused")))
        }
    }

    private func connect(_ id: ConnectionID, to target: SimulatedMachine, at endpoint: Endpoint, port: PortID) {
        guard let theirID = target.client?.makeConnectionID() else { return }
        let wire = Wire(
            from: Wire.End(self, id: id, endpoint: Endpoint(address, port: nextPort())),
            to: Wire.End(target, id: theirID, endpoint: endpoint), on: network)
        dials.remove(id)
        sockets[id] = (wire, wire.dialler)
        target.sockets[theirID] = (wire, wire.listener)
        network.insert(wire)
        target.schedule(at: network.now) {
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
