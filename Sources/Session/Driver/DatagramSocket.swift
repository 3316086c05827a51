/// The UDP socket beside one connection. It belongs to the lock of `EventLoop.connections`.
final class DatagramSocket {
    private static let datagramsPerTurn: Int = 64

    private unowned let link: Link
    private let socket: Socket
    private var path: DatagramPath
    private var watch: DescriptorWatch?
    var onMessage: (([UInt8]) -> Void)?

    /// Gives `nil` if there can be no socket, which leaves unreliable messages to TCP.
    init?(for link: Link) {
        let key: [UInt8] = Cryptography.randomBytes(32)
        guard let local = link.socket.localEndpoint, let path = try? DatagramPath(ownKey: key),
            let socket = try? Socket(.datagram, family: local.family)
        else { return nil }
        guard (try? socket.bind(to: Endpoint(host: local.host, port: 0))) != nil, let port = socket.localEndpoint?.port
        else {
            socket.close()
            return nil
        }
        self.link = link
        self.socket = socket
        self.path = path
        socket.requestReceiveBuffer(bytes: CInt(ProtocolLimits.unreadDatagramBytes))
        link.connection.send(.datagramKey(port: port, key: key))
    }

    func connect(port: UInt16, key: [UInt8]) {
        guard !path.hasPeerKey else { return link.close(.violation, because: .violation("a second datagram key came")) }
        do {
            try path.setPeerKey(key)
            try socket.connect(to: Endpoint(host: link.endpoint.host, port: port))
        } catch {
            return link.localPeer.note(.warning, "no datagrams to \(link.endpoint.host), so TCP carries them: \(error)")
        }
        watch = DescriptorWatch(socket.descriptor, for: .readable, on: link.loop) { _ in self.read() }
        probe()
    }

    func probe() {
        if watch != nil { _ = transmit(.probe) }
    }

    func noteProbeSeen() {
        path.noteProbeSeen(at: SystemClock.now, interval: link.connection.settings.heartbeatInterval)
    }

    /// Gives `false` if the message has to go by TCP.
    func trySend(_ message: [UInt8]) -> Bool {
        watch != nil && path.carries(messageOfSize: message.count, at: SystemClock.now) && transmit(.message(message))
    }

    func close() {
        watch.take()?.cancel()
        onMessage = nil
        socket.close()
    }

    /// A full buffer loses the datagram, as the network might. Only an error counts as failure.
    private func transmit(_ content: DatagramPath.Content) -> Bool {
        do {
            _ = try path.seal(content).withUnsafeBytes { try socket.send($0) }
            return true
        } catch {
            return false
        }
    }

    private func read() {
        var sawProbe: Bool = false
        for _ in 0..<Self.datagramsPerTurn {
            // An error here is an ICMP message about an earlier datagram; missing probes tell the same story.
            guard let count = try? socket.receive(into: Link.readBuffer) else { break }
            switch path.open(UnsafeRawBufferPointer(rebasing: Link.readBuffer[..<count])) {
            case .probe: sawProbe = true
            case .message(let bytes): onMessage?(bytes)
            case nil: break
            }
        }
        if sawProbe { link.send(.probeSeen) }
    }
}
