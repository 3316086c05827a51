import DNSWire
import Testing

struct DecodingTests {
    private static func query(count: Int, _ body: String) -> [UInt8] {
        hex("0000 0000") + bigEndian(UInt16(count)) + hex("0000 0000 0000" + body)
    }

    @Test func headerBitsAndTopBitsAreRead() throws {
        let message = try decodeExactly(
            hex("beef afc3 0001 0000 0001 0000  016100 00ff 8003  c00c 0001 8001 ffffffff 0004 c0000201  dead"))
        #expect(message.id == 0xbeef && message.flags.opcode == 5 && message.flags.responseCode == 3)
        #expect(message.flags.isResponse && message.flags.isAuthoritative)
        #expect(message.flags.isTruncated && message.flags.isRecursionDesired)
        #expect(
            message.description == """
                ;; ->>HEADER<<- opcode: UPDATE, status: NXDOMAIN, id: 48879
                ;; flags: qr aa tc rd ra z; QUERY: 1, ANSWER: 0, AUTHORITY: 1, ADDITIONAL: 0

                ;; QUESTION SECTION:
                ;a.\t\tCH\tANY ; unicast-response

                ;; AUTHORITY SECTION:
                a.\t4294967295\tIN\tA\t192.0.2.1 ; cache-flush

                ;; TRAILING BYTES:
                ; dead
                """)
    }

    /// The first name is `a.b.` at byte 12, and the second, a pointer to it, is at byte 21.
    @Test(arguments: [
        ("0161016200", "a.b."), ("0161 c00e", "a.b."), ("c00c", "a.b."), ("c015", "a.b."), ("0141 c015", "A.a.b."),
        ("c010", "."), ("0178 c010", "x."), ("0178 c000", "x."),
    ])
    func anyLegalCompressionIsWrittenBackAsItCame(third: String, text: String) throws {
        let bytes = Self.query(count: 3, "0161016200 00010001  c00c 00010001 \(third) 00010001")
        #expect(try decodeExactly(bytes).questions.map(\.name.description) == ["a.b.", "a.b.", text])
    }

    @Test func aPointerIntoDataOfAnotherTypeIsFollowed() throws {
        var bytes = response(type: .txt, data: hex("026869 00")) + hex("c01f 0001 0001 00000078 0004 c0000201")
        bytes[7] = 2
        #expect(try decodeExactly(bytes).answers[1].name == name("hi"))
    }

    @Test(arguments: [
        ([], DNSDecodingError(.truncatedHeader(length: 0), at: 0)),
        (query(count: 65535, "00 00010001"), .init(.missingEntries(promised: 65535, found: 1), at: 17)),
        (query(count: 1, "0561"), .init(.truncatedName, at: 12)),
        (query(count: 1, "0161 c0"), .init(.truncatedName, at: 14)),
        (query(count: 1, "00 0001 00"), .init(.truncatedField(needed: 2, available: 1), at: 15)),
        (query(count: 1, "4100 00010001"), .init(.reservedLabelType(byte: 0x41), at: 12)),
        (query(count: 1, "8000 00010001"), .init(.reservedLabelType(byte: 0x80), at: 12)),
        (query(count: 1, "c00c 00010001"), .init(.pointerLoop(target: 12), at: 12)),
        (query(count: 1, "0161 c00c 00010001"), .init(.pointerLoop(target: 12), at: 14)),
        (query(count: 2, "00 0001 c011  c00f 00010001"), .init(.pointerLoop(target: 17), at: 15)),
        (query(count: 1, "ffff 00010001"), .init(.forwardPointer(target: 0x3fff), at: 12)),
        (query(count: 1, String(repeating: "0161", count: 128) + "00 00010001"), .init(.nameTooLong, at: 12)),
        (
            Array(response(type: .a, data: [1, 2, 3, 4]).dropLast()),
            .init(.truncatedField(needed: 4, available: 3), at: 31)
        ),
    ])
    func aFaultIsNamedWithItsOffset(bytes: [UInt8], error: DNSDecodingError) {
        #expect(throws: error) { try DNSMessage(decoding: bytes) }
    }

    @Test func aNameCannotGrowPastTheLimitThroughPointers() {
        let half = String(repeating: "0161", count: 64)
        #expect(throws: DNSDecodingError(.nameTooLong, at: 145)) {
            try DNSMessage(decoding: Self.query(count: 2, "\(half) 00 00010001 \(half) c00c 00010001"))
        }
    }

    @Test func theWorkForOneNameIsBounded() throws {
        func chain(_ links: Int) -> [UInt8] {
            let targets = [12] + (0..<links - 1).map { 19 + 6 * $0 }
            return Self.query(count: links + 1, "016100 00010001")
                + targets.flatMap { bigEndian(0xc000 | UInt16($0)) + hex("00010001") }
        }
        #expect(try decodeExactly(chain(255)).questions.last?.name == name("a"))
        #expect(throws: DNSDecodingError(.tooManyPointers, at: 19 + 6 * 255)) { try DNSMessage(decoding: chain(256)) }
    }

    @Test func offsetsCountFromTheStartOfAnyCollection() throws {
        let bytes = response(type: .ptr, data: hex("c00c"))
        let expected = try DNSMessage(decoding: bytes)
        #expect(try DNSMessage(decoding: ([9, 9] + bytes)[2...]) == expected)
        #expect(try DNSMessage(decoding: bytes.lazy.map { $0 }) == expected)
    }
}
