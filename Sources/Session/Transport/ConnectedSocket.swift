/// One TCP connection and the UDP socket beside it. It belongs to the loop's lock.
final class ConnectedSocket {
    private static let datagramsPerPoll: Int = 64
    /// All connections read into this, under the loop's lock.
    nonisolated(unsafe) private static let readBuffer: UnsafeMutableRawBufferPointer = .allocate(
        byteCount: 1 << 19, alignment: 16)

    let id: ConnectionID
    let localAddress: InternetAddress?
    private let socket: Socket
    private let remote: Endpoint
    private let loop: EventLoop
    private let handler: (TransportInput) -> Void
    private var watch: DescriptorWatch?
    private var datagrams: (socket: Socket, watch: DescriptorWatch)?
    private var writeFailure: SystemError?
    private var lastLook: (status: TCPStatus, writtenBytes: UInt64, time: Instant)?
    private var sizer: RationSizer = RationSizer()
    private var rally: Rally = Rally()
    /// It is set after each read of a rally, since only the loop's own thread can set it without waking the loop.
    private var holdTimer: LoopTimer?
    private var isHoldingWrite: Bool = false
    private var bytesSincePoll: Int = 0
    private var writtenBytes: UInt64 = 0
    private var rationSize: Int = ProtocolLimits.outputBatchSize

    init(
        _ socket: Socket, as id: ConnectionID, to remote: Endpoint, on loop: EventLoop,
        handler: @escaping (TransportInput) -> Void
    ) {
        self.socket = socket
        self.id = id
        self.remote = remote
        self.loop = loop
        self.handler = handler
        localAddress = socket.localEndpoint?.host.address
        socket.disableNagle()
        socket.limitUnsentBytes(to: CInt(batchSize))
        fitRationToLink()
        watch = DescriptorWatch(socket.descriptor, for: .readable, on: loop) { self.handle($0) }
        holdTimer = LoopTimer(on: loop) { [weak self] in self?.endHold() }
    }

    func close(lastBytes: [UInt8]) {
        if !lastBytes.isEmpty { _ = try? lastBytes.withUnsafeBytes(socket.send) }
        watch.take()?.cancel()
        holdTimer.take()?.deadline = nil
        socket.close()
        closeDatagrams()
    }

    // MARK: The stream

    /// A lone message or a reply goes at once. A burst is left to the loop, which puts many messages in one write.
    func batchSize(at pace: WritePace) -> Int {
        isHoldingWrite = pace == .gathered && holdTimer?.deadline != nil
        if isHoldingWrite { return 0 }
        // Waiting for POLLOUT lets other sockets be served, and keeps the kernel's queue short: `send` would take more.
        guard bytesSincePoll < rationSize else {
            watch?.interest = [.readable, .writable]
            return 0
        }
        guard pace != .atOnce, rally.isInBurst(at: SystemClock.now) else { return batchSize }
        loop.soon { if self.watch != nil { self.handler(.writable(self.id)) } }
        return 0
    }

    func write(_ bytes: UnsafeRawBufferPointer) -> Int {
        var count = 0
        do { count = try socket.send(bytes) ?? 0 } catch { writeFailure = writeFailure ?? error }
        if count < bytes.count { watch?.interest = [.readable, .writable] }
        bytesSincePoll += count
        writtenBytes += UInt64(count)
        let now: Instant = SystemClock.now
        rally.noteWrite(of: count, at: now)
        if rally.isUnderWay { loop.stayAwake(until: now + Rally.watchTime) }
        return count
    }

    func noteMessageBesideBulk() { sizer.noteMessageBesideBulk(at: SystemClock.now) }
    func finishWriting() { socket.finishSending() }

    func measureProgress() -> LinkProgress? {
        guard let status = socket.tcpStatus(writtenBytes: writtenBytes) else { return nil }
        defer { lastLook = (status, writtenBytes, SystemClock.now) }
        let earlier = lastLook ?? (status, writtenBytes, .zero)
        let isSending = status.isMovingBacklog(since: earlier.status, whenWritten: earlier.writtenBytes)
        let isReceiving = status.outOfOrderArrivals != earlier.status.outOfOrderArrivals
        return LinkProgress(
            movedSince: isSending || isReceiving ? earlier.time : nil, isSending: isSending,
            roundTripTime: status.roundTripTime)
    }

    private var batchSize: Int { min(rationSize, ProtocolLimits.outputBatchSize) }

    private func endHold() {
        if exchange(&isHoldingWrite, with: false) { handler(.writable(id)) }
    }

    private func fitRationToLink() {
        guard let status = socket.tcpStatus(writtenBytes: writtenBytes) else { return }
        let earlier = batchSize
        rationSize = sizer.size(for: status, writtenBytes: writtenBytes, at: SystemClock.now)
        if batchSize != earlier { socket.limitUnsentBytes(to: CInt(batchSize)) }
    }

    private func handle(_ readiness: Readiness) {
        // After a failed write the peer's goodbye may be waiting unread, and it explains more.
        if readiness.contains(.readable) || writeFailure != nil { read() }
        guard readiness.contains(.writable), writeFailure == nil, let watch else { return }
        bytesSincePoll = 0
        fitRationToLink()
        watch.interest = .readable
        handler(.writable(id))
        if self.watch?.interest.contains(.writable) != true {
            sizer.pace?.noteIdle()
        } else if sizer.pace?.isLookingForBacklog == true,
            let status = socket.tcpStatus(writtenBytes: writtenBytes), status.unsentBytes > 0
        {
            sizer.pace?.noteBacklog()
        }
    }

    private func read() {
        do {
            let count = try socket.receive(into: Self.readBuffer)
            if let count, count > 0 {
                let now: Instant = SystemClock.now
                rally.noteRead(of: count, at: now)
                if rally.isUnderWay {
                    loop.stayAwake(until: now + Rally.watchTime)
                    if !isHoldingWrite { holdTimer?.deadline = now + Rally.longestHold }
                }
                handler(.received(id, UnsafeMutableRawBufferPointer(rebasing: Self.readBuffer[..<count])))
            } else if count == 0 || writeFailure != nil {
                handler(.ended(id, cause: writeFailure?.reason))
            }
        } catch {
            handler(.ended(id, cause: error.reason))
        }
    }

    // MARK: Datagrams

    func openDatagrams() -> UInt16? {
        guard let local = socket.localEndpoint, let socket = try? Socket(.datagram, family: local.family) else {
            return nil
        }
        guard (try? socket.bind(to: Endpoint(host: local.host, port: 0))) != nil, let port = socket.localEndpoint?.port
        else {
            socket.close()
            return nil
        }
        socket.requestReceiveBuffer(bytes: CInt(ProtocolLimits.unreadDatagramBytes))
        datagrams = (socket, DescriptorWatch(socket.descriptor, for: [], on: loop) { _ in self.readDatagrams() })
        return port
    }

    func connectDatagrams(port: UInt16) throws(SystemError) {
        do { try datagrams?.socket.connect(to: Endpoint(host: remote.host, port: port)) } catch {
            closeDatagrams()
            throw error
        }
        datagrams?.watch.interest = .readable
    }

    /// A full buffer loses the datagram, as the network might.
    func sendDatagram(_ bytes: [UInt8]) throws(SystemError) {
        try bytes.withUnsafeBufferPointer { bytes throws(SystemError) in
            try datagrams?.socket.sendDatagram(UnsafeRawBufferPointer(bytes))
        }
    }

    private func readDatagrams() {
        for _ in 0..<Self.datagramsPerPoll {
            do {
                guard let count = try datagrams?.socket.receive(into: Self.readBuffer) else { return }
                handler(.datagramReceived(id, UnsafeRawBufferPointer(rebasing: Self.readBuffer[..<count])))
            } catch {
                // Any other is an ICMP message about an earlier datagram, and missing probes tell the same story.
                guard error.isReclaimed else { return }
                closeDatagrams()
                return handler(.datagramFailed(id))
            }
        }
    }

    private func closeDatagrams() {
        guard let (socket, watch) = datagrams.take() else { return }
        watch.cancel()
        socket.close()
    }
}
