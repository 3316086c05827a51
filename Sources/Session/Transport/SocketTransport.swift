/// TCP and UDP over IP, on the loop's thread and under its lock.
final class SocketTransport: SessionTransport {
    private let loop: EventLoop
    private let scope: ListeningScope
    /// It is set while anything is open.
    private var client: (any TransportClient)?
    private var listeners: [PortID: Listener] = [:]
    private var dialers: [ConnectionID: Dialer] = [:]
    private var sockets: SerialTable<Connection, ConnectedSocket> = SerialTable()
    /// It runs while any connection is open, and keeps `interfaces` up to date.
    private var watcher: InterfaceWatcher?
    private var interfaces: [NetworkInterface] = []

    init(_ scope: ListeningScope, on loop: EventLoop) {
        self.scope = scope
        self.loop = loop
    }

    func listen(_ port: PortID, number: UInt16, for client: any TransportClient) throws(SessionError) -> UInt16 {
        try loop.startForSessions()
        let listener = try Listener(port: number, scope: scope, on: loop) { self.handle($0, at: port) }
        listeners[port] = listener
        self.client = client
        return listener.port
    }

    func stopListening(_ port: PortID) {
        listeners.removeValue(forKey: port)?.close()
        releaseClientIfIdle()
    }

    func endpoints(ofPort number: UInt16) -> [Endpoint] {
        let usable = ((try? NetworkInterface.all()) ?? []).filter { $0.isUp && $0.hasCarrier && !$0.isReserved }
        return (usable.filter { !$0.isLoopback } + usable.filter(\.isLoopback)).flatMap(scope.addresses).map {
            Endpoint(host: $0, port: number)
        }
    }

    func dial(_ id: ConnectionID, _ routes: [Route], until deadline: Instant, for client: any TransportClient)
        throws(SessionError)
    {
        try loop.startForSessions()
        self.client = client
        dialers[id] = Dialer(routes, deadline: deadline, on: loop) { endpoint in
            client.handle(.refused(id, Route(endpoint)))
        } completion: { result in
            self.dialers[id] = nil
            switch result {
            case .success(let (socket, remote)): client.handle(.opened(id, self.adopt(socket, as: id, to: remote)))
            case .failure(let error): client.handle(.dialFailed(id, error))
            }
        }
    }

    func insist(on id: ConnectionID) { dialers[id]?.insist() }

    func batchSize(for id: ConnectionID, at pace: WritePace) -> Int { sockets[id]?.batchSize(at: pace) ?? 0 }
    func write(_ bytes: UnsafeRawBufferPointer, to id: ConnectionID) -> Int { sockets[id]?.write(bytes) ?? 0 }
    func noteMessageBesideBulk(on id: ConnectionID) { sockets[id]?.noteMessageBesideBulk() }
    func finishWriting(_ id: ConnectionID) { sockets[id]?.finishWriting() }
    func measureProgress(_ id: ConnectionID) -> LinkProgress? { sockets[id]?.measureProgress() }

    func close(_ id: ConnectionID, lastBytes: [UInt8]) {
        dialers.removeValue(forKey: id)?.cancel()
        sockets.remove(id)?.close(lastBytes: lastBytes)
        if sockets.isEmpty { watcher.take()?.stop() }
        releaseClientIfIdle()
    }

    func openDatagrams(_ id: ConnectionID) -> UInt16? { sockets[id]?.openDatagrams() }

    func connectDatagrams(_ id: ConnectionID, port: UInt16) throws(SystemError) {
        try sockets[id]?.connectDatagrams(port: port)
    }

    func sendDatagram(_ bytes: [UInt8], on id: ConnectionID) throws(SystemError) {
        try sockets[id]?.sendDatagram(bytes)
    }

    private func handle(_ event: Listener.Event, at port: PortID) {
        guard let client else { return }
        switch event {
        case .accepted(let socket, let remote):
            let id = client.makeConnectionID()
            client.handle(.accepted(id, on: port, adopt(socket, as: id, to: remote)))
        case .cannotAccept(let error):
            client.log(.warning, "cannot accept a connection: \(error.reason)")
            if error.isOutOfResources { client.handle(.outOfDescriptors(port)) }
        case .refused(let warning):
            client.log(.warning, warning)
        case .lost(let error):
            client.handle(.portFailed(port, error))
        }
    }

    private func adopt(_ socket: Socket, as id: ConnectionID, to remote: Endpoint) -> OpenRoute {
        if watcher == nil {
            watcher = InterfaceWatcher(on: loop, warnings: Warnings(to: nil, on: loop))
            watcher?.start { interfaces, _ in self.follow(interfaces) }
        }
        let connected = ConnectedSocket(socket, as: id, to: remote, on: loop) { self.client?.handle($0) }
        sockets[id] = connected
        let zone = remote.host.interfaceIndex
        // A peer takes a refusal at an address that we have named for our death, so it gets only those where we listen.
        let reachable = interfaces.filter { !$0.isLoopback && !$0.isReserved && !$0.isPort }.flatMap(scope.addresses)
        return OpenRoute(
            Route(remote), interfaceIndex: zone != 0 ? zone : interface(with: connected.localAddress)?.index ?? 0,
            localAddresses: reachable.map(\.address))
    }

    private func follow(_ all: [NetworkInterface]) {
        let routed = sockets.values.filter { interface(with: $0.localAddress)?.hasCarrier == true }
        interfaces = all.filter(\.isUp)
        for socket in routed where interface(with: socket.localAddress)?.hasCarrier != true {
            client?.handle(.routeLost(socket.id))
        }
    }

    private func interface(with address: InternetAddress?) -> NetworkInterface? {
        interfaces.first { $0.addresses.contains { $0.address == address } }
    }

    private func releaseClientIfIdle() {
        guard listeners.isEmpty, dialers.isEmpty, sockets.isEmpty, let client = client.take() else { return }
        // The client holds closures of the app's, whose release can run the app's code.
        loop.releaseAfterUnlock(client)
    }
}

extension EventLoop {
    func startForSessions() throws(SessionError) {
        do { try start() } catch { throw SessionError(.network, "cannot start the network thread: \(error)") }
    }
}
