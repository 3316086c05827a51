import DNSWire
import Testing

struct NameTests {
    @Test func anInstanceNameWithDotsAndBackslashesIsOneLabel() throws {
        let instance = try name("_ipp._tcp.local").prepending(label: #"Lab 2.1 \ East"#)
        #expect(instance.labelCount == 4)
        #expect(instance.firstLabel.map(Array.init) == Array(#"Lab 2.1 \ East"#.utf8))
        #expect(instance.description == #"Lab\0322\.1\032\\\032East._ipp._tcp.local."#)
        #expect(name(#"Lab 2\.1 \\ East._ipp._tcp.local"#) == instance)
    }

    @Test func onlyASCIILettersFold() {
        #expect(Set([name("Kitchen._HAP._tcp.local"), name("kitchen._hap._TCP.LOCAL.")]).count == 1)
        #expect(name("É.local") != name("é.local"))
        #expect(name("\u{e9}.local") != name("e\u{301}.local"))
    }

    @Test(arguments: [0, 5, 6, 7, 13, 14, 15])
    func everyByteFoldsRightlyAtEveryPlaceInAWord(padding: Int) throws {
        for byte in UInt8.min...UInt8.max {
            let pair = try [byte, byte ^ 0x20].map { try DNSName(labels: [repeatElement(7, count: padding) + [$0]]) }
            let isLetter = (0x61...0x7a).contains(byte | 0x20)
            #expect((pair[0] == pair[1]) == isLetter)
            #expect(!isLetter || pair[0].hashValue == pair[1].hashValue)
        }
    }

    @Test func everyByteSurvivesPresentationForm() throws {
        for byte in UInt8.min...UInt8.max {
            let original = try DNSName(labels: [[byte, 0x31], [byte]])
            #expect(try DNSName(parsing: original.description).wireBytes == [2, byte, 0x31, 1, byte, 0])
        }
    }

    @Test(arguments: [
        ("", DNSNameError.emptyLabel), ("a..b", .emptyLabel), (".a", .emptyLabel), ("a..", .emptyLabel),
        (#"a\"#, .invalidEscape(offset: 1)), (#"ab\25"#, .invalidEscape(offset: 2)),
        (#"\256"#, .invalidEscape(offset: 0)), (String(repeating: "é", count: 32), .labelTooLong(length: 64)),
    ])
    func badTextNamesTheRule(text: String, error: DNSNameError) {
        #expect(throws: error) { try DNSName(parsing: text) }
    }

    @Test func aNameHolds255BytesAndTheFinalZero() throws {
        func labels(last: Int) -> [String] { [63, 63, 63, last].map { String(repeating: "x", count: $0) } }
        let longest = try DNSName(labels: labels(last: 62))
        #expect(longest.wireBytes.count == 256)
        let message = DNSMessage(questions: [DNSQuestion(name: longest, type: .a)])
        #expect(try DNSMessage(decoding: message.encoded()) == message)
        #expect(throws: DNSNameError.nameTooLong(length: 257)) { try DNSName(labels: labels(last: 63)) }
        #expect(throws: DNSNameError.nameTooLong(length: 258)) { try longest.prepending(label: "a") }
        #expect(throws: DNSNameError.nameTooLong(length: 262)) { try longest.appending(.local) }
    }

    @Test func suffixesEndAtLabelBoundaries() {
        #expect(name("a._tcp.LOCAL").hasSuffix(name("_tcp.local")))
        #expect(DNSName.local.hasSuffix(.local) && DNSName.local.hasSuffix(.root))
        #expect(!name(#"x\005local"#).hasSuffix(.local))
        #expect(!DNSName.local.hasSuffix(name("a.local")))
    }

    @Test func theRootHasNoLabels() throws {
        #expect(name(".").labels.isEmpty && DNSName.root.description == ".")
        #expect(DNSName.root.parent == nil && DNSName.root.firstLabel == nil)
        #expect(DNSName.local.parent == .root)
        #expect(try name("a").appending(.local).wireBytes == hex("0161 056c6f63616c 00"))
    }

    @Test func typesAndClassesParseByNameOrNumber() {
        #expect(["srv", "SRV", "TYPE33", "33"].map { RecordType($0) } == [.srv, .srv, .srv, .srv])
        #expect(["", "TYPE", "TYPE65536", "+1", "SVR"].compactMap { RecordType($0) }.isEmpty)
        #expect(RecordType(rawValue: 1234).description == "TYPE1234")
        #expect(RecordClass("in") == .internet && RecordClass("CLASS32769") == nil)
    }
}
