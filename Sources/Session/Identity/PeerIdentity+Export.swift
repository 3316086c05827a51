extension PeerIdentity {
    private static let envelope: StoredEnvelope = StoredEnvelope(
        magic: "VCNYID", latestVersion: 1, noun: "identity", damageCode: .damagedIdentity)

    /// The private key and the name as bytes, for a keychain. Whoever has them can act as this peer.
    public var exported: [UInt8] {
        var fields = privateKey
        fields.appendName(peerID.displayName)
        guard let bytes = try? Self.envelope.seal(fields, version: 1) else {
            preconditionFailure("SHA-256 failed, although it made this identity's fingerprint")
        }
        return bytes
    }

    /// Restores an identity from ``exported``.
    ///
    /// It throws `damagedIdentity` if a byte has changed, and `incompatible` for the format of a later version.
    public init(exported: [UInt8]) throws(SessionError) {
        try self.init(exported: exported, origin: "the exported identity", remedy: "")
    }

    init(exported: [UInt8], origin: String, remedy: String) throws(SessionError) {
        self = try Self.envelope.open(exported, origin: origin, remedy: remedy) { fields, _ throws(SessionError) in
            let name = fields.dropFirst(KeyPair.keySize + 1)
            guard (1...63).contains(name.count), fields[KeyPair.keySize] == name.count,
                let displayName = String(exactlyUTF8: name)
            else { return nil }
            return try PeerIdentity(privateKey: Array(fields.prefix(KeyPair.keySize)), displayName: displayName)
        }
    }
}
