/// Turns the bytes from one socket into the content of its records.
struct RecordReader {
    private var splitter: RecordSplitter = RecordSplitter()
    private var cipher: RecordCipher = .plaintext
    private var awaitsProofOfSharedKey: Bool = false

    mutating func noteHandshake(_ outcome: Opening.Outcome) {
        awaitsProofOfSharedKey = outcome.awaitsProofOfSharedKey
        if outcome.isEncrypted { cipher = RecordCipher(cipher: outcome.handshake.receiving) }
    }

    mutating func nextRecord(from input: inout UnsafeMutableRawBufferPointer, limit: Int) throws(SessionError)
        -> RecordSplitter.Record?
    {
        try splitter.next(from: &input, limit: limit)
    }

    /// Gives `nil` for the empty record with which a receiver hints that the shared keys differ.
    mutating func open(_ body: UnsafeMutableRawBufferPointer) throws(SessionError) -> FieldReader? {
        if awaitsProofOfSharedKey, body.isEmpty { return nil }
        awaitsProofOfSharedKey = false
        return FieldReader(try cipher.open(body))
    }

    mutating func dropUnfinishedRecord() { splitter = RecordSplitter() }
}
