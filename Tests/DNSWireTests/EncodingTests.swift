import DNSWire
import Testing

struct EncodingTests {
    private func pointer(_ index: Int) -> ResourceRecord {
        ResourceRecord(name: name("_x._tcp.local"), ttl: 4500, data: .ptr(name("service\(index)._x._tcp.local")))
    }

    private func text(strings: Int) throws -> ResourceRecord {
        let data = try TXTRecord(strings: repeatElement([UInt8](repeating: 0x78, count: 255), count: strings))
        return ResourceRecord(name: name("big.example"), ttl: 1, data: .txt(data))
    }

    @Test func namesCompressAsInRFC1035() throws {
        let questions = ["F.ISI.ARPA", "FOO.F.ISI.ARPA", "ARPA", "."].map { DNSQuestion(name: name($0), type: .a) }
        #expect(
            try DNSMessage(questions: questions).encoded().dropFirst(12)
                == hex("0146 03495349 0441525041 00 00010001  03464f4f c00c 00010001  c012 00010001  00 00010001")[...])
    }

    @Test func compressionNeverChangesSpelling() throws {
        let message = DNSMessage(questions: ["a.local", "A.local"].map { DNSQuestion(name: name($0), type: .a) })
        #expect(try message.encoded().suffix(8) == hex("0141 c00e 00010001"))
    }

    @Test func aLegacyReplySpellsOutServiceTargetsAndBindingsAlwaysDo() {
        func data(_ data: RecordData, isLegacy: Bool) -> [UInt8] {
            var writer = DNSMessageWriter(flags: .response, budget: 512, isLegacyUnicast: isLegacy)
            _ = writer.append(ResourceRecord(name: name("a.local"), ttl: 1, data: data), to: .answer)
            return Array(writer.bytes[31...])
        }
        let service = RecordData.srv(SRVRecord(port: 80, target: .local))
        #expect(data(service, isLegacy: false) == hex("0000 0000 0050 c00e"))
        #expect(data(service, isLegacy: true) == hex("0000 0000 0050 056c6f63616c00"))
        #expect(data(.nsec(NSECRecord(nextName: .local, types: [])), isLegacy: true) == hex("056c6f63616c00"))
        #expect(data(.ptr(.local), isLegacy: true) == hex("c00e"))
        #expect(data(.svcb(SVCBRecord(priority: 1, target: .local)), isLegacy: false) == hex("0001 056c6f63616c00"))
    }

    @Test func changingOneTTLChangesExactlyItsFourBytes() throws {
        for bytes in Fixture.payloads {
            var message = try DNSMessage(decoding: bytes)
            guard !message.answers.isEmpty else { continue }
            message.answers[0].ttl ^= .max
            let edited = try message.encoded()
            let changed = zip(bytes, edited).enumerated().filter { $1.0 != $1.1 }.map(\.offset)
            #expect(edited.count == bytes.count && changed.count == 4 && changed[3] - changed[0] == 3)
        }
    }

    @Test func anEditThatStrandsAPointerCompressesAfresh() throws {
        var message = try DNSMessage(decoding: response(type: .ptr, data: hex("0162 c00e")))
        message.answers[0].name = name("aa.local")
        #expect(
            try message.encoded().dropFirst(12) == hex("026161 056c6f63616c00 000c 0001 00000078 0004 0162 c00f")[...])
        message.answers[0].name = name("a.LOCAL")
        #expect(try message.encoded().suffix(9) == hex("0162 056c6f63616c00"))
    }

    @Test func anAddedRecordLeavesTheOthersAsTheyWere() throws {
        let bytes = response(type: .ptr, data: hex("0162 056c6f63616c00"))
        var message = try DNSMessage(decoding: bytes)
        message.additionals = [ResourceRecord(name: name("a.local"), ttl: 0, data: .txt(TXTRecord()))]
        #expect(try message.encoded()[12...] == bytes[12...] + hex("c00c 0010 0001 00000000 0001 00"))
    }

    @Test func namesBeyondTheReachOfAPointerAreSpelledOutAgain() throws {
        let message = DNSMessage(answers: [try text(strings: 64), pointer(1), pointer(2)])
        #expect(try DNSMessage(decoding: message.encoded()) == message)
    }

    @Test func whatOverflowsALengthFieldIsRefused() {
        let data = RecordData.opt([EDNSOption(code: 1, data: [UInt8](repeating: 0, count: 70_000))])
        let message = DNSMessage(answers: [ResourceRecord(name: .local, ttl: 0, data: data)])
        #expect(throws: DNSEncodingError.recordTooLong(name: .local)) { try message.encoded() }
        #expect(throws: DNSEncodingError.recordTooLong(name: .local)) { try message.encoded(budget: 1440) }
        let many = DNSMessage(questions: Array(repeating: DNSQuestion(name: .root, type: .a), count: 65_536))
        #expect(throws: DNSEncodingError.tooManyEntries(count: 65_536)) { try many.encoded() }
    }

    @Test func aWriterTakesAnEntryThatFitsToTheByte() {
        for (budget, fits) in [(23, true), (22, false)] {
            var writer = DNSMessageWriter(id: 7, flags: .query, budget: budget)
            let wasAppended = writer.append(DNSQuestion(name: .local, type: .a))
            writer.flags.isTruncated = true
            #expect(wasAppended == fits && writer.isEmpty != fits)
            #expect(
                writer.bytes
                    == hex(fits ? "0007 0200 0001 000000000000 056c6f63616c00 00010001" : "0007 0200 0000 000000000000")
            )
        }
    }

    @Test func aRecordThatIsRolledBackTakesItsCompressionEntriesWithIt() throws {
        var writer = DNSMessageWriter(flags: .response, budget: 200)
        let small = ResourceRecord(name: name("big.example"), ttl: 1, data: .ptr(name("service2._x._tcp.local")))
        var results = [writer.append(pointer(1), to: .answer)]
        let checkpoint = writer.checkpoint
        results.append(writer.append(pointer(2), to: .additional))
        writer.rollBack(to: checkpoint)
        results += [writer.append(try text(strings: 1), to: .answer), writer.append(small, to: .answer)]
        #expect(results == [true, true, false, true])
        #expect(try DNSMessage(decoding: writer.bytes) == DNSMessage(flags: .response, answers: [pointer(1), small]))
    }

    @Test func aLongQueryCarriesOnWithTheTruncatedBit() throws {
        let question = DNSQuestion(name: name("_x._tcp.local"), type: .ptr)
        let packets = try DNSMessage(questions: [question], answers: (100..<300).map(pointer)).encoded(budget: 1440)
        let parts = try packets.map { try DNSMessage(decoding: $0) }
        #expect(parts.flatMap(\.answers) == (100..<300).map(pointer))
        #expect(parts.map(\.questions) == [[question], [], [], []])
        #expect(parts.map(\.flags.isTruncated) == [true, true, true, false])
        // Each further answer takes 25 bytes.
        #expect(packets.dropLast().allSatisfy { (1416...1440).contains($0.count) })
    }

    @Test func aRecordAboveTheBudgetTravelsAlone() throws {
        let records = [pointer(1), try text(strings: 34), pointer(2)]
        let parts = try DNSMessage(flags: .response, answers: records).encoded(budget: 1440).map {
            try decodeExactly($0)
        }
        #expect(parts == records.map { DNSMessage(flags: .response, answers: [$0]) })
    }
}
