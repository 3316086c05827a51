import Testing

@testable import Session

struct AckLinkMessageTests {
    @Test(arguments: [
        ("say dscv_ack twice", AckLinkError.Code.containsKeyword), ("dscv_discover", .containsKeyword),
        ("dscv_dscv_shake\u{301}", .containsKeyword), ("xdscv_disconnected", .containsKeyword),
        (String(repeating: "é", count: 512) + "x", .messageTooLong),
    ])
    func textThatBreaksARuleIsRefused(text: String, code: AckLinkError.Code) throws {
        var bench = try AckLinkClientBench.connected()
        #expect(#expect(throws: AckLinkError.self) { try bench.send(text) }?.code == code)
        #expect(bench.sent.isEmpty && bench.machine.state == .connected)
    }

    @Test(arguments: ["", "dscv_", "DSCV_ACK", "dscv_ac k", String(repeating: "é", count: 512)])
    func anyOtherTextIsSentAsItIs(text: String) throws {
        var bench = try AckLinkClientBench.connected()
        try bench.send(text)
        #expect(bench.sent.map(\.text) == [text])
    }

    @Test func anotherPrefixChangesEveryKeyword() throws {
        var bench = try AckLinkClientBench { $0.keywordPrefix = "rc/" }
        for text in ["dscv_shake", "rc/shake", "dscv_disconnect"] { bench.receive(text) }
        try bench.send("dscv_ack")
        bench.receive("rc/ack")
        #expect(throws: AckLinkError.self) { try bench.send("rc/ack") }
        bench.act { machine, _ in machine.close(sayingGoodbye: true) }
        #expect(bench.sent.map(\.text) == ["rc/discover:Phone", "dscv_ack", "rc/disconnect"])
        #expect(bench.events.map(\.event)[2...3] == [.message("dscv_disconnect"), .strength(100)])
    }

    @Test(arguments: [(true, ["dscv_disconnect"]), (false, [])])
    func closingSaysGoodbyeOnceOrNotAtAll(sayingGoodbye: Bool, texts: [String]) throws {
        var bench = try AckLinkClientBench.connected()
        for _ in 0..<2 { bench.act { machine, _ in machine.close(sayingGoodbye: sayingGoodbye) } }
        bench.receive("dscv_disconnect")
        #expect(bench.sent.map(\.text) == texts && bench.states == [.connecting, .connected, .disconnected(nil)])
    }

    @Test func theClientAnswersNothingAndOutlivesJunkAndFaults() throws {
        var bench = try AckLinkClientBench.connected()
        for junk in [[0xff, 0xfe], [UInt8](repeating: 0x78, count: 1025)] {
            bench.act { $0.handle(junk, from: AckLinkClientBench.addresses[0], on: 0, now: $1) }
        }
        bench.act { $0.handle(.portClosed, on: 0, now: $1) }
        for text in ["dscv_discover:x", "hello", "dscv_disconnect"] { bench.receive(text) }
        #expect(bench.events.count == 4 && bench.events[2].event == .message("hello"))
        #expect(bench.sent.isEmpty && bench.cause == .serverLeft)
    }

    @Test func badSettingsAreRefusedAtOnce() {
        let changes: [(inout AckLinkClient.Configuration) -> Void] = [
            { $0.strengthWindow = 0 }, { $0.keywordPrefix = "" }, { $0.keepAliveInterval = .zero }, { $0.port = 0 },
        ]
        for change in changes {
            #expect(
                #expect(throws: AckLinkError.self) { try AckLinkClientBench(change) }?.code == .invalidConfiguration)
        }
        for name in ["dscv_disconnect", String(repeating: "x", count: 1011)] {
            #expect(throws: AckLinkError.self) { try AckLinkClientMachine(name: name, configuration: .init()) }
        }
    }
}
