/// What each side says about itself inside the handshake.
struct Hello {
    static let nonceSize: Int = 32
    private static let preferences: [SecurityPolicy.Encryption] = [.none, .optional, .required]

    var nonce: [UInt8]
    var encryption: SecurityPolicy.Encryption
    var displayName: String

    var bytes: [UInt8] {
        var bytes: [UInt8] = nonce + [UInt8(Self.preferences.prefix { $0 != encryption }.count)]
        bytes.appendName(displayName)
        return bytes
    }

    static func read(_ payload: [UInt8]) throws(SessionError) -> Hello {
        try FieldReader.reading(payload) { reader throws(SessionError) in
            let nonce: [UInt8] = try reader.array(nonceSize)
            let preference: Int = Int(try reader.integer(UInt8.self))
            guard preferences.indices.contains(preference) else {
                throw .violation("encryption preference \(preference) is unknown")
            }
            return Hello(nonce: nonce, encryption: preferences[preference], displayName: try reader.name())
        }
    }

    func peerID(publicKey: [UInt8]) throws(SessionError) -> PeerID {
        guard let peer = try? PeerID(fingerprint: Fingerprint(publicKey: publicKey), displayName: displayName) else {
            throw .violation("the peer's display name is too long")
        }
        return peer
    }
}

extension SecurityPolicy.Encryption {
    /// Whether a connection between the two preferences is encrypted.
    func combined(with theirs: Self, of peer: PeerID) throws(SessionError) -> Bool {
        switch (self, theirs) {
        case (.none, .required):
            throw SessionError(
                .encryptionMismatch, "\(peer.displayName) requires encryption, and it is turned off here")
        case (.required, .none):
            throw SessionError(
                .encryptionMismatch, "\(peer.displayName) has encryption turned off, and it is required here")
        default:
            return self != .none && theirs != .none
        }
    }
}

/// Six digits that neither side can steer: the inviter commits to its nonce before it sees the receiver's.
enum ComparisonCode {
    static func commitment(to nonce: [UInt8]) throws(SessionError) -> [UInt8] {
        try SHA256Hasher.hash(Array("vicinity commit".utf8) + nonce)
    }

    static func derive(handshakeHash: [UInt8], inviterNonce: [UInt8], receiverNonce: [UInt8]) throws(SessionError)
        -> String
    {
        let digest: [UInt8] = try SHA256Hasher.hash(
            Array("vicinity code".utf8) + handshakeHash + inviterNonce + receiverNonce)
        let number: UInt64 = digest.prefix(8).reduce(0) { $0 << 8 | UInt64($1) }
        return String(String(1_000_000 + number % 1_000_000).dropFirst())
    }
}
