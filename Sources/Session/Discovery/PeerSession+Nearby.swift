extension PeerSession {
    /// Invites a peer that a browser found, and returns once it is connected. Cancel the task to cancel the invitation.
    ///
    /// - Parameters:
    ///   - peer: Whom to invite. Whoever answers at its addresses must hold its key.
    ///   - context: Bytes that the peer sees with the invitation.
    ///   - timeout: How long to wait for the answer.
    @discardableResult
    public func invite(
        _ peer: NearbyPeer, context: [UInt8] = [], timeout: Duration = .seconds(30)
    ) async throws -> PeerID {
        do {
            return try await invite(at: peer.endpoints, expecting: peer.id, context: context, timeout: timeout)
        } catch let error as SessionError {
            localPeer.discovery.reconfirm(peer, after: error)
            throw error
        }
    }
}

extension PeerDiscovery {
    /// Has the peer's services checked if the error suggests that they are stale (RFC 6762 §10.4).
    func reconfirm(_ peer: NearbyPeer, after error: SessionError) {
        guard [.unreachable, .wrongPeer, .connectionLost].contains(error.code) else { return }
        for name in [peer.instanceName] + peer.otherInstanceNames { reconfirm(instanceName: name, type: peer.type) }
    }
}
