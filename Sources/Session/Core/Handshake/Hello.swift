/// What each side says about itself inside the handshake.
struct Hello {
    private static let preferences: [SecurityPolicy.Encryption] = [.none, .optional, .required]

    /// The inviter's nonce, or the receiver's commitment to its own.
    var codeShare: [UInt8]
    var encryption: SecurityPolicy.Encryption
    var displayName: String

    var bytes: [UInt8] {
        var bytes: [UInt8] = codeShare + [UInt8(Self.preferences.prefix { $0 != encryption }.count)]
        bytes.appendName(displayName)
        return bytes
    }

    static func read(_ payload: [UInt8]) throws(SessionError) -> Hello {
        try FieldReader.reading(payload) { reader throws(SessionError) in
            let codeShare: [UInt8] = try reader.array(ComparisonCode.nonceSize)
            let preference: Int = Int(try reader.integer(UInt8.self))
            guard preferences.indices.contains(preference) else {
                throw .violation("encryption preference \(preference) is unknown")
            }
            return Hello(codeShare: codeShare, encryption: preferences[preference], displayName: try reader.name())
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
