/// A call that waits for several peers, and reports the first failure once all have settled.
final class PendingSend: @unchecked Sendable {
    private var remaining: Int = 0
    private var failure: SessionError?
    private var waiter: Waiter<Void>?
    private(set) var isCancelled: Bool = false
    /// Whether the call also sends to other peers, whose next messages wait with it.
    let isShared: Bool

    init(isShared: Bool = false) { self.isShared = isShared }

    func expectOneMore() { remaining += 1 }

    func settle(failure: SessionError?) {
        self.failure = self.failure ?? failure
        remaining -= 1
        resumeIfSettled()
    }

    /// Call without the lock. `withdraw` runs with it if the task is cancelled first.
    nonisolated(nonsending) func wait(on loop: EventLoop, withdraw: () -> Void) async throws {
        do {
            try await loop.wait { (waiter: Waiter<Void>) in
                self.waiter = waiter
                resumeIfSettled()
            }
        } catch is CancellationError {
            loop.withLock {
                isCancelled = true
                withdraw()
            }
            throw CancellationError()
        }
    }

    private func resumeIfSettled() {
        if remaining == 0 { waiter?.resume(with: failure.map { .failure($0) } ?? .success(())) }
    }
}

extension Link {
    func refusal(ofMessageSize size: Int) -> SessionError? {
        guard size > connection.maximumMessageSize else { return nil }
        return SessionError(
            .messageTooLarge,
            "a message to \(connection.peerName) has at most \(connection.maximumMessageSize) bytes, "
                + "and this one has \(size); use a stream or a file")
    }

    /// Gives `false` if the peer is too far behind to take the message now.
    func trySend(_ message: [UInt8], delivery: PeerSession.Delivery) -> Bool {
        if delivery == .unreliable, datagrams?.trySend(message) == true { return true }
        guard waitingSends.isEmpty, connection.messageSender.hasRoom else { return false }
        connection.sendMessage(message)
        pumpOrBatch()
        return true
    }

    func sendLater(_ message: [UInt8], for send: PendingSend) {
        send.expectOneMore()
        waitingSends.append((message, send))
        guard send.isShared else { return }
        sharedSendCount += 1
        pump()
    }

    func awaitReceipt(for send: PendingSend) {
        send.expectOneMore()
        waitingReceipts.append((connection.requestReceipt(), send))
        settleReceipts(failure: nil)
        pump()
    }

    func withdrawCancelledSends() {
        waitingSends.removeAll { _, send in
            if send.isCancelled, send.isShared { sharedSendCount -= 1 }
            return send.isCancelled
        }
        pump()
        waitingReceipts.removeAll { $0.send.isCancelled }
    }

    func admitWaitingSends() {
        while connection.phase == .connected, connection.messageSender.hasRoom, let waiting = waitingSends.popFirst() {
            connection.sendMessage(waiting.message)
            if waiting.send.isShared { sharedSendCount -= 1 }
            waiting.send.settle(failure: nil)
        }
        connection.setHoldsUpOthers(sharedSendCount > 0, now: SystemClock.now)
    }

    func settleReceipts(failure: SessionError?) {
        let delivered: UInt64 = connection.deliveredMessageCount
        waitingReceipts.removeAll { count, send in
            guard count <= delivered || failure != nil else { return false }
            send.settle(failure: count <= delivered ? nil : failure)
            return true
        }
    }

    func didConsumeMessage(size: Int) {
        connection.didConsumeMessage(size: size)
        if !connection.control.isEmpty { pump() }
    }
}
