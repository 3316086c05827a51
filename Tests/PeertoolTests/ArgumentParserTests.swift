import Testing

@testable import peertool

struct ArgumentParserTests {
    static let name = Option("--name", value: "NAME", "A name")
    static let send = Option("--send", value: "TEXT", "A message", repeats: true)
    static let accept = Option("--accept", value: "WHO", "A policy", kind: .choice(["ask", "all", "none"]))
    static let timeout = Option("--timeout", value: "S", "A limit")
    static let type = Operand("TYPE", "A type")
    static let peer = Operand("PEER", "A peer", required: false)

    let parser = ArgumentParser(commands: [
        Command(
            name: "connect", summary: "", operands: [type, peer],
            options: [name, send, accept, timeout, .json, .ipv4], examples: []
        ) { _ in },
        Command(name: "link serve", summary: "", examples: []) { _ in },
        Command(name: "link dial", summary: "", examples: []) { _ in },
    ])

    func request(_ line: String) throws -> ArgumentParser.Request {
        try parser.parse(line.split(separator: " ").map(String.init))
    }

    func arguments(_ line: String) throws -> Arguments {
        guard case .run(_, let arguments) = try request(line) else { throw Failure(.failure, "not a run") }
        return arguments
    }

    @Test func flagsAndOperandsMixInAnyOrder() throws {
        let parsed = try arguments("--json connect --send a chat --name=x=y -4 alice --send=-b --send -5")
        #expect(parsed[Self.type] == "chat" && parsed[Self.peer] == "alice")
        #expect(parsed[Self.name] == "x=y")
        #expect(parsed.all(Self.send) == ["a", "-b", "-5"])
        #expect(parsed.has(.json) && parsed.families == [.ipv4])
    }

    @Test func twoDashesEndTheFlags() throws {
        #expect(try arguments("connect chat -- --json")[Self.peer] == "--json")
    }

    @Test func aCombiningMarkAfterTheEqualsSignStaysInTheValue() throws {
        #expect(try arguments("connect chat --name=\u{338}x")[Self.name] == "\u{338}x")
    }

    @Test(arguments: [
        ("", "missing command; 'peertool --help' lists them"),
        ("conect", "unknown command 'conect'; did you mean 'connect'?"),
        ("con", "unknown command 'con'; did you mean 'connect'?"),
        ("serve", "unknown command 'serve'; did you mean 'link serve'?"),
        ("xyzzy", "unknown command 'xyzzy'; 'peertool --help' lists the commands"),
        ("link", "'link' must be followed by serve or dial"),
        ("link sevre", "unknown command 'link sevre'; did you mean 'link serve'?"),
        ("--verison", "unknown flag '--verison'; did you mean '--version'?"),
        ("--name x connect chat", "--name belongs after the command"),
        ("connect", "missing TYPE; usage: peertool connect TYPE [PEER] [FLAGS]"),
        ("connect a b c", "unexpected argument 'c'; usage: peertool connect TYPE [PEER] [FLAGS]"),
        ("connect a --nmae=x", "connect has no flag '--nmae'; did you mean '--name'?"),
        ("connect a -json", "connect has no flag '-json'; did you mean '--json'?"),
        ("connect a --zzz", "connect has no flag '--zzz'; see 'peertool connect --help'"),
        ("connect a --name", "--name needs a value: --name NAME"),
        ("connect a --name --json", "--name needs a value: --name NAME"),
        ("connect a --name x --name y", "--name can be given only once"),
        ("connect a --json=yes", "--json takes no value"),
        ("connect a --accept some", "--accept must be ask, all or none, not 'some'"),
    ])
    func aMistakeIsNamedInOneLine(line: String, message: String) {
        #expect(throws: Failure.usage(message)) { try request(line) }
    }

    @Test(arguments: [
        ("--help", nil), ("help", nil), ("help connect", "connect"), ("connect -h", "connect"),
        ("link --help", "link"), ("help link serve", "link serve"),
    ])
    func helpNeedsNoOperands(line: String, topic: String?) throws {
        guard case .help(let asked) = try request(line) else { throw Failure(.failure, "not help") }
        #expect(asked == topic)
    }

    @Test(arguments: [("2", 2000), ("0.25", 250), (".5", 500), ("0", 0)])
    func secondsMayHaveAFraction(text: String, milliseconds: Int) throws {
        #expect(try arguments("connect a --timeout=\(text)").seconds(Self.timeout) == .milliseconds(milliseconds))
    }

    @Test(arguments: ["", "-1", "nan", "inf", "1e400", "0x10", "5s", "1,5", "1.2.3", "99999999999999999999999"])
    func otherDurationsAreRefused(text: String) throws {
        let parsed = try arguments("connect a --timeout=\(text)")
        #expect(throws: Failure.self) { try parsed.seconds(Self.timeout) }
    }
}
