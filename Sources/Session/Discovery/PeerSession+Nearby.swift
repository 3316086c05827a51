extension PeerSession {
    /// Invites a peer that a browser found, and returns once it is connected. Cancel the task to cancel the invitation.
    ///
    /// - Parameters:
    ///   - peer: Whom to invite. Whoever answers at its addresses must hold its key.
    ///   - context: Up to 60,000 bytes that the peer sees with the invitation.
    ///   - timeout: How long to wait for the answer.
    @discardableResult
    public func invite(
        _ peer: NearbyPeer, context: some PeerPayload = [UInt8](), timeout: Duration = .seconds(30)
    ) async throws -> PeerID {
        do {
            return try await invite(
                by: peer.routes, expecting: peer.id, context: context.payloadBytes, timeout: timeout)
        } catch let error as SessionError {
            localPeer.discovery.reconfirm(peer, after: error)
            throw error
        }
    }

    /// Invites a peer by its ID, such as one that the app has stored, and returns once it is connected.
    ///
    /// A running browser or group of the same `LocalPeer` supplies the addresses. The timeout covers the wait for it to
    /// see the peer, and the error is `unreachable` if it does not.
    @discardableResult
    public func invite(_ peer: PeerID, context: some PeerPayload = [UInt8](), timeout: Duration = .seconds(30))
        async throws -> PeerID
    {
        let context = context.payloadBytes
        try InvitationRequest.check(timeout: timeout)
        try InvitationRequest.check(context: context)
        let deadline = loop.now + TimeSpan(timeout)
        while true {
            if let member = credentials(of: peer)?.peer { return member }
            if let nearby = loop.withLock({ localPeer.browsers.sighting(of: peer) }) {
                return try await invite(
                    nearby, context: context, timeout: max(deadline - loop.now, .milliseconds(1)).duration)
            }
            do {
                if let member = try await call({ try search(for: peer, until: deadline, call: $0) }) { return member }
            } catch is AlreadyFound {}
        }
    }

    private struct AlreadyFound: Error {}

    /// It looks once more, since the lock has been released since the caller did.
    private func search(for peer: PeerID, until deadline: Instant, call: CallID) throws -> SessionCommand {
        guard localPeer.browsers.sighting(of: peer) == nil, !driver.read({ $0.members(of: id) }).contains(peer) else {
            throw AlreadyFound()
        }
        guard !localPeer.browsers.isEmpty else {
            throw SessionError(
                .unreachable, "the addresses of \(peer) are unknown: start a browser with this session's LocalPeer")
        }
        try loop.startForSessions()
        return .search(peer, until: deadline, call)
    }
}

extension PeerDiscovery {
    /// Has the peer's services checked if the error suggests that they are stale (RFC 6762 §10.4).
    func reconfirm(_ peer: NearbyPeer, after error: SessionError) {
        if [.unreachable, .wrongPeer, .connectionLost].contains(error.code) { reconfirm(peer) }
    }

    func reconfirm(_ peer: NearbyPeer) {
        for name in [peer.instanceName] + peer.otherInstanceNames { reconfirm(instanceName: name, type: peer.type) }
    }
}
