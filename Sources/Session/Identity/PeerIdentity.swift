/// A private key and a display name. It is new on each launch unless the program saves it.
public struct PeerIdentity: Sendable, CustomStringConvertible, CustomReflectable {
    /// What other peers know this identity as.
    public let peerID: PeerID
    let keys: KeyPair

    /// Creates an identity with a new key. The name has 1 to 63 bytes of UTF-8.
    public init(displayName: String) throws(SessionError) {
        try self.init(privateKey: Cryptography.randomBytes(KeyPair.keySize), displayName: displayName)
    }

    package init(privateKey: [UInt8], displayName: String) throws(SessionError) {
        keys = try KeyPair(privateKey: privateKey)
        peerID = try PeerID(fingerprint: Fingerprint(publicKey: keys.publicKey), displayName: displayName)
    }

    var privateKey: [UInt8] { keys.privateKey }

    /// The same key, and so the same peer, under another display name.
    public func renamed(_ displayName: String) throws(SessionError) -> PeerIdentity {
        try PeerIdentity(privateKey: privateKey, displayName: displayName)
    }

    /// The peer ID. The private key is never printed.
    public var description: String { peerID.description }

    /// Shows the peer ID only, which keeps the private key out of logs and dumps.
    public var customMirror: Mirror { Mirror(self, children: ["peerID": peerID]) }
}
