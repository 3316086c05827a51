import Testing

@testable import peertool

/// A response for `a.local. TXT "cafe"`, whose last row in a dump has a text column that looks like hex.
private let message = "0000840000000001000000000161056c6f63616c00001000010000007800050463616665"
private let query = "0000000000010000000000000161056c6f63616c0000010001"
private let pairs = [UInt8](hex: message)!.map { String(hex: [$0]) }

private func read(_ text: String, isOnePerLine: Bool = false) throws(HexLine.Problem) -> [String] {
    var messages = HexMessages(isOnePerLine: isOnePerLine)
    for line in text.split(separator: "\n", omittingEmptySubsequences: false) { try messages.add(line: String(line)) }
    try messages.finish()
    return messages.takeFound().map { String(hex: $0) }
}

private func wrap(_ text: String, at width: Int, with separator: String = "\n") -> String {
    stride(from: 0, to: text.count, by: width).map { text.dropFirst($0).prefix(width) }.joined(separator: separator)
}

struct HexInputTests {
    private static let spellings: [String] = [
        message, message.uppercased(), "0x" + message, "  \(message)\t", "\"\(message)\"", "# a reply\n\(message)",
        pairs.joined(separator: " "), pairs.joined(separator: ":"), pairs.joined(separator: "-"),
        pairs.joined(separator: "\u{a0}"), pairs.joined(separator: "\n"), pairs.map { #"\x"# + $0 }.joined(),
        pairs.map { "0x" + $0 }.joined(), pairs.map { "0X" + $0 }.joined(separator: " "),
        "{" + pairs.map { "0x" + $0.dropFirst($0.hasPrefix("0") ? 1 : 0) }.joined(separator: ", ") + "};",
        wrap(message, at: 4, with: " "), wrap(message, at: 4, with: "  "), wrap(message, at: 4, with: ":"),
        wrap(message, at: 4, with: ": "), wrap(message, at: 8, with: " "), wrap(message, at: 32, with: "\n\n"),
        wrap(pairs.joined(separator: ":"), at: 40),
        "0000 84 00 0000 0001 0000 0000\n01 61 05 6c6f63616c 00\n0010 0001 00000078 0005\n04 63616665",
    ]

    @Test(arguments: spellings)
    func hexIsReadAsPeoplePasteIt(text: String) throws {
        #expect(try read(text) == [message])
    }

    @Test func aMessageMayBeWrappedAtAnyColumn() throws {
        for width in 1...message.count { #expect(try read(wrap(message, at: width)) == [message], "\(width)") }
    }

    @Test(arguments: [
        """
        0000   00 00 84 00 00 00 00 01 00 00 00 00 01 61 05 6c   .............a.l
        0010   6f 63 61 6c 00 00 10 00 01 00 00 00 78 00 05 04   ocal........x...
        0020   63 61 66 65                                       cafe
        """,
        """
        00000000: 0000 8400 0000 0001 0000 0000 0161 056c  .............a.l
        00000010: 6f63 616c 0000 1000 0100 0000 7800 0504  ocal........x...
        00000020: 6361 6665                                cafe
        """,
        """
        00000000  00 00 84 00 00 00 00 01  00 00 00 00 01 61 05 6c  |.............a.l|
        00000010  6f 63 61 6c 00 00 10 00  01 00 00 00 78 00 05 04  |ocal........x...|
        00000020  63 61 66 65                                       |cafe|
        00000024
        """,
        """
        0000 00 00 84 00 00 00 00 01 00 00 00 00 01 61 05 6c .............a.l
        0010 6f 63 61 6c 00 00 10 00 01 00 00 00 78 00 05 04 ocal........x...
        0020 63 61 66 65 cafe
        """,
    ])
    func offsetsAndTextColumnsAreNotData(dump: String) throws {
        #expect(try read(dump) == [message])
        #expect(try read("\(dump)\n\(dump)\n\n\(query)") == [message, message, query])
    }

    @Test func aStarRepeatsTheRowAboveIt() throws {
        #expect(try read("0000  00 01 02 03\n*\n000c  ff") == ["000102030001020300010203ff"])
    }

    @Test func messagesAreToldApartWhetherOrNotTheyAreWrapped() throws {
        #expect(try read("\(message)\n\(query)\n\(query)ffff") == [message, query, query + "ffff"])
        #expect(try read("\(wrap(message, at: 24))\n\(wrap(query, at: 24))") == [message, query])
        #expect(try read(wrap(message + "dead", at: 24)) == [message + "dead"])
    }

    @Test func trailingBytesDoNotSwallowTheNextWrappedMessage() throws {
        #expect(try read("\(wrap(message + "00", at: 24))\n\(wrap(query, at: 24))") == [message + "00", query])
    }

    @Test func aWrappedLineThatReadsAsAQueryForTheRootStartsNoMessage() throws {
        let lines = [
            "000084000000000100000000" + "016100" + "00630001000000780011", "ffffffff0001000000000000" + "0000010001",
        ]
        #expect(try read(lines.joined(separator: "\n")) == [lines.joined()])
    }

    @Test func aBrokenMessageDoesNotSwallowItsNeighbours() throws {
        let (cut, loop) = (String(message.prefix(30)), "000000000001000000000000c00c00010001")
        for lines in [[query, cut, query], [query, "0000", query], [loop, loop, cut, query], [cut, query]] {
            #expect(try read(lines.joined(separator: "\n")) == lines)
        }
        #expect(try read("00\n0000\n", isOnePerLine: true) == ["00", "0000"])
    }

    @Test(arguments: [
        ("00 0g", "'g' in '0g' is not a hex digit"), ("000", "odd"), ("00 0 0 00", "'0' has an odd number"),
        ("0000  00 01 02 03\n0008  04 05", "the offset is 0x8, but the rows above end at 0x4"),
        ("0000  00 01 02 O3", "'O3' is not pairs of hex digits"), ("0000000 0000 0084", "swap each pair"),
        (String(repeating: "f", count: 140_000), "longer than a datagram"),
    ])
    func whatIsNotHexIsRefusedWithTheCause(text: String, words: String) {
        #expect(#expect(throws: HexLine.Problem.self) { try read(text) }?.message.contains(words) == true)
    }

    @Test func theFormOfTheInputShowsInItsFirstBytes() {
        #expect(PacketInput(start: [UInt8](hex: message)!) == .raw)
        #expect(PacketInput(start: [UInt8](hex: "fffe" + message.dropFirst(4))!) == .raw)
        #expect(PacketInput(start: Array("\u{feff}00\r\n00".utf8)) == .hex)
        #expect(PacketInput(start: [0xd4, 0xc3, 0xb2, 0xa1]) == .capture)
    }
}
