/// Protects the records of one direction, in order. Without a key it passes them through.
struct RecordCipher {
    private var cipher: AESGCM?
    private var counter: UInt64 = 0

    static var plaintext: RecordCipher { RecordCipher(cipher: nil) }
    /// The most content that one record holds.
    static let capacity: Int = ProtocolLimits.recordSize - AESGCM.tagSize

    init(cipher: AESGCM?) { self.cipher = cipher }

    /// Turns the content from `start` on into a record's body.
    mutating func seal(_ output: inout [UInt8], from start: Int) throws(SessionError) {
        guard let cipher else { return }
        output.append(contentsOf: repeatElement(0, count: AESGCM.tagSize))
        guard output.withUnsafeMutableBytes({ cipher.seal($0.droppingFirst(start), counter: counter) }) else {
            throw .encryptionFailed
        }
        try advance()
    }

    mutating func open(_ record: UnsafeMutableRawBufferPointer) throws(SessionError) -> UnsafeRawBufferPointer {
        guard let cipher else { return UnsafeRawBufferPointer(record) }
        guard cipher.open(record, counter: counter) else {
            throw .violation("a record failed authentication, so it was changed or replayed on the way")
        }
        try advance()
        return UnsafeRawBufferPointer(rebasing: record.dropLast(AESGCM.tagSize))
    }

    /// Noise's REKEY keeps what one key protects far below the point where AES-GCM's guarantees weaken.
    private mutating func advance() throws(SessionError) {
        counter += 1
        guard counter % ProtocolLimits.recordsPerKey == 0, let old = cipher else { return }
        cipher = try AESGCM(key: Array(old.sealed(Array(repeating: 0, count: 32), counter: .max).prefix(32)))
    }
}
