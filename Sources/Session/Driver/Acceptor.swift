/// Listens on one TCP port in both families and runs handshakes until an `invite` arrives. It belongs to the loop's lock.
final class Acceptor {
    private static let acceptsPerTurn: Int = 32
    private static let portAttempts: Int = 16
    private static let pauseWithoutDescriptors: TimeSpan = .milliseconds(100)

    let port: UInt16
    /// Takes over a link whose handshake is complete.
    var onInvite: ((Link, InviteRequest) -> Void)?

    private let loop: EventLoop = .connections
    private let localPeer: LocalPeer
    private let sockets: [Socket]
    private var watches: [DescriptorWatch] = []
    private var pause: LoopTimer?
    private var handshakes: FairShare<Link> = FairShare(capacity: ProtocolLimits.unfinishedHandshakes)

    init(_ localPeer: LocalPeer, port: UInt16) throws(SessionError) {
        self.localPeer = localPeer
        do {
            try loop.start()
            sockets = try Self.listen(port: port, attemptsLeft: port == 0 ? Self.portAttempts : 1)
        } catch {
            guard error.isAddressInUse else {
                throw SessionError(.network, "cannot listen on TCP port \(port): \(error.reason)")
            }
            throw SessionError(.portInUse, "TCP port \(port) is in use by another program")
        }
        self.port = sockets.first?.localEndpoint?.port ?? port
        watches = sockets.map { socket in
            DescriptorWatch(socket.descriptor, for: .readable, on: loop) { _ in self.accept(from: socket) }
        }
        pause = LoopTimer(on: loop) { self.setInterest(.readable) }
    }

    func close() {
        guard let pause = pause.take() else { return }
        pause.deadline = nil
        onInvite = nil
        for (watch, socket) in zip(watches, sockets) {
            watch.cancel()
            socket.stopListening()
            socket.close()
        }
        for link in handshakes.members { link.close(.leaving, because: .disconnectedHere) }
    }

    /// A port that the system chose for one family can be taken in the other, so it may take several attempts.
    private static func listen(port: UInt16, attemptsLeft: Int) throws(SystemError) -> [Socket] {
        var sockets: [Socket] = []
        for family in InternetAddress.Family.allCases {
            do {
                let socket: Socket = try Socket(.stream, family: family)
                let chosenPort: UInt16 = sockets.first?.localEndpoint?.port ?? port
                try socket.orClose { () throws(SystemError) in try socket.listen(port: chosenPort) }
                sockets.append(socket)
            } catch {
                if error.isFamilyUnsupported, family == .ipv4 || !sockets.isEmpty { continue }
                for socket in sockets { socket.close() }
                guard error.isAddressInUse, attemptsLeft > 1 else { throw error }
                return try listen(port: port, attemptsLeft: attemptsLeft - 1)
            }
        }
        return sockets
    }

    private func accept(from listener: Socket) {
        for _ in 0..<Self.acceptsPerTurn {
            do {
                guard let (socket, remote) = try listener.accept() else { return }
                adopt(socket, from: remote)
            } catch {
                if error.isAbortedConnection { continue }
                localPeer.note(.warning, "cannot accept a connection: \(error.reason)")
                if error.isOutOfResources, let oldest = handshakes.evict() {
                    return oldest.close(.busy, because: .pushedOut)
                }
                // The listener stays readable, so waiting is the only way not to spin.
                pause?.deadline = SystemClock.now + Self.pauseWithoutDescriptors
                return setInterest([])
            }
        }
    }

    private func adopt(_ socket: Socket, from remote: Endpoint) {
        guard let link = try? localPeer.makeLink(.receiver, on: socket, to: remote) else { return }
        link.onEvent = { event in
            switch event {
            case .invited(let request):
                self.handshakes.remove(link)
                self.onInvite?(link, request)
            case .ended(let error):
                self.handshakes.remove(link)
                if [.sharedKeyMismatch, .encryptionMismatch, .untrusted].contains(error.code) {
                    self.localPeer.note(.info, "turned away \(remote): \(error)")
                }
            default: break
            }
        }
        handshakes.insert(link, from: remote.host.address)?.close(.busy, because: .pushedOut)
    }

    private func setInterest(_ interest: Readiness) {
        for watch in watches { watch.interest = interest }
    }
}

extension SessionError {
    static let pushedOut: SessionError = SessionError(
        .busy, "too many connections are waiting, and this one was the oldest")
}
