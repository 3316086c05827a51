extension PeerSession {
    /// How a message travels.
    @nonexhaustive
    public enum Delivery: Hashable, Sendable {
        /// It arrives once and in order, or the connection ends.
        case reliable
        /// It goes by UDP, and can be lost or overtaken. Above 1,200 bytes, or where UDP is blocked, it goes as a
        /// reliable message.
        case unreliable
    }

    /// Queues a message for a peer. It suspends while 1 MiB is already waiting for that peer.
    ///
    /// Returning does not mean that the message has arrived: `flush()` waits for that.
    public nonisolated(nonsending) func send(_ bytes: [UInt8], to peer: PeerID, delivery: Delivery = .reliable)
        async throws
    {
        try Task.checkCancellation()
        let waiting: (PendingSend, [Link])? = try loop.withLock { () throws(SessionError) in
            try enqueue(bytes, on: CollectionOfOne(driver.link(to: peer)), delivery: delivery)
        }
        if let (send, links) = waiting { try await wait(for: send, on: links) }
    }

    /// Queues a message for several peers. If one is not connected, it throws and sends nothing.
    ///
    /// Each peer gets the message as soon as it has room, and the call returns when the slowest has. One that takes
    /// nothing for `stallTimeout` meanwhile is disconnected, so that it cannot hold up the others for good.
    public nonisolated(nonsending) func send(_ bytes: [UInt8], to peers: [PeerID], delivery: Delivery = .reliable)
        async throws
    {
        try Task.checkCancellation()
        let waiting: (PendingSend, [Link])? = try loop.withLock { () throws(SessionError) in
            try enqueue(bytes, on: Set(peers).map(driver.link(to:)), delivery: delivery)
        }
        if let (send, links) = waiting { try await wait(for: send, on: links) }
    }

    /// Queues a message for every peer that is connected now, as sending to several peers does. It is no error if there
    /// is none, or if one leaves meanwhile. If the message is too large for some, the rest get it before the call throws.
    public nonisolated(nonsending) func broadcast(_ bytes: [UInt8], delivery: Delivery = .reliable) async throws {
        try Task.checkCancellation()
        var refusal: SessionError?
        let waiting: (PendingSend, [Link])? = try loop.withLock { () throws(SessionError) in
            guard !driver.isClosed else { throw .sessionClosed }
            let links: [Link] = driver.members.values.compactMap(\.link)
            refusal = links.lazy.compactMap { $0.refusal(ofMessageSize: bytes.count) }.first
            let able: [Link] = refusal == nil ? links : links.filter { $0.refusal(ofMessageSize: bytes.count) == nil }
            return try enqueue(bytes, on: able, delivery: delivery)
        }
        do { if let (send, links) = waiting { try await wait(for: send, on: links) } } catch is SessionError {}
        if let refusal { throw refusal }
    }

    /// Waits until every connected peer has received all reliable messages queued so far.
    ///
    /// It throws if one of those connections ends first. Received means in the peer's session, not yet read by its app.
    public func flush() async throws {
        let send: PendingSend = PendingSend()
        let links: [Link] = loop.withLock {
            let links: [Link] = driver.members.values.compactMap(\.link)
            for link in links { link.awaitReceipt(for: send) }
            return links
        }
        try await wait(for: send, on: links)
    }

    /// Gives what to wait for if some link has no room.
    private func enqueue(_ bytes: [UInt8], on links: some Collection<Link>, delivery: Delivery) throws(SessionError)
        -> (PendingSend, [Link])?
    {
        for link in links { if let refusal = link.refusal(ofMessageSize: bytes.count) { throw refusal } }
        var send: PendingSend?
        for link in links where !link.trySend(bytes, delivery: delivery) {
            let pending: PendingSend = send ?? PendingSend(isShared: links.count > 1)
            link.sendLater(bytes, for: pending)
            send = pending
        }
        return send.map { ($0, Array(links)) }
    }

    private nonisolated(nonsending) func wait(for send: PendingSend, on links: [Link]) async throws {
        try await send.wait(on: loop) { for link in links { link.withdrawCancelledSends() } }
    }
}
