import DNSWire
import Testing

struct RecordDataTests {
    private static let fooExampleCom = "03666f6f 076578616d706c65 03636f6d 00"
    private static let fooExampleOrg = "03666f6f 076578616d706c65 036f7267 00"

    /// The SVCB rows are the test vectors of RFC 9460 Appendix D; the unknown type is from RFC 3597 §5.
    private static let forms: [(RecordType, String, String)] = [
        (.a, "c0000201", "192.0.2.1"),
        (.aaaa, "20010db8000000000000000000000001", "2001:db8::1"),
        (.ptr, "0162 c00e", "b.local."), (.cname, "c00c", "a.local."), (.ns, "00", "."),
        (.srv, "0001 0002 0000 03615f20 c00e", #"1 2 0 a_\032.local."#),
        (.txt, "03 612262 00 02 5c1b", #""a\"b" "" "\\\027""#), (.txt, "", ##"\# 0"##),
        (.hinfo, "03 783836 05 4c696e7578", #""x86" "Linux""#),
        (.soa, "c00c 0162c00e 00000001 00000002 00000003 00000004 ffffffff", "a.local. b.local. 1 2 3 4 4294967295"),
        (.https, "0000" + fooExampleCom, "0 foo.example.com."),
        (.svcb, "0010" + fooExampleCom + "0003 0002 0035", "16 foo.example.com. port=53"),
        (.svcb, "0001" + fooExampleCom + "029b 0009 68656c6c6fd2716f6f", #"1 foo.example.com. key667="hello\210qoo""#),
        (
            .svcb, "0010" + fooExampleOrg + "0000 0004 00010004  0001 0009 026832 0568332d3139  0004 0004 c0000201",
            #"16 foo.example.org. mandatory=alpn,ipv4hint alpn="h2,h3-19" ipv4hint=192.0.2.1"#
        ),
        (
            .svcb, "0010" + fooExampleOrg + "0001 000c 08665c6f6f2c626172 026832",
            #"16 foo.example.org. alpn="f\\\\oo\\,bar,h2""#
        ),
        (.svcb, "0001 00 0002 0000 0003 0001 35 0005 0004 666f6f62", #"1 . no-default-alpn key3="5" ech=Zm9vYg=="#),
        (RecordType("MX")!, "000a c00c", "10 a.local."), (RecordType("DNAME")!, "0162 c00e", "b.local."),
        (RecordType("RP")!, "c00e 00", "local. ."), (RecordType("PX")!, "0001 c00c c00e", "1 a.local. local."),
        (RecordType(rawValue: 731), "abcdef012345", ##"\# 6 ABCDEF012345"##),
    ]

    @Test(arguments: forms)
    func eachTypeDecodesAndPrints(type: RecordType, data: String, text: String) throws {
        let record = try decodeExactly(response(type: type, data: hex(data))).answers[0]
        #expect(record.description == "a.local.\t120\tIN\t\(type)\t\(text)")
    }

    @Test func theNSECExampleOfRFC4034HasItsBytes() throws {
        let types = [1, 15, 46, 47, 1234].map(RecordType.init(rawValue:))
        let record = NSECRecord(nextName: name("host.example.com"), types: types.reversed() + [.a])
        let bytes = hex("04686f7374 076578616d706c65 03636f6d 00 0006 400100000003 041b") + repeatElement(0, count: 26)
        #expect(RecordData.nsec(record).uncompressedBytes == bytes + [0x20])
        #expect(RecordData.nsec(record).description == "host.example.com. A MX RRSIG NSEC TYPE1234")
        #expect((0..<1300).map(RecordType.init(rawValue:)).filter(record.contains) == types)
    }

    @Test(arguments: ["0004 40000008", "0006 400000080000", "0000 0004 40000008", "0004 00000008 0001 40"])
    func aPaddedOrMisorderedBitmapMeansTheSame(bitmap: String) throws {
        let data = try decodeExactly(response(type: .nsec, data: hex("c00c" + bitmap))).answers[0].data
        #expect(Set([data, .nsec(NSECRecord(nextName: name("A.local"), types: [.a, .aaaa]))]).count == 1)
    }

    @Test(arguments: [
        (RecordType.a, "c00002", DNSDecodingError(.truncatedField(needed: 4, available: 3), at: 31)),
        (.a, "c000020100", .init(.excessData(length: 1), at: 35)),
        (.aaaa, "c0000201", .init(.truncatedField(needed: 16, available: 4), at: 31)),
        (.ptr, "", .init(.truncatedName, at: 31)), (.ptr, "0161", .init(.truncatedName, at: 33)),
        (.srv, "0000 0000 0050 c025", .init(.pointerLoop(target: 37), at: 37)),
        (.txt, "0161 0562", .init(.truncatedField(needed: 5, available: 1), at: 34)),
        (.nsec, "c023 0004 40000008", .init(.forwardPointer(target: 35), at: 31)),
        (.nsec, "c00c 0021 40", .init(.oversizedBitmapBlock(length: 33), at: 33)),
        (.opt, "0004 0008 00", .init(.truncatedField(needed: 8, available: 1), at: 35)),
    ])
    func brokenDataSpoilsOnlyItsOwnRecord(type: RecordType, data: String, problem: DNSDecodingError) throws {
        var bytes = response(type: type, data: hex(data)) + hex("c00c 0001 0001 00000078 0004 c0000201")
        bytes[7] = 2
        let answers = try decodeExactly(bytes).answers
        #expect(answers.map(\.data.problem) == [problem, nil])
        #expect(answers[0].data == .opaque(OpaqueRecord(type: type, bytes: hex(data))))
        #expect(answers[1].data == .address(InternetAddress("192.0.2.1")!))
    }

    @Test func aCompressedNameInOpaqueDataSurvivesAMove() throws {
        var message = try decodeExactly(response(type: RecordType("MX")!, data: hex("000a c00c")))
        let spelledOut = hex("000a 0161 056c6f63616c 00")
        #expect(message.answers[0].data.uncompressedBytes == spelledOut)
        message.answers[0].name = name("moved.local")
        #expect(try DNSMessage(decoding: message.encoded()).answers[0].data.uncompressedBytes == spelledOut)
    }

    @Test func anOPTRecordHasNoClassAndNoFlushBit() throws {
        let bytes = hex("0000 0000 0000 0000 0000 0001  00 0029 9000 01 02 8000 000c 0004 0008 0007020000000001")
        let message = try decodeExactly(bytes)
        let header = EDNSHeader(udpPayloadSize: 0x9000, extendedResponseCode: 1, version: 2, flags: 0x8000)
        #expect(message.additionals[0].edns == header && !message.additionals[0].cacheFlush)
        #expect(message.additionals == [.init(edns: header, options: [.init(code: 4, data: hex("0007020000000001"))])])
        #expect(message.description.hasSuffix("(owner 02:00:00:00:00:01, sequence 7)"))
    }

    @Test func tieBreakBytesAreUncompressedAndKeepTheirCase() throws {
        let compressed = try DNSMessage(decoding: response(type: .srv, data: hex("0000 0000 0050 0148 c00e"))).answers[
            0]
        #expect(compressed.data.uncompressedBytes == hex("0000 0000 0050 0148 056c6f63616c 00"))
        let built = ResourceRecord(
            name: name("a.local"), ttl: 120, data: .srv(.init(port: 80, target: name("h.local"))))
        #expect(Set([compressed, built]).count == 1)
    }
}
