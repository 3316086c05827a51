extension PeerIdentity {
    // Every version starts with the magic and its number, and ends with the SHA-256 of all before it.
    private static let magic: [UInt8] = Array("VCNYID".utf8)
    private static let formatVersion: UInt8 = 1

    /// The private key and the name as bytes, for a keychain. Whoever has them can act as this peer.
    public var exported: [UInt8] {
        let name: [UInt8] = Array(peerID.displayName.utf8)
        let body: [UInt8] = Self.magic + [Self.formatVersion] + privateKey + [UInt8(name.count)] + name
        guard let checksum = try? SHA256Hasher.hash(body) else {
            preconditionFailure("SHA-256 failed, although it made this identity's fingerprint")
        }
        return body + checksum
    }

    /// Restores an identity from ``exported``.
    ///
    /// It throws `damagedIdentity` if a byte has changed, and `incompatible` for the format of a later version.
    public init(exported: [UInt8]) throws(SessionError) {
        try self.init(exported: exported, origin: "the exported identity", remedy: "")
    }

    init(exported: [UInt8], origin: String, remedy: String) throws(SessionError) {
        func damage(_ detail: String) -> SessionError {
            SessionError(.damagedIdentity, "\(origin) is damaged: \(detail)\(remedy)")
        }
        guard exported.starts(with: Self.magic) else {
            throw damage(exported.isEmpty ? "it is empty" : "it does not start as a Vicinity identity does")
        }
        let body: [UInt8] = exported.dropLast(SHA256Hasher.digestSize)
        guard body.count > Self.magic.count, try SHA256Hasher.hash(body)[...] == exported[body.count...] else {
            throw damage("its checksum does not match")
        }
        let version: UInt8 = body[Self.magic.count]
        guard version == Self.formatVersion else {
            throw SessionError(.incompatible, "\(origin) has format version \(version); update Vicinity to read it")
        }
        let fields: ArraySlice<UInt8> = body.dropFirst(Self.magic.count + 1)
        let name: ArraySlice<UInt8> = fields.dropFirst(KeyPair.keySize + 1)
        guard (1...63).contains(name.count), fields.dropFirst(KeyPair.keySize).first == UInt8(name.count),
            let displayName = String(validating: name, as: UTF8.self)
        else { throw damage("its display name is unreadable") }
        try self.init(privateKey: Array(fields.prefix(KeyPair.keySize)), displayName: displayName)
    }
}
