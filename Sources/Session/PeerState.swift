/// Where a peer stands in a session. Each attempt reports `connecting`, perhaps `connected`, then `notConnected`.
#if compiler(>=6.2.3)
@nonexhaustive
#endif
public enum PeerState: Hashable, Sendable {
    /// An invitation is under way.
    case connecting
    /// Messages, streams and files can flow.
    case connected
    /// The attempt failed or the connection ended, for this reason.
    case notConnected(SessionError)
}

/// A peer's new state.
public struct PeerStateChange: Hashable, Sendable {
    /// The peer.
    public let peer: PeerID
    /// Where it now stands.
    public let state: PeerState

    /// Creates a change, for a test or a preview.
    public init(peer: PeerID, state: PeerState) {
        self.peer = peer
        self.state = state
    }
}
