import Foundation
import Session
import Testing

@testable import peertool

/// What people type, and what it is taken for.
struct TypedWordsTests {
    @Test(arguments: [
        ("3fa9c2d1", ["real"]), ("3FA9C2D1", ["real"]), ("3fa9c2d100", ["real"]), ("deadbeef", []),
        ("cafe", ["cafe"]), ("3fa9", ["real", "3fa9"]), ("Real", ["real"]),
    ])
    func aNameDoesNotPassForAFingerprint(text: String, names: [String]) throws {
        let peers =
            try [peer("real", "3fa9c2d1")] + ["3fa9c2d1", "3fa9", "deadbeef", "cafe"].map { try peer($0, "11") }
        #expect(PeerPattern(text).select(from: peers).map(\.displayName) == names)
    }

    @Test(
        arguments: [
            ("album notes.txt", nil, "album notes.txt", "album"), ("drop album", "drop", "album", nil),
            ("_album._tcp album", "_album._tcp", "album", nil), ("./album notes.txt", nil, "./album notes.txt", nil),
            ("album", nil, "album", nil), ("drop", nil, "drop", nil), ("*.jpg album", nil, "*.jpg album", nil),
            ("- album", nil, "- album", nil),
        ] as [(String, String?, String, String?)])
    func aFirstWordThatExistsIsAPath(line: String, type: String?, paths: String, doubtful: String?) {
        let operands = SendOperands(line.components(separatedBy: " "), hasText: false) { $0 == "album" }
        #expect(operands.type == type)
        #expect(operands.paths == paths.components(separatedBy: " "))
        #expect(operands.doubtfulPath == doubtful)
    }

    @Test(
        arguments: [[0x63, 0xe9], [0xc3, 0xa9, 0xff], Array("é\u{10ffe9}".utf8), Array("plain é".utf8)] as [[UInt8]])
    func anyBytesSurviveAsAnArgument(bytes: [UInt8]) {
        #expect(String(keepingRawBytes: bytes).rawBytes == bytes)
    }

    @Test(arguments: [(["-"], nil), (["-", "a"], nil), (["a", "b"], "c"), ([], "c")] as [([String], String?)])
    func standardInputNeedsANameAndANameNeedsOnePath(paths: [String], name: String?) {
        #expect(throws: Failure.self) { try Upload.sources(for: paths, named: name) }
    }

    @Test func aBarWithoutATotalShowsWhatHasGone() {
        var bar = ProgressBar(title: "dump.sql", total: nil)
        bar.record(0, at: .zero)
        bar.record(3_000_000, at: .seconds(2))
        #expect(bar.row(width: 80).plain == "dump.sql  3.00 MB  1.50 MB/s")
    }

    @Test func textNeedsNoPathAfterTheType() {
        #expect(SendOperands(["drop"], hasText: true) { _ in false }.type == "drop")
    }

    @Test(arguments: [("~", "/h"), ("~/", "/h/"), ("~/a b/~", "/h/a b/~"), ("a/~", "a/~"), ("~$a.docx", "~$a.docx")])
    func aTildeThatTheShellLeftIsExpanded(path: String, expanded: String) throws {
        #expect(try Home.expandingTilde(in: path, home: "/h") == expanded)
    }

    @Test func aTildeThatIsNobodysHomeIsRefused() {
        #expect(throws: Failure.self) { try Home.expandingTilde(in: "~no such user/x") }
        #expect(throws: Failure.self) { try Home.expandingTilde(in: "~/x", home: nil) }
    }

    @Test func everyFlagThatTakesAPathExpandsIt() throws {
        let home = try #require(Home.folder)
        for command in Command.all {
            for option in command.options where ["FILE", "DIR", "PATH"].contains(option.valueName) {
                let words = command.words + command.operands.filter(\.isRequired).map(\.name) + [option.name + "=~/x"]
                guard case .run(_, let arguments) = try ArgumentParser(commands: Command.all).parse(words) else {
                    throw Failure(.failure, "not a run")
                }
                #expect(arguments[option] == home + "/x", "\(words)")
            }
        }
    }

    @Test(
        arguments: [("y", true), (" YES\r", true), ("n", false), ("", false), (nil, false), ("t", nil), ("yn", nil)]
            as [(String?, Bool?)])
    func aSlipAtAPromptIsNoAnswer(answer: String?, meaning: Bool?) {
        #expect(Question.meaning(of: answer) == meaning)
    }

    @Test(arguments: [
        ("_x._tcp.,_sub", ["_sub"]), ("_x._tcp,_a,b", ["_a", "b"]), ("_a._sub._x._tcp.local.", ["_a"]), ("x", []),
    ])
    func subtypesMayBeWrittenInTheType(text: String, subtypes: [String]) throws {
        let type = try SubtypedType(text, isLenient: false)
        #expect(type.base.description == "_x._tcp")
        #expect(type.subtypes(and: []) == subtypes)
    }

    @Test func patienceIsThirtySecondsUnlessItIsGiven() throws {
        #expect(try Arguments().sessionConfiguration().heartbeatTimeout == .seconds(30))
        #expect(try Arguments(values: ["--patience": ["2"]]).sessionConfiguration().heartbeatTimeout == .seconds(2))
    }
}
