/// Protects the records of one direction, in order. Without a key it passes them through.
struct RecordCipher {
    private let cipher: AESGCM?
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
        counter += 1
    }

    mutating func open(_ record: UnsafeMutableRawBufferPointer) throws(SessionError) -> UnsafeRawBufferPointer {
        guard let cipher else { return UnsafeRawBufferPointer(record) }
        guard cipher.open(record, counter: counter) else {
            throw .violation("a record failed authentication, so it was changed or replayed on the way")
        }
        counter += 1
        return UnsafeRawBufferPointer(rebasing: record.dropLast(AESGCM.tagSize))
    }
}
