import Session

/// Sends one peer's messages back to it, so that a peer that reads slowly does not hold up the others.
struct EchoQueue {
    private static let backlogLimit: Int = 16 << 20
    /// Counted on top of its bytes, so that empty messages fill the queue too.
    private static let messageOverhead: Int = 128
    private static let patience: Duration = .seconds(5)

    private let session: PeerSession
    private let backlog: Watched<Int> = Watched(0)
    private let queue: AsyncStream<PeerMessage>.Continuation
    private let sender: Task<Void, Never>

    init(to peer: PeerID, in session: PeerSession) {
        let (messages, queue) = AsyncStream<PeerMessage>.makeStream()
        (self.session, self.queue) = (session, queue)
        sender = Task { [backlog] in
            for await message in messages {
                // If the peer has gone, its state event says so.
                try? await session.send(message.bytes, to: peer, delivery: message.isDatagram ? .unreliable : .reliable)
                backlog.update { $0 -= message.bytes.count + Self.messageOverhead }
            }
        }
    }

    /// Waits while the queue is full, and disconnects a peer that takes nothing from it for too long.
    func add(_ message: PeerMessage) async {
        if sender.isCancelled { return }
        while case let waiting = backlog.value, waiting > Self.backlogLimit {
            guard
                (try? await withTimeLimit(Self.patience) { [backlog] in try await backlog.wait { $0 < waiting } })
                    != nil
            else {
                Console.warn("disconnecting \(message.sender.displayName), which does not read its echoes")
                stop()
                Task { [session] in await session.disconnect(message.sender) }
                return
            }
        }
        backlog.update { $0 += message.bytes.count + Self.messageOverhead }
        queue.yield(message)
    }

    func stop() { sender.cancel() }
}
