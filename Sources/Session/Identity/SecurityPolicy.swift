/// A secret of 32 random bytes that both sides must hold. A password is too easy to guess for this.
public struct SharedKey: Sendable, CustomStringConvertible, CustomReflectable {
    let bytes: [UInt8]

    /// Creates a key from exactly 32 bytes.
    public init(bytes: [UInt8]) throws(SessionError) {
        guard bytes.count == 32 else {
            throw SessionError(.invalidArgument, "a shared key has exactly 32 bytes, and this one has \(bytes.count)")
        }
        self.bytes = bytes
    }

    /// A placeholder. The key is never printed.
    public var description: String { "SharedKey" }

    /// Shows nothing, which keeps the key out of logs and dumps.
    public var customMirror: Mirror { Mirror(self, children: []) }
}

/// What the handshake has shown about the other side of a connection.
public struct PeerCredentials: Hashable, Sendable {
    /// The peer, which has proved that it holds the key of this fingerprint.
    public let peer: PeerID
    /// Six digits. If people see the same ones on both devices, nobody sits in the middle.
    public let comparisonCode: String
    /// Whether everything after the handshake is encrypted.
    public let isEncrypted: Bool
    /// The other end of the TCP connection.
    public let endpoint: Endpoint

    /// Creates credentials, for a test or a preview.
    public init(peer: PeerID, comparisonCode: String, isEncrypted: Bool, endpoint: Endpoint) {
        self.peer = peer
        self.comparisonCode = comparisonCode
        self.isEncrypted = isEncrypted
        self.endpoint = endpoint
    }
}

/// Whom to talk to, and how. It applies to every connection: outgoing, incoming, and those within a mesh.
///
/// With no trust store, pin, shared key or `verifyPeer`, encryption stops eavesdroppers but not an impostor. Each of them makes
/// encryption required, whatever `encryption` says.
public struct SecurityPolicy: Sendable {
    /// One side's wish about encryption.
    public enum Encryption: String, Hashable, Sendable, CaseIterable {
        /// Always encrypt, and fail with a peer that has chosen `none`.
        case required
        /// Encrypt unless the peer has chosen `none`.
        case optional
        /// Never encrypt, and fail with a peer that has chosen `required`.
        case none
    }

    /// This side's wish about encryption.
    public var encryption: Encryption
    /// If set, only peers with these fingerprints pass.
    public var pinnedFingerprints: Set<Fingerprint>?
    /// If set, only peers that hold the same key pass.
    public var sharedKey: SharedKey?
    /// If set, it judges each peer after the handshake, before any context is sent or shown. It may take its time, for
    /// instance while people compare codes; its task is cancelled if the connection ends first.
    public var verifyPeer: (@Sendable (PeerCredentials) async -> Bool)?

    /// Whether to take connections from public addresses that are not on this machine's networks, although nothing here
    /// authenticates peers. Anyone on the internet who can reach the machine can then invite it.
    public var allowsPublicAddresses: Bool = false

    /// If set, only the peers that it remembers pass. A stranger passes with one of its tickets, or if `verifyPeer` approves,
    /// and is then remembered. `verifyPeer` is asked about strangers only.
    package var trustStore: TrustStore?
    /// Lets a stranger's invitation reach an advertiser's app, which can accept it only after `Invitation.trustPeer()`.
    package var showsStrangersInvitations: Bool = false

    /// Creates a policy that lets in the peers of a trust store, and the holders of its tickets.
    ///
    /// With `approveStranger`, which becomes `verifyPeer`, a person can also let in a stranger by its comparison code.
    public init(trusting store: TrustStore, approveStranger: (@Sendable (PeerCredentials) async -> Bool)? = nil) {
        self.init(verifyPeer: approveStranger)
        trustStore = store
    }

    /// Creates a policy. The default encrypts and lets any key pass.
    public init(
        encryption: Encryption = .required, pinnedFingerprints: Set<Fingerprint>? = nil, sharedKey: SharedKey? = nil,
        verifyPeer: (@Sendable (PeerCredentials) async -> Bool)? = nil
    ) {
        self.encryption = encryption
        self.pinnedFingerprints = pinnedFingerprints
        self.sharedKey = sharedKey
        self.verifyPeer = verifyPeer
    }

    /// Whether the key passes the pins.
    func allows(_ fingerprint: Fingerprint) -> Bool { pinnedFingerprints?.contains(fingerprint) ?? true }

    /// The policy for one connection. Plaintext stays out of reach unless the policy allows it.
    func preferring(_ wish: Encryption) -> SecurityPolicy {
        var policy = self
        if wish == .required || encryption == .optional { policy.encryption = wish }
        return policy
    }

    /// Only a hint, since it does not read the store's file.
    func remembers(_ key: Fingerprint) -> Bool { trustStore?.contains(key: key) == true }

    var authenticatesPeers: Bool {
        pinnedFingerprints != nil || sharedKey != nil || verifyPeer != nil || trustStore != nil
    }

    var effectiveEncryption: Encryption { authenticatesPeers ? .required : encryption }
}
