/// What identities and trust stores are kept in: a magic, a version, the fields, and the SHA-256 of all that.
///
/// Every version keeps this shape, which tells a newer file from a damaged one.
struct StoredEnvelope {
    let magic: String
    let latestVersion: UInt8
    /// What it holds, for messages.
    let noun: String
    let damageCode: SessionError.Code

    func seal(_ fields: [UInt8], version: UInt8) throws(SessionError) -> [UInt8] {
        let body = magic.utf8 + [version] + fields
        return body + (try SHA256Hasher.hash(body))
    }

    /// `read` gives `nil` for fields that make no sense.
    func open<Value>(
        _ bytes: [UInt8], origin: String, remedy: String,
        read: (_ fields: [UInt8], _ version: UInt8) throws(SessionError) -> Value?
    ) throws(SessionError) -> Value {
        func damage(_ detail: String) -> SessionError {
            SessionError(damageCode, "\(origin) is damaged: \(detail)\(remedy)")
        }
        guard bytes.starts(with: magic.utf8) else {
            throw damage(bytes.isEmpty ? "it is empty" : "it does not start as a Vicinity \(noun) does")
        }
        let body: [UInt8] = bytes.dropLast(SHA256Hasher.digestSize)
        guard body.count > magic.utf8.count, try SHA256Hasher.hash(body)[...] == bytes[body.count...] else {
            throw damage("its checksum does not match")
        }
        let found = body[magic.utf8.count]
        guard (1...latestVersion).contains(found) else {
            throw SessionError(.incompatible, "\(origin) has format version \(found); update Vicinity to read it")
        }
        guard let value = try read(Array(body.dropFirst(magic.utf8.count + 1)), found) else {
            throw damage("a name or a length in it is unreadable")
        }
        return value
    }
}
