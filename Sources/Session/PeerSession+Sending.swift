extension PeerSession: PeerMessaging {
    /// How a message travels.
    #if compiler(>=6.2.3)
    @nonexhaustive
    #endif
    public enum Delivery: Hashable, Sendable {
        /// It arrives once and in order, or the connection ends.
        case reliable
        /// It goes by UDP, and can be lost or overtaken. Above 1,200 bytes, or where UDP is blocked, it goes as a
        /// reliable message.
        case unreliable
        /// As `unreliable`, but it never waits: at any size, it is dropped for a peer that is behind or interrupted. It suits video
        /// frames and positions, where the next one replaces it.
        case bestEffort
    }

    /// The session itself.
    @inlinable public var session: PeerSession { self }

    /// Waits until a peer, or without one every connected peer, has received all reliable messages queued so far.
    ///
    /// Received means in the peer's session, not yet read by its app. It throws if a peer goes first, or has gone since
    /// the last flush without all that it was sent. The error names the peer, and comes once. In a group it also
    /// throws while messages wait for a member that is away.
    public func flush(to peer: PeerID? = nil) async throws { try await call { .flush(peer, $0) } }

    @usableFromInline
    nonisolated(nonsending) func send(bytes: [UInt8], to peer: PeerID, delivery: Delivery, timeout: Duration?)
        async throws
    {
        if delivery == .reliable, !Task.isCancelled, sendIfSimple(bytes, to: peer) { return }
        try await send(OutgoingMessage(bytes: bytes, recipients: .one(peer), delivery: delivery), timeout: timeout)
    }

    @usableFromInline
    func enqueue(bytes: [UInt8], to peer: PeerID, delivery: Delivery) throws(SessionError) {
        if delivery == .reliable, sendIfSimple(bytes, to: peer) { return }
        try enqueue(OutgoingMessage(bytes: bytes, recipients: .one(peer), delivery: delivery))
    }

    nonisolated(nonsending) func send(_ message: OutgoingMessage, timeout: Duration?) async throws {
        try Task.checkCancellation()
        if try loop.withLock({ () throws(SessionError) in try driver.sendIfThereIsRoom(message, in: id) }) { return }
        let task = TaskMark.current
        try await call { call in
            var message = message
            message.isFromEventLoop = audience.events.hasLoop(in: task)
            return .send(message, timeout: timeout.map(TimeSpan.init), call)
        }
    }

    func enqueue(_ message: OutgoingMessage) throws(SessionError) {
        try loop.withLock { () throws(SessionError) in try driver.enqueue(message, in: id) }
    }

    private func sendIfSimple(_ bytes: [UInt8], to peer: PeerID) -> Bool {
        loop.withLock { driver.sendIfSimple(bytes, to: peer.fingerprint, in: id) }
    }
}
