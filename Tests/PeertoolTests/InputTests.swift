import MDNS
import Testing

@testable import peertool

extension InputLines {
    init(_ bytes: some Collection<UInt8>, chunkSize: Int = 1000, limit: Int = 1000) {
        let rest = Guarded(ArraySlice(bytes))
        self.init(name: "'file'", limit: limit) {
            rest.withLock { rest in
                defer { rest = rest.dropFirst(chunkSize) }
                return rest.isEmpty ? nil : Array(rest.prefix(chunkSize))
            }
        }
    }
}

struct InputTests {
    func all(_ lines: InputLines) async throws -> [String] {
        var (lines, result) = (lines, [String]())
        while let line = try await lines.next() { result.append(String(decoding: line, as: UTF8.self)) }
        return result
    }

    @Test(arguments: 1...8)
    func linesDoNotDependOnHowReadsSplitThem(chunkSize: Int) async throws {
        let lines = InputLines("\u{feff}one\r\n\r\ntwo\n\nlast".utf8, chunkSize: chunkSize)
        #expect(try await all(lines) == ["one", "", "two", "", "last"])
    }

    @Test func anEndlessLineIsRefused() async {
        await #expect(throws: Failure.usage("line 2 of 'file' is longer than 4 bytes")) {
            try await all(InputLines("four\nfive!".utf8, chunkSize: 2, limit: 4))
        }
    }

    @Test func utf16IsNamed() async {
        await #expect(throws: Failure.usage("'file' is UTF-16; save it as UTF-8")) {
            try await all(InputLines([0xff, 0xfe, 0x7b, 0]))
        }
    }

    @Test func aKeyThatIsCutShortWaitsForItsRest() {
        var bytes: ArraySlice<UInt8> = [0xe7, 0x8c]
        #expect(Key.take(from: &bytes) == nil)
        bytes += [0xab, 0x1b, 0x5b]
        #expect(Key.take(from: &bytes) == .text("猫"))
        #expect(Key.take(from: &bytes) == nil)
        bytes += "3~\u{1b}[1;5C\u{1b}".utf8
        #expect((0..<4).map { _ in Key.take(from: &bytes) } == [.delete, .unknown, .escape, nil])
    }

    func editor(after typed: String) -> LineEditor {
        var (editor, bytes) = (LineEditor(), ArraySlice(typed.utf8))
        while let key = Key.take(from: &bytes) { editor.apply(key) }
        return editor
    }

    @Test(arguments: [
        ("ab\u{7f}c", "ac"), ("e\u{301}\u{7f}", ""), ("ac\u{1b}[Db", "abc"), ("bc\u{1}a\u{5}d", "abcd"),
        ("one two \u{17}", "one "), ("ab\u{1b}[D\u{15}", "b"), ("ab\u{1b}[H\u{1b}[3~", "b"), ("\u{7f}\u{1b}[C", ""),
    ])
    func editingKeysActAsInAShell(typed: String, line: String) {
        #expect(editor(after: typed).text == line)
    }

    @Test func aLongLineScrollsToKeepTheCursorInView() {
        let content = editor(after: "一二三四五六").content(prompt: "> ", columns: 9)
        #expect(content.rows.map(\.plain) == ["> 四五六"])
        #expect(content.cursorColumn == 8)
    }
}
