/// What sends messages: a ``PeerSession``, or a ``PeerGroup`` through its session.
///
/// In a group, a reliable message is also for the members that are away. They get it when they are back, and whatever
/// has to be given up is reported as the group's event `undelivered`.
public protocol PeerMessaging: Sendable {
    /// The session that carries the messages.
    var session: PeerSession { get }
}

extension PeerMessaging {
    /// Queues bytes, `Data` or a `String` for a peer. It suspends while 1 MiB is already waiting for that peer.
    ///
    /// Returning does not mean that the message has arrived: ``PeerSession/flush(to:)`` waits for that. A call that is
    /// cancelled while it waits sends nothing, and so does one that throws `timedOut` after `timeout`.
    @inlinable
    public nonisolated(nonsending) func send(
        _ payload: some PeerPayload, to peer: PeerID, delivery: PeerSession.Delivery = .reliable,
        timeout: Duration? = nil
    ) async throws {
        try await session.send(bytes: payload.payloadBytes, to: peer, delivery: delivery, timeout: timeout)
    }

    /// Queues a message for several peers. If one is not connected, it throws and sends nothing.
    ///
    /// Each peer gets the message as soon as it has room, and the call returns when the slowest has. One that takes
    /// nothing for `stallTimeout` meanwhile is disconnected, so that it cannot hold up the others for good. The error
    /// `timedOut` names those that had no room within `timeout`, and only they do not get the message.
    public nonisolated(nonsending) func send(
        _ payload: some PeerPayload, to peers: [PeerID], delivery: PeerSession.Delivery = .reliable,
        timeout: Duration? = nil
    ) async throws {
        try await session.send(OutgoingMessage(payload, to: .several(peers), delivery: delivery), timeout: timeout)
    }

    /// Queues a message for every peer, as sending to several does. It is no error if there is none, or if one leaves
    /// meanwhile. If the message is too large for some, the rest get it before the call throws.
    public nonisolated(nonsending) func broadcast(
        _ payload: some PeerPayload, delivery: PeerSession.Delivery = .reliable, timeout: Duration? = nil
    ) async throws {
        try await session.send(OutgoingMessage(payload, to: .everyone, delivery: delivery), timeout: timeout)
    }

    /// Queues a message for a peer without waiting, for code that is not `async`. Messages keep the order of the calls.
    ///
    /// It throws `tooFarBehind`, and sends nothing, while `maximumQueuedBytes` are waiting for the peer.
    @inlinable
    public func enqueue(_ payload: some PeerPayload, to peer: PeerID, delivery: PeerSession.Delivery = .reliable)
        throws(SessionError)
    {
        try session.enqueue(bytes: payload.payloadBytes, to: peer, delivery: delivery)
    }

    /// Queues a message for several peers without waiting. If it throws, none of them gets the message.
    public func enqueue(_ payload: some PeerPayload, to peers: [PeerID], delivery: PeerSession.Delivery = .reliable)
        throws(SessionError)
    {
        try session.enqueue(OutgoingMessage(payload, to: .several(peers), delivery: delivery))
    }

    /// Queues a message for every peer without waiting. If some are too far behind, or the message is too large for
    /// them, the rest get it before the call throws.
    public func enqueueBroadcast(_ payload: some PeerPayload, delivery: PeerSession.Delivery = .reliable)
        throws(SessionError)
    {
        try session.enqueue(OutgoingMessage(payload, to: .everyone, delivery: delivery))
    }
}

extension PeerGroup: PeerMessaging {}

extension OutgoingMessage {
    fileprivate init(_ payload: some PeerPayload, to recipients: Recipients, delivery: PeerSession.Delivery) {
        self.init(bytes: payload.payloadBytes, recipients: recipients, delivery: delivery)
    }
}
