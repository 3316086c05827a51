import Testing

@testable import peertool

struct TextTests {
    @Test func interpolatedTextCannotActOnATerminal() {
        let hostile = "a\u{1b}]0;x\u{7}\r\n\t\u{9b}\u{202e}"
        let text: StyledText = "\(hostile, .bold)\t\(hostile)"
        let escaped = #"a\x1b]0;x\x07\r\n\t\u{9b}\u{202e}"#
        #expect(text.rendered(colour: false) == "\(escaped)\t\(escaped)")
        #expect(text.rendered(colour: true) == "\u{1b}[1m\(escaped)\u{1b}[0m\t\(escaped)")
    }

    @Test func bytesThatAreNotUTF8AreSpelledOut() {
        #expect(String(escaping: [0xff, 0xc3, 0xa9, 0xe7, 0x8c, 0x41, 0, 0x80]) == #"\xffé\xe7\x8cA\x00\x80"#)
    }

    @Test(arguments: [
        ("abc", 3), ("e\u{301}", 1), ("会議室", 6), ("한글", 4), ("ＡＢ", 4), ("ｱ", 1), ("🖨", 1), ("🎉", 2), ("🇳🇱", 2),
    ])
    func widthCountsColumns(text: String, width: Int) {
        #expect(text.displayWidth == width)
    }

    @Test func aWideCharacterIsNeverCutInHalf() {
        let text: StyledText = "a\("会議室", .bold)"
        #expect((0...7).map { text.truncated(to: $0).plain } == ["", "…", "a…", "a…", "a会…", "a会…", "a会議…", "a会議室"])
        #expect(text.wrapped(to: 4).map(\.plain) == ["a会", "議室"])
    }

    @Test func aTableAlignsWideCharactersAndDropsItsLastColumnsWhenNarrow() {
        let table = Table(
            columns: [
                Table.Column("NAME", atLeast: 5), Table.Column("PORT", atLeast: 4), Table.Column("TXT", atLeast: 4),
            ],
            rows: [["会議室", "631", "a=1 b=2"], ["kitchen", "80", ""]])
        #expect(table.lines(width: 80).map(\.plain) == ["NAME     PORT  TXT", "会議室   631   a=1 b=2", "kitchen  80"])
        #expect(table.lines(width: 11).map(\.plain) == ["NAME   PORT", "会議…  631", "kitc…  80"])
        for width in 1..<30 { #expect(table.lines(width: width).allSatisfy { $0.width <= width }) }
    }

    @Test func aProgressBarShowsTheRecentRateAndTheTimeLeft() {
        var bar = ProgressBar(title: "a.bin", total: 100_000_000)
        // 40 MB were there from an earlier attempt.
        bar.record(40_000_000, at: .seconds(0))
        bar.record(50_000_000, at: .seconds(2))
        #expect(bar.row(width: 44).plain == "a.bin [#####-----]  50% 5.00 MB/s  0:10 left")
        for second in 3...6 { bar.record(50_000_000, at: .seconds(second)) }
        #expect(bar.row(width: 44).plain.hasSuffix("0 B/s  -:-- left"))
        for width in 12..<100 { #expect(bar.row(width: width).width <= width) }
    }

    @Test func unitsKeepThreeDigits() {
        #expect(
            [0, 999, 1000, 999_999, 12_340_000].map(Units.bytes) == ["0 B", "999 B", "1.00 kB", "1.00 MB", "12.3 MB"])
        #expect([0.2, 59.5, 3723].map(Units.clock) == ["0:01", "1:00", "1:02:03"])
        #expect(Units.time(.microseconds(1250)) == "1.25 ms")
    }
}
