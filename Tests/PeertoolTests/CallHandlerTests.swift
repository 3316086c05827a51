import Testing

@testable import Session
@testable import peertool

struct CallHandlerTests {
    func answer(_ command: String, to request: [UInt8] = [], limits: CallHandlers.Limits = .init()) async throws
        -> CallReply
    {
        try await CallHandlers(["x", command], limits: limits).answer("x", Body(request), from: peer("a\n$(b)", "ab"))
    }

    @Test(arguments: [("echo 2", "2\n", false), ("echo two", "two\n", true), ("true", "", true)])
    func whatIsPrintedIsTheReply(command: String, text: String, isRaw: Bool) async throws {
        #expect(try await answer(command).body == Body(Array(text.utf8), isRaw: isRaw))
    }

    @Test func aRequestLargerThanAPipeComesBackWhole() async throws {
        let request = (0..<300_000).map { UInt8(truncatingIfNeeded: $0) }
        #expect(try await answer("cat", to: request).body.bytes == request)
    }

    @Test func theCallerIsNamedInTheEnvironmentAsText() async throws {
        let reply = try await answer(#"printf '%s %.4s' "$PEERTOOL_PEER" "$PEERTOOL_ID""#)
        #expect(reply.body.bytes == Array(#"a\n$(b) ab00"#.utf8))
    }

    @Test(arguments: [("exit 3", "exited with 3"), ("kill -9 $$", "signal 9"), ("yes", "more than there is room for")])
    func aCommandThatFailsFailsItsCall(command: String, words: String) async throws {
        let reply = try await answer(command, limits: .init(replyBytes: 1000))
        #expect(reply.status == .failed)
        #expect(String(decoding: reply.body.bytes, as: UTF8.self).contains(words))
    }

    @Test func theOutputOfAllCommandsHasALimit() async throws {
        #expect(try await answer("echo 123456", limits: .init(outputBytes: 5)).status == .failed)
    }

    @Test func aCallBeyondTheLimitIsRefusedAndACancelledOneEnds() async throws {
        let (handlers, caller) = (
            try CallHandlers(["x", "sleep 600"], limits: .init(commands: 1)), try peer("a", "ab")
        )
        let first = try await race(
            { await handlers.answer("x", Body(), from: caller) }, { await handlers.answer("x", Body(), from: caller) })
        #expect(first.status == .busy)
    }

    @Test(arguments: [
        ("{\n\t\"a\": 1.10}\r\n", false, #"{"a": 1.10}"#), ("\"\u{202e}\u{9b}\"", false, #""\u202e\u009b""#),
        ("\u{1b}[2J", false, #"\x1b[2J"#), ("1\n2", true, #"1\n2"#),
    ])
    func aValueIsOneHarmlessLine(text: String, isRaw: Bool, line: String) {
        #expect(Exchange.line(for: Body(Array(text.utf8), isRaw: isRaw)) == line)
    }
}
