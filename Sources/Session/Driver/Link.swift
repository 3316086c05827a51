/// Runs one `Connection` on a socket. It belongs to the lock of `EventLoop.connections`.
///
/// Change `connection`, then call `pump`. The link keeps itself alive through the loop until its socket closes.
final class Link: Equatable, @unchecked Sendable {
    let loop: EventLoop = .connections
    let localPeer: LocalPeer
    let socket: Socket
    let endpoint: Endpoint
    var connection: Connection
    /// The current owner: a listener, then an invitation, then a session. Never called from inside itself.
    @exclusivity(unchecked) var onEvent: ((Connection.Event) -> Void)?
    private(set) var endReason: SessionError?

    var watch: DescriptorWatch?
    var timer: LoopTimer?
    var writing: WriteState = WriteState()
    var streams: [UInt32: PeerStream] = [:]
    var datagrams: DatagramSocket?
    var waitingSends: Queue<(message: [UInt8], send: PendingSend)> = Queue()
    var sharedSendCount: Int = 0
    var waitingReceipts: [(count: UInt64, send: PendingSend)] = []
    var closeWaiters: [Waiter<Void>] = []
    var wasConnected: Bool = false
    private(set) var wasRefusedByApp: Bool = false
    private var isCharged: Bool = false
    private var verification: Task<Void, Never>?
    private var isPumping: Bool = false

    init(_ socket: Socket, to endpoint: Endpoint, connection: Connection, localPeer: LocalPeer) {
        self.socket = socket
        self.endpoint = endpoint
        self.connection = connection
        self.localPeer = localPeer
        socket.tuneForInteractiveUse(unsentLimit: CInt(ProtocolLimits.outputBatchSize))
        watch = DescriptorWatch(socket.descriptor, for: .readable, on: loop) { self.socketIsReady($0) }
        timer = LoopTimer(on: loop) { self.timerFired() }
        timer?.deadline = connection.nextDeadline
    }

    static func == (lhs: Link, rhs: Link) -> Bool { lhs === rhs }

    var isVerifying: Bool { verification != nil }
    /// The index of the interface that the connection uses, looked up on first need.
    lazy var interfaceIndex: UInt32 = findInterfaceIndex()

    var credentials: PeerCredentials? {
        guard let remote = connection.remote, let digits = remote.code.digits else { return nil }
        return PeerCredentials(
            peer: remote.peer, comparisonCode: digits, isEncrypted: remote.isEncrypted, endpoint: endpoint)
    }

    /// Hands out the connection's events, writes what it can and sets the timer.
    func pump() {
        guard !isPumping, endReason == nil else { return }
        isPumping = true
        defer { isPumping = false }
        var budget: Int = WriteState.bytesPerTurn
        repeat {
            while let event = connection.pollEvent() {
                if case .message = event { onEvent?(event) } else { dispatch(event) }
            }
            guard endReason == nil else { return beginClosing() }
            admitWaitingSends()
            for stream in streams.values { stream.admitWaitingWrites() }
        } while writeBatch(budget: &budget) || !connection.events.isEmpty
        watch?.interest = connection.wantsToSend ? [.readable, .writable] : .readable
        // Deadlines mostly move later. Firing early once is cheaper than moving the timer for every record.
        timer?.deadline = .earliest(timer?.deadline, connection.nextDeadline)
    }

    func send(_ frame: Frame) {
        connection.send(frame)
        pump()
    }

    func close(_ reason: CloseReason, because error: SessionError) {
        connection.close(reason, because: error)
        pump()
    }

    /// Counts the connection as a guess at the comparison code until it is connected. Closes it if there are too many.
    func chargeAttempt() -> Bool {
        isCharged = localPeer.attempts[connection.role, default: AttemptLimit()].admit(
            from: endpoint.host.address, at: SystemClock.now)
        if !isCharged {
            close(
                .busy,
                because: SessionError(
                    .busy, "too many recent invitations have not led to a connection; try again later"))
        }
        return isCharged
    }

    func revealCode() {
        connection.reveal()
        pump()
    }

    /// Calls `body`, with the lock held, once the app's `verifyPeer` has passed the peer. A refusal closes the link.
    func whenVerified(_ body: @escaping @Sendable () -> Void) {
        guard let verify = localPeer.security.verifyPeer else { return body() }
        guard let credentials else { return }
        revealCode()
        verification = Task {
            let isTrusted: Bool = await verify(credentials)
            loop.withLock {
                verification = nil
                guard endReason == nil else { return }
                wasRefusedByApp = !isTrusted
                if isTrusted { body() } else { close(.untrusted, because: .untrusted(credentials.peer)) }
            }
        }
    }

    private func dispatch(_ event: Connection.Event) {
        switch event {
        case .connected:
            wasConnected = true
            if isCharged { localPeer.attempts[connection.role]?.refund(endpoint.host.address) }
            datagrams = DatagramSocket(for: self)
        case .channel(let id, let change): streams[id]?.handle(change)
        case .datagramKey(let port, let key): datagrams?.connect(port: port, key: key)
        case .probeSeen: datagrams?.noteProbeSeen()
        case .beat: datagrams?.probe()
        case .pong: settleReceipts(failure: nil)
        case .ended(let error): releaseEverything(because: error)
        default: break
        }
        onEvent?(event)
    }

    private func releaseEverything(because error: SessionError) {
        endReason = error
        localPeer.note(.debug, "connection with \(endpoint) ended: \(error)")
        if let task = verification.take() { loop.afterUnlock { task.cancel() } }
        datagrams.take()?.close()
        for stream in streams.values { stream.fail(error, discardingUnread: false) }
        while let waiting = waitingSends.popFirst() { waiting.send.settle(failure: error) }
        settleReceipts(failure: error)
    }

    private func timerFired() {
        guard endReason == nil else { return closeSocket() }
        // The socket takes bytes again long before it reports room, and on a slow link that is the sign of progress.
        if writing.isBlocked {
            writing.isBlocked = false
            pump()
        }
        connection.advance(to: SystemClock.now)
        pump()
    }
}
