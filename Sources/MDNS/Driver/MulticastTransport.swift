/// Port 5353 and the two groups on every chosen interface, as interfaces come and go. It needs the loop's lock.
final class MulticastTransport: Transport {
    /// After this many the lock is released, so that a flood cannot shut the app or the timers out.
    private static let datagramsPerTurn: Int = 32

    private(set) var isPortShared: Bool = false
    private(set) var joined: [(interface: NetworkInterface, family: Family)] = []
    private let configuration: MDNSEngine.Configuration
    private let loop: EventLoop
    private var receiver: (any MulticastReceiver)?
    private var sockets: [GroupSocket] = []
    private var monitor: InterfaceMonitor?
    private var watches: [DescriptorWatch] = []
    private var retryTimer: LoopTimer?
    private var interrupted: Set<LinkID> = []
    private var buffer: [UInt8] = Array(repeating: 0, count: 9216)
    /// The last failure of each kind, so that one that persists is reported once.
    private var failures: [String: String] = [:]

    init(configuration: MDNSEngine.Configuration, on loop: EventLoop) {
        self.configuration = configuration
        self.loop = loop
    }

    func open(for receiver: any MulticastReceiver) throws(MDNSError) {
        do { try loop.start() } catch { throw MDNSError(.network, "cannot start the event loop: \(error)") }
        try openSockets()
        self.receiver = receiver
        retryTimer = LoopTimer(on: loop) { self.followInterfaces() }
        do {
            let monitor: InterfaceMonitor = try InterfaceMonitor()
            self.monitor = monitor
            watch(monitor.descriptor) {
                self.interrupted.formUnion(monitor.drain())
                self.followInterfaces()
            }
        } catch {
            warn("monitor", "cannot follow changes of interfaces: \(error)")
        }
        for socket in sockets { watch(socket.socket.descriptor) { self.receive(from: socket.socket) } }
        followInterfaces()
    }

    func close() {
        for watch in watches { watch.cancel() }
        for socket in sockets { socket.close() }
        monitor.take()?.close()
        retryTimer.take()?.deadline = nil
        (watches, sockets, joined, receiver) = ([], [], [], nil)
    }

    func send(_ datagram: OutgoingDatagram) throws(MDNSError) {
        guard let socket = sockets.first(where: { $0.socket.family == datagram.destination.family }) else {
            throw MDNSError(.network, "cannot send to \(datagram.destination): that address family is not in use")
        }
        do {
            try socket.send(datagram.bytes, to: datagram.destination, from: datagram.source, through: datagram.link)
        } catch {
            let name: String =
                joined.first { $0.interface.index == datagram.link }?.interface.name ?? "\(datagram.link)"
            throw MDNSError(.network, "cannot send \(datagram.destination.family.title) on \(name): \(error.reason)")
        }
    }

    func sendOrReport(_ datagram: OutgoingDatagram) {
        var kind: String { "send \(datagram.link) \(datagram.destination.family)" }
        do {
            try send(datagram)
            if !failures.isEmpty, datagram.destination.host.address.isMulticast { failures[kind] = nil }
        } catch {
            warn(kind, error.message)
        }
    }

    private func openSockets() throws(MDNSError) {
        var problems: [(family: Family, error: SystemError)] = []
        let families: [Family] = Family.allCases.filter(configuration.families.contains)
        isPortShared = families.contains { GroupSocket.isPortTaken(Link.port, family: $0) }
        for family in families {
            do { sockets.append(try GroupSocket(group: Link.group(family), port: Link.port)) } catch {
                problems.append((family, error))
            }
        }
        for (family, error) in problems {
            let advice: String = error.isAddressInUse ? "; another program holds it without sharing it" : ""
            let message: String = "cannot open UDP port 5353 for \(family.title): \(error.reason)\(advice)"
            if sockets.isEmpty { throw MDNSError(.network, message) }
            // A system without IPv6 is nothing to warn about.
            if !error.isFamilyUnsupported { warn("open \(family)", message) }
        }
    }

    private func watch(_ descriptor: CInt, _ handler: @escaping () -> Void) {
        watches.append(DescriptorWatch(descriptor, for: .readable, on: loop) { _ in handler() })
    }

    private func receive(from socket: Socket) {
        buffer.withUnsafeMutableBytes { buffer in
            for _ in 0..<Self.datagramsPerTurn {
                guard let info = try? socket.receiveDatagram(into: buffer) else { break }
                guard !info.isTruncated, let destination = info.destination else { continue }
                let envelope: Envelope = Envelope(
                    link: info.interfaceIndex, source: info.source, destination: destination)
                receiver?.received(UnsafeRawBufferPointer(rebasing: buffer[..<info.count]), envelope)
            }
        }
        receiver?.finishedReceiving()
    }

    private func followInterfaces() {
        let interfaces: [NetworkInterface]
        do { interfaces = try NetworkInterface.all() } catch {
            // The notification is used up, so nothing else would bring us back here.
            retryTimer?.deadline = SystemClock.now + .seconds(1)
            return warn("list", "cannot list the interfaces: \(error)")
        }
        failures["list"] = nil
        for name in configuration.interfaces ?? [] {
            let interface: NetworkInterface? = interfaces.first { $0.name == name }
            let problem: String? =
                interface == nil ? "there is no such interface" : interface?.whyUnusable(configuration)
            if let problem {
                warn("use \(name)", "waiting for \(name): \(problem)")
            } else {
                failures["use \(name)"] = nil
            }
        }
        joined = []
        for socket in sockets { updateMemberships(of: socket, among: interfaces) }
        let links: [Link] = interfaces.compactMap { interface in
            let families: [Family] = joined.filter { $0.interface.index == interface.index }.map(\.family)
            return families.isEmpty ? nil : Link(interface, joined: families, configuration: configuration)
        }
        receiver?.linksChanged(to: links, interrupted: interrupted)
        interrupted = []
    }

    private func updateMemberships(of socket: GroupSocket, among interfaces: [NetworkInterface]) {
        let family: Family = socket.socket.family
        let usable: [NetworkInterface] = interfaces.filter { $0.usableFamilies(configuration).contains(family) }
        // An interface that was deleted and made again under the same index has lost its membership.
        for index in socket.memberships
        where interrupted.contains(index) || !usable.contains(where: { $0.index == index }) {
            socket.leave(index)
            failures["send \(index) \(family)"] = nil
        }
        for interface in usable {
            do {
                try socket.join(interface.index)
                joined.append((interface, family))
                failures["join \(interface.name) \(family)"] = nil
            } catch {
                let message: String = "cannot join the \(family.title) group on \(interface.name): \(error.reason)"
                warn("join \(interface.name) \(family)", message)
            }
        }
    }

    private func warn(_ kind: String, _ message: String) {
        guard failures.updateValue(message, forKey: kind) != message, let log = configuration.log else { return }
        loop.afterUnlock { log(LogEntry(.warning, message)) }
    }
}

extension Family {
    fileprivate var title: String { self == .ipv4 ? "IPv4" : "IPv6" }
}
