import DNSWire
import Testing

@testable import peertool

private func encode(_ text: String) throws -> String {
    String(hex: try DNSMessage(json: JSON(parsing: text.utf8)).encoded())
}

private func compact(_ hex: String) -> String { hex.filter { !$0.isWhitespace } }

private func decode(_ hex: String) -> JSON { PacketReport(bytes: [UInt8](hex: compact(hex))!).json }

struct MessageJSONTests {
    /// Every flag, every type, odd compression, a padded and a garbled NSEC, a large OPT size, and trailing bytes.
    private static let everything = """
        1234 ffff 0001 000b 0000 0001  03ff2e61 056c6f63616c 00 00ff 8003
        c00c 0001 8001 00000078 0004 c0000201
        c01b 001c 0001 ffffffff 0010 fe800000000000000000000000000001
        0162 056c6f63616c 00 000c 0001 00000001 0004 0163c010
        c016 0021 0001 00000001 0008 000100020003 c00c
        c00c 0010 0001 00000001 0006 0161 00 02ff00
        c00c 0010 0001 00000001 0000
        c00c 002f 0001 00000001 0008 c00c 0000 0002 4000
        c00c 002f 0001 00000001 0003 c0ff 01
        c00c 000d 0001 00000001 0004 0161 01ff
        c00c 0006 0001 00000001 0017 00 c010 0000000100000002000000030000000400000005
        c00c 0041 0001 00000001 000e 0001 c00c 0003000201bb 029b0000
        00 0029 9000 00001194 0006 000400020102  dead
        """

    @Test func theFieldsAloneRebuildTheBytes() throws {
        let json = decode(Self.everything)
        #expect(json["answers"]?.array?.count == 11 && json["hex"] == nil)
        #expect(try encode(json.description) == compact(Self.everything))
    }

    @Test func anyReadableChangeOfOneByteAlsoComesBack() throws {
        let original = [UInt8](hex: compact(Self.everything))!
        var readable = 0
        for index in original.indices {
            for flip in [0x01, 0x80] as [UInt8] {
                var bytes = original
                bytes[index] ^= flip
                let report = PacketReport(bytes: bytes)
                guard report.isReadable else { continue }
                readable += 1
                #expect(try encode(report.json.description) == String(hex: bytes))
            }
        }
        #expect(readable > original.count)
    }

    @Test func anEditedFieldChangesOnlyItsOwnBytes() throws {
        let edited = decode(Self.everything).description.replacing(#""ttl":120"#, with: #""ttl":4500"#)
        #expect(try encode(edited) == compact(Self.everything).replacing("00000078", with: "00001194"))
    }

    @Test func editedTypesWinOverTheRecordedBitmap() throws {
        let edited = decode(Self.everything).description.replacing(#""types":["A"]"#, with: #""types":["NS"]"#)
        #expect(try encode(edited).contains("0005c00c000120"))
    }

    @Test(arguments: [
        (
            #"{"name":"a.b","type":"a","address":"192.0.2.1"}"#,
            "8400 0000 0001 0000 0000 0161016200 0001 0001 00000078 0004 c0000201"
        ),
        (
            #"{"answers":[{"name":"a.b.","type":33,"ttl":"5","cacheFlush":true,"port":80,"target":"b"}]}"#,
            "8400 0000 0001 0000 0000 0161016200 0021 8001 00000005 0008 0000 0000 0050 c00e"
        ),
        (#"{"name":"a","type":"TXT","ttl":0}"#, "8400 0000 0001 0000 0000 016100 0010 0001 00000000 0001 00"),
        (#"{"name":"a","type":"A","ttl":0,"hex":"01"}"#, "8400 0000 0001 0000 0000 016100 0001 0001 00000000 0001 01"),
        (
            #"{"questions":[{"name":"a","type":"ANY","unicastResponse":true}]}"#,
            "0000 0001 0000 0000 0000 016100 00ff 8001"
        ),
        (#"{"flags":512,"answers":null}"#, "0200 0000 0000 0000 0000"),
    ])
    func whatIsTypedByHandNeedsNoLayout(text: String, hexAfterID: String) throws {
        #expect(try encode(text) == "0000" + compact(hexAfterID))
    }

    @Test(arguments: [
        (
            #"{"answers":[{"name":"a","type":"SRV","port":65536}]}"#,
            "answers[0].port: expected a whole number from 0 to 65535"
        ),
        (#"{"name":"a","type":"A","address":"::1"}"#, "address: expected an IPv4 address"),
        (#"{"name":"a..b","type":"A"}"#, "name: a name cannot have an empty label"),
        (#"{"name":"a","type":"TXT","text":"x"}"#, "text: unknown key; the keys here are name, type, ttl, strings"),
        (#"{"name":"a","type":"TXT","strings":[1]}"#, "strings: expected an array, each element a string"),
        (#"{"name":"a","type":"MX"}"#, "hex: missing"), (#"{"flags":["xx"]}"#, "flags: expected"),
        (#"{"answer":[]}"#, "answer: unknown key"), ("7", "expected an object"),
        (
            #"{"questions":[{"name":"a","type":1,"layout":{"name":{"labels":0,"pointer":16384}}}]}"#,
            "questions[0].layout.name"
        ),
    ])
    func aFaultNamesItsPathAndItsRule(text: String, start: String) {
        #expect(#expect(throws: JSONFields.Problem.self) { try encode(text) }?.description.hasPrefix(start) == true)
    }

    @Test func aPointerThatLeadsNowhereIsNotWritten() throws {
        let text = #"{"questions":[{"name":"a","type":1,"layout":{"name":{"labels":0,"pointer":9000}}}]}"#
        #expect(try encode(text) == compact("0000 0000 0001 0000 0000 0000 016100 0001 0001"))
    }

    @Test func anUnreadableDatagramPointsAtTheByte() {
        let report = PacketReport(bytes: [UInt8](hex: "000000000001000000000000c00c")!)
        #expect(report.json["offset"] == 12 && report.json["error"] == "a compression pointer loops back to byte 12")
        #expect(
            report.text.map(\.plain)[2...3] == [
                "; 0000  00 00 00 00 00 01 00 00 00 00 00 00 c0 0c",
                ";                                           ^^",
            ])
    }

    @Test func documentsMaySpanLinesAndABrokenOneCostsOnlyItself() {
        var documents = JSONDocuments()
        let lines = [#"{"a":"}\"["}"#, "", "{", #" "b": ["#, "{}]", "}", #"{"c":[1"#, "{}", "["]
        var found = lines.enumerated().flatMap { documents.add(Array($1.utf8), number: $0 + 1) }
        found += documents.finish()
        #expect(found.map(\.firstLine) == [1, 3, 7, 8, 9])
    }
}
