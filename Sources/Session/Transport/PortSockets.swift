/// The sockets of one TCP or UDP port. They follow the addresses of the chosen interfaces, and are opened again whenever
/// the system reclaims them. After `init` it belongs to the loop's lock.
final class PortSockets {
    enum Event {
        case readable(Socket)
        /// The port cannot be had at some address for now. It is told once, while the attempts go on.
        case lost(SystemError)
    }

    private struct Entry {
        let address: ScopedAddress
        let socket: Socket
        var watch: DescriptorWatch?
    }

    /// A port that the system chose for one address can be taken at another.
    private static let attemptsAtAnyPort: Int = 16

    private(set) var port: UInt16
    private let kind: Socket.Kind
    private let scope: ListeningScope
    private let loop: EventLoop
    private var interfaces: [NetworkInterface] = []
    private var entries: [Entry] = []
    /// A reclaimed TCP listener never polls as ready. This unused socket is reclaimed with it, and does.
    private var canary: (socket: Socket, watch: DescriptorWatch)?
    private var handler: ((Event) -> Void)?
    private var watcher: InterfaceWatcher?
    private var reopening: ReopenTimer?
    private var isLost: Bool = false

    var isReading: Bool = true {
        didSet { for entry in entries { entry.watch?.interest = isReading ? .readable : [] } }
    }

    /// The system chooses the port for 0.
    init(_ kind: Socket.Kind, port: UInt16, scope: ListeningScope, on loop: EventLoop) throws(SystemError) {
        self.kind = kind
        self.port = port
        self.scope = scope
        self.loop = loop
        if scope.network.choosesInterfaces { interfaces = try NetworkInterface.all() }
        for attempt in 1...Self.attemptsAtAnyPort {
            do {
                try bindMissing()
                return
            } catch {
                closeSockets()
                self.port = port
                guard error.isAddressInUse, port == 0, attempt < Self.attemptsAtAnyPort else { throw error }
            }
        }
    }

    func start(_ handler: @escaping (Event) -> Void) {
        self.handler = handler
        reopening = ReopenTimer(on: loop) { self.update() }
        watchNewSockets()
        guard scope.network.choosesInterfaces else { return }
        watcher = InterfaceWatcher(on: loop, warnings: Warnings(to: nil, on: loop))
        watcher?.start { interfaces, _ in
            guard interfaces != self.interfaces else { return }
            self.interfaces = interfaces
            // The handler must not be called from `start`.
            self.loop.soon { self.update() }
        }
    }

    func close() {
        handler = nil
        watcher.take()?.stop()
        reopening.take()?.cancel()
        closeSockets()
    }

    /// Call it when one of the sockets turns out to be reclaimed.
    func replaceSockets() {
        closeSockets()
        reopening?.request()
    }

    func isOpen(_ socket: Socket) -> Bool { entries.contains { $0.socket.descriptor == socket.descriptor } }

    /// The socket that hears what is sent to this address of ours.
    func socket(at local: ScopedAddress) -> Socket? {
        entries.first { $0.address == local || $0.address.address == .unspecified(local.address.family) }?.socket
    }

    /// Peers know the port, so no other will do.
    private func update() {
        guard let handler else { return }
        let wanted: [ScopedAddress] = scope.bindings(among: interfaces)
        closeSockets { !wanted.contains($0) }
        let outcome = Result { () throws(SystemError) in try bindMissing() }
        watchNewSockets()
        guard case .failure(let error) = outcome else {
            isLost = false
            return
        }
        reopening?.request()
        guard !isLost else { return }
        isLost = true
        handler(.lost(error))
    }

    /// An address that has just gone, or a family that the system lacks, is left out unless no other remains.
    private func bindMissing() throws(SystemError) {
        var (failure, absence): (SystemError?, SystemError) = (nil, .noAddress)
        for address in scope.bindings(among: interfaces) where !entries.contains(where: { $0.address == address }) {
            do {
                let socket: Socket = try bind(to: Endpoint(host: address, port: port))
                entries.append(Entry(address: address, socket: socket))
                port = socket.localEndpoint?.port ?? port
            } catch {
                if error.isFamilyUnsupported { absence = error } else { failure = failure ?? error }
            }
        }
        if let failure { throw failure }
        if entries.isEmpty { throw absence }
    }

    private func bind(to endpoint: Endpoint) throws(SystemError) -> Socket {
        let socket = try Socket(kind, family: endpoint.family)
        try socket.orClose { () throws(SystemError) in
            guard kind == .datagram else { return try socket.listen(at: endpoint) }
            try socket.enablePacketInfo()
            try socket.bind(to: endpoint)
            socket.requestReceiveBuffer(bytes: 1 << 20)
        }
        return socket
    }

    private func watchNewSockets() {
        for index in entries.indices where entries[index].watch == nil {
            let socket: Socket = entries[index].socket
            entries[index].watch = DescriptorWatch(socket.descriptor, for: isReading ? .readable : [], on: loop) { _ in
                self.handler?(.readable(socket))
            }
        }
        guard kind == .stream, canary == nil, let family = entries.first?.socket.family,
            let socket = try? Socket(.datagram, family: family)
        else { return }
        canary = (socket, DescriptorWatch(socket.descriptor, for: .readable, on: loop) { _ in self.replaceSockets() })
    }

    private func closeSockets(where isUnwanted: (ScopedAddress) -> Bool = { _ in true }) {
        for entry in entries where isUnwanted(entry.address) {
            if kind == .stream { entry.socket.stopListening() }
            entry.watch?.cancel()
            entry.socket.close()
        }
        entries.removeAll { isUnwanted($0.address) }
        guard entries.isEmpty, let (socket, watch) = canary.take() else { return }
        watch.cancel()
        socket.close()
    }
}
