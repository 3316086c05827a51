extension DNSMessage {
    /// Decodes one datagram. Nothing in the result refers to `bytes`.
    ///
    /// A record whose data breaks the rules of its type does not fail the message: it becomes
    /// ``RecordData/opaque(_:)`` with a ``RecordData/problem``.
    @inlinable
    public init(decoding bytes: some Collection<UInt8>) throws(DNSDecodingError) {
        let inPlace: Result<DNSMessage, DNSDecodingError>? = bytes.withContiguousStorageIfAvailable {
            Self.decode(UnsafeRawBufferPointer($0))
        }
        self = try (inPlace ?? Array(bytes).withUnsafeBytes(Self.decode)).get()
    }

    @usableFromInline
    static func decode(_ bytes: UnsafeRawBufferPointer) -> Result<DNSMessage, DNSDecodingError> {
        withUnsafeTemporaryAllocation(of: RecentNames.Slot.self, capacity: RecentNames.slotCount) { slots in
            var decoder: MessageDecoder = MessageDecoder(WireReader(bytes), names: RecentNames(slots: slots))
            do throws(DNSDecodingError) {
                return .success(try decoder.readMessage())
            } catch {
                return .failure(error)
            }
        }
    }
}

private struct MessageDecoder: ~Copyable {
    private static var shortestQuestion: Int { 5 }
    private static var shortestRecord: Int { 11 }

    private var reader: WireReader
    private var names: RecentNames
    private var promisedEntries: Int = 0
    private var foundEntries: Int = 0

    init(_ reader: WireReader, names: consuming RecentNames) {
        self.reader = reader
        self.names = names
    }

    mutating func readMessage() throws(DNSDecodingError) -> DNSMessage {
        guard reader.remaining >= DNSMessage.headerLength else {
            throw DNSDecodingError(.truncatedHeader(length: reader.remaining), at: 0)
        }
        let id: UInt16 = try reader.read()
        let flags: DNSFlags = DNSFlags(rawValue: try reader.read())
        let (questions, answers, authorities, additionals): (Int, Int, Int, Int) =
            try (readCount(), readCount(), readCount(), readCount())
        var message: DNSMessage = try DNSMessage(
            id: id, flags: flags, questions: readQuestions(questions), answers: readRecords(answers),
            authorities: readRecords(authorities), additionals: readRecords(additionals))
        if reader.remaining > 0 { message.trailingBytes = reader.unreadBytes }
        return message
    }

    private mutating func readCount() throws(DNSDecodingError) -> Int {
        let count: Int = Int(try reader.read(UInt16.self))
        promisedEntries += count
        return count
    }

    private mutating func readOwner(layout: inout NameLayout) throws(DNSDecodingError) -> DNSName {
        guard reader.remaining > 0 else {
            throw DNSDecodingError(.missingEntries(promised: promisedEntries, found: foundEntries), at: reader.offset)
        }
        foundEntries += 1
        return try names.read(from: &reader, layout: &layout)
    }

    private mutating func readQuestions(_ count: Int) throws(DNSDecodingError) -> [DNSQuestion] {
        if count == 0 { return [] }
        var questions: [DNSQuestion] = []
        // A count is only a claim: reserve no more than the remaining bytes could hold.
        questions.reserveCapacity(min(count, reader.remaining / Self.shortestQuestion))
        for _ in 0..<count {
            var layout: NameLayout = .automatic
            let name: DNSName = try readOwner(layout: &layout)
            let type: RecordType = RecordType(rawValue: try reader.read())
            let classField: UInt16 = try reader.read()
            var question: DNSQuestion = DNSQuestion(
                name: name, type: type, recordClass: RecordClass(rawValue: classField),
                unicastResponse: classField >= 0x8000)
            question.layout.owner = layout
            questions.append(question)
        }
        return questions
    }

    private mutating func readRecords(_ count: Int) throws(DNSDecodingError) -> [ResourceRecord] {
        if count == 0 { return [] }
        var records: [ResourceRecord] = []
        records.reserveCapacity(min(count, reader.remaining / Self.shortestRecord))
        for _ in 0..<count {
            var layout: NameLayouts = NameLayouts()
            let name: DNSName = try readOwner(layout: &layout.owner)
            let type: RecordType = RecordType(rawValue: try reader.read())
            let classField: UInt16 = try reader.read()
            let ttl: UInt32 = try reader.read()
            let length: UInt16 = try reader.read()
            let data: RecordData = RecordData(type, from: try reader.readRegion(Int(length)), &names, &layout)
            records.append(ResourceRecord(name: name, classField: classField, ttl: ttl, data: data, layout: layout))
        }
        return records
    }
}
