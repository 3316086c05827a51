extension DNSMessage {
    /// The message as one datagram.
    ///
    /// Decoded names are compressed as they were, so an unedited message gives the bytes that it came from. If an
    /// edit has moved or changed a name that another points to, the whole message is compressed afresh.
    public func encoded() throws(DNSEncodingError) -> [UInt8] {
        let replay: WireEncoder = try encode(compression: .recorded)
        return replay.recordedPointersHold ? replay.bytes : try encode(compression: .multicast).bytes
    }

    /// The message as datagrams of at most `budget` bytes each, in order, compressed afresh.
    ///
    /// An entry that alone exceeds the budget gets a datagram to itself (RFC 6762 §17). In a query, a datagram that
    /// is followed by more known answers has the TC bit (§7.2). Trailing bytes are left out.
    ///
    /// Receivers apply known answers only if all the questions fit in the first datagram, and see a probe only if it
    /// fits in one. Make several messages of a query that is larger than that.
    public func encoded(budget: Int) throws(DNSEncodingError) -> [[UInt8]] {
        var packets: [[UInt8]] = []
        var writer: DNSMessageWriter = DNSMessageWriter(id: id, flags: flags, budget: budget)
        func place(isKnownAnswer: Bool, _ append: (inout DNSMessageWriter) -> Bool) -> Bool {
            if append(&writer) { return true }
            if !writer.isEmpty {
                if isKnownAnswer { writer.flags.isTruncated = true }
                packets.append(writer.bytes)
                writer = DNSMessageWriter(id: id, flags: flags, budget: budget)
            }
            writer.budget = .max
            defer { writer.budget = budget }
            return append(&writer)
        }
        let hasKnownAnswers: Bool = !flags.isResponse && !answers.isEmpty
        for question in questions { _ = place(isKnownAnswer: hasKnownAnswers) { $0.append(question) } }
        for section in Section.allCases {
            for record in self[section] {
                guard place(isKnownAnswer: hasKnownAnswers && section == .answer, { $0.append(record, to: section) })
                else { throw .recordTooLong(name: record.name) }
            }
        }
        return packets + [writer.bytes]
    }

    private func encode(compression: WireEncoder.Compression) throws(DNSEncodingError) -> WireEncoder {
        var encoder: WireEncoder = WireEncoder(compression: compression, capacity: 512)
        encoder.write(integer: id)
        encoder.write(integer: flags.rawValue)
        for count in [questions.count, answers.count, authorities.count, additionals.count] {
            guard let field = UInt16(exactly: count) else { throw .tooManyEntries(count: count) }
            encoder.write(integer: field)
        }
        for question in questions { encoder.write(question) }
        for record in [answers, authorities, additionals].joined() {
            guard encoder.write(record) else { throw .recordTooLong(name: record.name) }
        }
        encoder.write(bytes: trailingBytes)
        return encoder
    }
}
