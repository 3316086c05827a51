/// Port 5353 and the two groups on every chosen interface, as interfaces come and go. It needs the loop's lock.
final class MulticastTransport: Transport {
    /// After this many the lock is released, so that a flood cannot shut the app or the timers out.
    private static let datagramsPerPoll: Int = 8

    private(set) var isPortShared: Bool = false
    private(set) var joined: [(interface: NetworkInterface, family: Family)] = []
    private let configuration: MDNSEngine.Configuration
    private let loop: EventLoop
    private let warnings: Warnings
    private let interfaces: InterfaceWatcher
    private var receiver: (any MulticastReceiver)?
    private var sockets: [GroupSocket] = []
    private var watches: [DescriptorWatch] = []
    /// The families whose sockets the system has taken away, and that have no new one yet.
    private var reclaimed: [Family] = []
    /// Until new sockets have been tried the links stay as they are, so that browsers do not lose every service.
    private var keepsLinks: Bool = false
    private var reopenTimer: ReopenTimer?
    private var buffer: [UInt8] = Array(repeating: 0, count: 9216)

    init(configuration: MDNSEngine.Configuration, on loop: EventLoop) {
        self.configuration = configuration
        self.loop = loop
        warnings = Warnings(to: configuration.log, on: loop)
        interfaces = InterfaceWatcher(on: loop, warnings: warnings, followsPrefixes: true)
    }

    func open(for receiver: any MulticastReceiver) throws(MDNSError) {
        do { try loop.start() } catch { throw MDNSError(.network, "cannot start the event loop: \(error)") }
        for (family, error) in openSockets(Family.allCases.filter(configuration.families.contains)) {
            if sockets.isEmpty { throw MDNSError(.network, Self.describe(error, opening: family)) }
            // A system without IPv6 is nothing to warn about.
            if !error.isFamilyUnsupported { warnings.raise("open \(family)", Self.describe(error, opening: family)) }
        }
        self.receiver = receiver
        reopenTimer = ReopenTimer(on: loop) { self.reopenSockets() }
        interfaces.start { self.follow($0, interrupted: $1) }
    }

    func close() {
        closeSockets()
        interfaces.stop()
        reopenTimer.take()?.cancel()
        (joined, receiver) = ([], nil)
    }

    func send(_ datagram: OutgoingDatagram) throws(MDNSError) {
        guard let socket = socket(for: datagram) else {
            throw MDNSError(.network, "cannot send to \(datagram.destination): that address family is not in use")
        }
        do { try socket.send(datagram) } catch { throw MDNSError(.network, describe(error, sending: datagram)) }
    }

    func sendOrReport(_ datagram: OutgoingDatagram) -> SendOutcome {
        var kind: String { "send \(datagram.link) \(datagram.destination.family)" }
        guard let socket = socket(for: datagram) else { return .failed }
        do {
            try socket.send(datagram)
            if datagram.isMulticast { warnings.clear(kind) }
            return .sent
        } catch {
            // A reclaimed socket also polls as readable, and `read` replaces it.
            if !error.isReclaimed { warnings.raise(kind, describe(error, sending: datagram)) }
            return error.isDenial ? .denied(reason: error.reason) : .failed
        }
    }

    private func socket(for datagram: OutgoingDatagram) -> GroupSocket? {
        sockets.first { $0.socket.family == datagram.destination.family }
    }

    /// Gives the families that it could not open.
    private func openSockets(_ families: [Family]) -> [(family: Family, error: SystemError)] {
        isPortShared = isPortShared || families.contains { GroupSocket.isPortTaken(Link.port, family: $0) }
        var problems: [(family: Family, error: SystemError)] = []
        for family in families {
            do {
                let group = try GroupSocket(group: Link.group(family), port: Link.port)
                let socket: Socket = group.socket
                sockets.append(group)
                watches.append(DescriptorWatch(socket.descriptor, for: .readable, on: loop) { _ in self.read(socket) })
                warnings.clear("open \(family)")
            } catch {
                problems.append((family, error))
            }
        }
        return problems
    }

    private func closeSockets() {
        for watch in watches { watch.cancel() }
        for socket in sockets { socket.close() }
        (watches, sockets) = ([], [])
    }

    /// The system takes all of a program's sockets at once.
    private func replaceSockets() {
        reclaimed += sockets.map(\.socket.family)
        keepsLinks = true
        closeSockets()
        reopenTimer?.request()
    }

    /// We may have missed anything meanwhile, so every link starts afresh (RFC 6762 §8).
    private func reopenSockets() {
        keepsLinks = false
        let problems: [(family: Family, error: SystemError)] = openSockets(reclaimed)
        for (family, error) in problems { warnings.raise("open \(family)", Self.describe(error, opening: family)) }
        let hasReopened: Bool = problems.count < reclaimed.count
        reclaimed = problems.map(\.family)
        if !reclaimed.isEmpty { reopenTimer?.request() }
        interfaces.list(interrupting: hasReopened ? joined.map(\.interface.index) : [])
    }

    private func read(_ socket: Socket) {
        do {
            try buffer.withUnsafeMutableBufferPointer { (bytes) throws(SystemError) in
                try receive(from: socket, into: UnsafeMutableRawBufferPointer(bytes))
            }
        } catch {
            if error.isReclaimed { replaceSockets() }
        }
        receiver?.finishedReceiving()
    }

    private func receive(from socket: Socket, into buffer: UnsafeMutableRawBufferPointer) throws(SystemError) {
        for _ in 0..<Self.datagramsPerPoll {
            guard let info = try socket.receiveDatagram(into: buffer) else { return }
            guard !info.isTruncated, let destination = info.destination else { continue }
            let envelope = Envelope(link: info.interfaceIndex, source: info.source, destination: destination)
            receiver?.received(UnsafeRawBufferPointer(rebasing: buffer[..<info.count]), envelope)
        }
    }

    private func follow(_ interfaces: [NetworkInterface], interrupted: Set<LinkID>) {
        guard !keepsLinks else { return }
        for name in configuration.interfaces ?? [] {
            let interface: NetworkInterface? = interfaces.first { $0.name == name }
            let problem: String? =
                interface == nil ? "there is no such interface" : interface?.whyUnusable(configuration)
            if let problem {
                warnings.raise("use \(name)", "waiting for \(name): \(problem)")
            } else {
                warnings.clear("use \(name)")
            }
        }
        joined = []
        for socket in sockets { updateMemberships(of: socket, among: interfaces, interrupted: interrupted) }
        let links: [Link] = interfaces.compactMap { interface in
            let families: [Family] = Family.allCases.filter { family in
                joined.contains { $0.interface.index == interface.index && $0.family == family }
            }
            guard !families.isEmpty else { return nil }
            var link = Link(interface, joined: families, configuration: configuration)
            link.surroundings = Link.Surroundings(of: interface, among: interfaces)
            return link
        }
        receiver?.linksChanged(to: links, interrupted: interrupted)
    }

    private func updateMemberships(
        of socket: GroupSocket, among interfaces: [NetworkInterface], interrupted: Set<LinkID>
    ) {
        let family: Family = socket.socket.family
        let usable: [NetworkInterface] = interfaces.filter { $0.usableFamilies(configuration).contains(family) }
        // An interface that was deleted and made again under the same index has lost its membership.
        for index in socket.memberships
        where interrupted.contains(index) || !usable.contains(where: { $0.index == index }) {
            socket.leave(index)
            warnings.clear("send \(index) \(family)")
        }
        for interface in usable {
            do {
                try socket.join(interface.index)
                joined.append((interface, family))
                warnings.clear("join \(interface.name) \(family)")
            } catch {
                let message: String = "cannot join the \(family.title) group on \(interface.name): \(error.reason)"
                warnings.raise("join \(interface.name) \(family)", message)
            }
        }
    }

    private func describe(_ error: SystemError, sending datagram: OutgoingDatagram) -> String {
        let name: String = joined.first { $0.interface.index == datagram.link }?.interface.name ?? "\(datagram.link)"
        return "cannot send \(datagram.destination.family.title) on \(name): \(error.reason)"
    }

    private static func describe(_ error: SystemError, opening family: Family) -> String {
        let advice: String = error.isAddressInUse ? "; another program holds it without sharing it" : ""
        return "cannot open UDP port 5353 for \(family.title): \(error.reason)\(advice)"
    }
}

extension GroupSocket {
    fileprivate func send(_ datagram: OutgoingDatagram) throws(SystemError) {
        try send(datagram.bytes, to: datagram.destination, from: datagram.source, through: datagram.link)
    }
}
