/// The fewest peers that make a session, including the local one.
public let kMCSessionMinimumNumberOfPeers: Int = 2
/// Apple's limit, which apps size their lists by. A session here takes 64 peers besides the local one.
public let kMCSessionMaximumNumberOfPeers: Int = 8

/// Where a peer stands in a session.
#if _runtime(_ObjC)
@objc
#endif
public enum MCSessionState: Int, Sendable {
    /// It has left, or the invitation has failed.
    case notConnected
    /// An invitation is under way.
    case connecting
    /// Data can flow.
    case connected
}

/// How a message travels.
public enum MCSessionSendDataMode: Int, Sendable {
    /// It arrives once and in order, or the peer is lost.
    case reliable
    /// It can be lost or overtaken, and is dropped for a peer that is behind.
    case unreliable
}

/// A session's wish about encryption.
public enum MCEncryptionPreference: Int, Sendable {
    /// Encrypt, unless the inviter has chosen `none`.
    case optional
    /// Always encrypt, and fail with a peer that has chosen `none`.
    case required
    /// Invite in plaintext, and fail with a peer that has chosen `required`.
    case none
}
