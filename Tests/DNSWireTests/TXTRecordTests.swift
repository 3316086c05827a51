import DNSWire
import Testing

struct TXTRecordTests {
    @Test func theExampleOfRFC6763HasItsBytes() {
        let txt: TXTRecord = ["key": "value", "paper": "A4", "passreq": nil]
        #expect(txt.wireBytes == Array("\u{09}key=value\u{08}paper=A4\u{07}passreq".utf8))
    }

    @Test func thePairViewFollowsSection6WhileTheStringsStayAsSent() throws {
        let strings =
            ["a=1", "A=2", "flag", "empty=", "", "=orphan", "eq=x=y"].map { Array($0.utf8) } + [hex("723dff00")]
        let txt = try TXTRecord(strings: strings)
        #expect(txt.strings.map(Array.init) == strings)
        #expect(txt.pairs.map(\.key) == ["a", "flag", "empty", "eq", "r"])
        #expect(txt.pairs.map(\.value) == [[0x31], nil, [], Array("x=y".utf8), [0xff, 0]])
        #expect(txt["A"]?.text == "1" && txt["r"]?.text == nil)
        #expect(txt["missing"] == nil && txt[""] == nil && txt["fla"] == nil)
    }

    @Test func bothEmptyFormsAreEqualAndKeepTheirBytes() throws {
        let forms = try [[], [0]].map { try decodeExactly(response(type: .txt, data: $0)).answers[0].data }
        #expect(Set(forms) == [.txt(TXTRecord())])
        #expect(try TXTRecord(pairs: []).wireBytes == [0])
        #expect(try TXTRecord(strings: [[UInt8]]()).wireBytes == [0])
    }

    @Test(arguments: [
        ([TXTRecord.Pair(key: "")], TXTRecordError.emptyKey), ([.init(key: "a=b")], .invalidKey("a=b")),
        ([.init(key: "é")], .invalidKey("é")), ([.init(key: "a\n")], .invalidKey("a\n")),
        ([.init(key: "a"), .init(key: "A", value: "1")], .duplicateKey("A")),
        ([.init(key: "k", value: String(repeating: "é", count: 127))], .stringTooLong(length: 256)),
    ])
    func aBadPairNamesTheRule(pairs: [TXTRecord.Pair], error: TXTRecordError) {
        #expect(throws: error) { try TXTRecord(pairs: pairs) }
    }

    @Test func aRecordFitsItsLengthField() {
        let strings = repeatElement([UInt8](repeating: 0, count: 255), count: 256)
        #expect(throws: TXTRecordError.recordTooLong(length: 65536)) { try TXTRecord(strings: strings) }
    }

    @Test func editsKeepTheOrderAndAFailedOneChangesNothing() throws {
        var txt = try TXTRecord(strings: ["a=1", "b=2", "A=3"].map(\.utf8))
        try txt.set("A", to: "9")
        try txt.set("c", to: nil)
        #expect(throws: TXTRecordError.emptyKey) { try txt.set("", to: "x") }
        #expect(txt == ["A": "9", "b": "2", "c": nil])
        for key in ["a", "B", "c"] { txt.remove(key) }
        #expect(txt.wireBytes == [0])
        try txt.set("only", to: "")
        #expect(txt.wireBytes == [5] + "only=".utf8)
    }

    @Test func aDictionaryIsOrderedByKey() throws {
        #expect(try TXTRecord(validating: ["b": "2", "c": "3", "a": "1"]) == ["a": "1", "b": "2", "c": "3"])
    }
}
