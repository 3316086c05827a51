import Testing

@testable import Session
@testable import peertool

struct CallHandlerTests {
    func answer(_ command: String, to request: [UInt8] = [], limits: CallHandlers.Limits = .init()) async throws
        -> CallReply
    {
        try await CallHandlers(["x", command], limits: limits).answer(call(request))
    }

    func call(_ request: [UInt8] = [], within time: TimeSpan = .seconds(600)) throws -> ArrivedCall {
        ArrivedCall(
            name: "x", body: Body(request), caller: try peer("a\n$(b)", "ab"), deadline: SystemClock.now + time)
    }

    @Test func noCommandStartsAfterItsDeadline() async throws {
        #expect(try await CallHandlers(["x", "true"]).answer(call(within: .zero)).status == .late)
    }

    @Test func aReplyThatHasNotLeftCountsAsOutput() async throws {
        let handlers = try CallHandlers(["x", "echo 123456"], limits: .init(outputBytes: 10))
        let first = try await handlers.answer(call())
        #expect(try await handlers.answer(call()).status == .failed)
        #expect(first.status == .done)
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
        let (handlers, call) = (try CallHandlers(["x", "sleep 600"], limits: .init(commands: 1)), try call())
        let first = try await race({ await handlers.answer(call) }, { await handlers.answer(call) })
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
