/// Where a peer stands in a session. Each attempt reports `connecting`, perhaps `connected`, then `notConnected`.
@nonexhaustive
public enum PeerState: Hashable, Sendable {
    /// An invitation is under way.
    case connecting
    /// Messages, streams and files can flow.
    case connected
    /// The attempt failed or the connection ended, for this reason.
    case notConnected(SessionError)
}
