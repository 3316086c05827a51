extension Link {
    struct WriteState {
        /// What one link may write before others get their turn.
        static let bytesPerTurn: Int = 1 << 20
        /// Messages that follow each other more closely than this are batched.
        static let burstGap: TimeSpan = .microseconds(100)

        var lastWrite: Instant = .zero
        var hasReadSinceWrite: Bool = false
        var isScheduled: Bool = false
        var isBlocked: Bool = false
        /// Until then, a peer that still sends heartbeats is taken to be catching up with our goodbye.
        var lingerLimit: Instant?
    }

    // Both belong to the loop's lock.
    nonisolated(unsafe) static let readBuffer: UnsafeMutableRawBufferPointer = .allocate(
        byteCount: 1 << 19, alignment: 16)
    nonisolated(unsafe) private static var lingering: FairShare<Link> = FairShare(
        capacity: ProtocolLimits.lingeringSockets)

    func socketIsReady(_ readiness: Readiness) {
        if readiness.contains(.writable) { writing.isBlocked = false }
        guard endReason == nil else { return linger(readiness) }
        if readiness.contains(.readable) { read() }
        pump()
    }

    /// Writes at once for a lone message or a reply. In a burst it leaves the writing to the loop, which then puts many
    /// messages in one record and one system call.
    func pumpOrBatch() {
        guard !writing.isScheduled, !writing.isBlocked else { return }
        guard !writing.hasReadSinceWrite, SystemClock.now - writing.lastWrite < WriteState.burstGap else {
            return pump()
        }
        writing.isScheduled = true
        loop.soon {
            self.writing.isScheduled = false
            self.pump()
        }
    }

    /// Gives whether it made progress.
    func writeBatch(budget: inout Int) -> Bool {
        guard budget > 0, !writing.isBlocked, connection.wantsToSend else { return false }
        connection.prepareOutput(now: SystemClock.now)
        do {
            budget -= try writeOutput()
            (writing.lastWrite, writing.hasReadSinceWrite) = (SystemClock.now, false)
        } catch {
            // The peer's goodbye may be waiting unread, and it explains more than the failed write.
            for _ in 0..<64 where connection.phase != .ended { guard read(failure: error) else { break } }
            connection.transportEnded(cause: error.reason)
        }
        return true
    }

    /// Sends the goodbye and waits for the peer to close. Closing first could reset the connection and destroy it.
    func beginClosing() {
        onEvent = nil
        // A handshake that fails on a mismatch has last words too: the preamble, message 3 or the empty record.
        let explainsMismatch: Bool =
            connection.unsentOutputCount > 0
            && [.incompatible, .sharedKeyMismatch, .encryptionMismatch].contains(endReason?.code)
        guard explainsMismatch || connection.hasWrittenClose, endReason?.code != .connectionLost else {
            _ = try? writeOutput()
            return closeSocket()
        }
        timer?.deadline = SystemClock.now + ProtocolLimits.drainTimeout
        if wasConnected, endReason?.code == .disconnected {
            // A former member is not pushed out: our last messages may still be on their way to it.
            writing.lingerLimit = SystemClock.now + ProtocolLimits.longestLinger
        } else {
            Self.lingering.insert(self, from: endpoint.host.address)?.closeSocket()
        }
        linger(.writable)
    }

    func closeSocket() {
        guard let watch = watch.take() else { return }
        watch.cancel()
        timer.take()?.deadline = nil
        socket.close()
        Self.lingering.remove(self)
        closeWaiters.resumeAll()
    }

    private func linger(_ readiness: Readiness) {
        guard watch != nil else { return }
        do {
            if readiness.contains(.writable) {
                _ = try writeOutput()
                if connection.unsentOutputCount == 0 { socket.finishSending() }
            }
            if readiness.contains(.readable), let count = try socket.receive(into: Self.readBuffer) {
                if count == 0 { return closeSocket() }
                if let limit = writing.lingerLimit {
                    timer?.deadline = min(limit, SystemClock.now + ProtocolLimits.drainTimeout)
                }
            }
            watch?.interest = connection.unsentOutputCount > 0 ? [.readable, .writable] : .readable
        } catch {
            closeSocket()
        }
    }

    private func writeOutput() throws(SystemError) -> Int {
        guard connection.unsentOutputCount > 0 else { return 0 }
        let count: Int = try connection.withUnsentOutput { bytes throws(SystemError) in try socket.send(bytes) } ?? 0
        connection.didSend(byteCount: count, now: SystemClock.now)
        writing.isBlocked = connection.unsentOutputCount > 0
        return count
    }

    /// Gives whether it read anything.
    @discardableResult
    private func read(failure: SystemError? = nil) -> Bool {
        do {
            guard let count = try socket.receive(into: Self.readBuffer) else { return false }
            if count == 0 { connection.transportEnded(cause: failure?.reason) }
            connection.receive(UnsafeMutableRawBufferPointer(rebasing: Self.readBuffer[..<count]), now: SystemClock.now)
            writing.hasReadSinceWrite = true
            return count > 0
        } catch {
            connection.transportEnded(cause: error.reason)
            return false
        }
    }
}
