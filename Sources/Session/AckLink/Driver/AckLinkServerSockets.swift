import MDNS

/// The datagrams of the server's port. After `init`, use it only with the loop's lock held.
final class AckLinkServerSockets {
    typealias Handler = ([UInt8], AckLinkServerMachine.Route) -> Void

    let port: UInt16
    private let sockets: PortSockets
    private let log: LogHandler?
    private let loop: EventLoop
    private var filter: SourceFilter

    var isReading: Bool {
        get { sockets.isReading }
        set { sockets.isReading = newValue }
    }

    init(_ configuration: AckLinkServer.Configuration, on loop: EventLoop) throws(AckLinkError) {
        var scope = ListeningScope(
            network: configuration.discovery, allowsPublicAddresses: configuration.allowsPublicAddresses)
        if let multicast = configuration.peerDiscovery as? MulticastDiscovery {
            scope.network = multicast.configuration
            scope.network.families.formIntersection(configuration.discovery.families)
        }
        do { sockets = try PortSockets(.datagram, port: configuration.port, scope: scope, on: loop) } catch {
            throw Self.failure(error, at: configuration.port)
        }
        port = sockets.port
        filter = SourceFilter(scope)
        log = configuration.discovery.log
        self.loop = loop
    }

    func start(handler: @escaping Handler) {
        sockets.start { [self] event in
            switch event {
            case .readable(let socket): read(socket, into: handler)
            case .lost(let error): warn("the system has closed the server's port: \(Self.failure(error, at: port))")
            }
        }
    }

    /// A reply that cannot be sent is lost like any other, and concerns no other client.
    func send(_ datagram: [UInt8], on route: AckLinkServerMachine.Route) {
        do {
            _ = try datagram.withUnsafeBufferPointer { (bytes) throws(SystemError) in
                try sockets.socket(at: route.local)?.sendDatagram(
                    UnsafeRawBufferPointer(bytes), to: route.remote, from: route.local.address,
                    interfaceIndex: route.local.interfaceIndex)
            }
        } catch {
            if error.isReclaimed { sockets.replaceSockets() }
        }
    }

    func close() { sockets.close() }

    private func read(_ socket: Socket, into handler: Handler) {
        for _ in 0..<AckLinkSocket.datagramsPerPoll {
            guard isReading, sockets.isOpen(socket), let reception = AckLinkSocket.receive(from: socket) else { return }
            switch reception {
            case .success(let (bytes, info)):
                guard let local = info.destination, !local.isMulticast, serves(info.source.host.address) else {
                    continue
                }
                let dialled = ScopedAddress(local, interfaceIndex: info.interfaceIndex)
                handler(bytes, AckLinkServerMachine.Route(remote: info.source, local: dialled))
            case .failure(let error):
                if error.isReclaimed { sockets.replaceSockets() }
            }
        }
    }

    /// A source can be forged, so one that is not served gets no answer at all.
    private func serves(_ source: InternetAddress) -> Bool {
        if filter.serves(source, at: loop.now) { return true }
        if let warning = filter.warning(about: source, at: loop.now) {
            warn("\(warning); to serve it, allow public addresses")
        }
        return false
    }

    private func warn(_ message: String) {
        if let log { loop.afterUnlock { log(LogEntry(.warning, message)) } }
    }

    private static func failure(_ error: SystemError, at port: UInt16) -> AckLinkError {
        guard error.isAddressInUse else {
            return AckLinkError(.network, "cannot open UDP port \(port): \(error.reason)")
        }
        return AckLinkError(.portInUse, "UDP port \(port) is in use; stop what holds it, or choose another")
    }
}
