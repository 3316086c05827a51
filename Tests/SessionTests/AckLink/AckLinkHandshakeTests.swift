import Testing

@testable import Session

struct AckLinkHandshakeTests {
    private let addresses = AckLinkClientBench.addresses

    @Test func itGreetsEveryTwoSecondsAndFailsAtTwelve() throws {
        var bench = try AckLinkClientBench()
        bench.run(until: 60_000)
        #expect(bench.sent == [0, 2000, 4000, 6000, 8000, 10_000].map { .init(time: $0, text: "dscv_discover:Phone") })
        #expect(bench.events.map(\.time) == [0, 12_000] && bench.states.first == .connecting)
        #expect(bench.cause == .noHandshake && bench.machine.nextDeadline == nil)
    }

    @Test(arguments: ["dscv_shake:192.0.2.1", "dscv_shake:", "dscv_shake", "dscv_shake\n"])
    func onlyAShakeConnectsAndItStopsTheGreetings(shake: String) throws {
        var bench = try AckLinkClientBench()
        for text in ["dscv_ack", "hello", ""] { bench.receive(text) }
        bench.run(until: 4500)
        #expect(bench.states == [.connecting])
        for text in [shake, "dscv_ack", shake] { bench.receive(text) }
        bench.run(until: 60_000)
        #expect(bench.events.map(\.event) == [.state(.connecting), .state(.connected)])
        #expect(bench.sent.count == 3 && bench.machine.strength == 100)
    }

    @Test func aShakeAfterTheFailureChangesNothing() throws {
        var bench = try AckLinkClientBench()
        bench.run(until: 12_000)
        bench.receive("dscv_shake")
        #expect(bench.cause == .noHandshake && bench.states.count == 2)
    }

    @Test func furtherAddressesAreGreetedInStaggerAndTheFirstShakeWins() throws {
        var bench = try AckLinkClientBench(addressCount: 3)
        bench.run(until: 2300)
        bench.receive("dscv_shake", on: 1)
        bench.receive("dscv_shake", on: 0)
        try bench.send()
        #expect(bench.sent.map(\.time) == [0, 250, 500, 2000, 2250, 2300])
        #expect(bench.sent.map(\.path) == [0, 1, 2, 0, 1, 1] && bench.kept == [addresses[1]])
    }

    @Test func aFaultMovesOnToTheNextAddressAtOnce() throws {
        var bench = try AckLinkClientBench(addressCount: 2)
        bench.run(until: 10)
        bench.act { $0.handle(.portClosed, on: 0, now: $1) }
        #expect(bench.sent.last?.time == 10 && bench.sent.last?.path == 1 && bench.states == [.connecting])
    }

    @Test(arguments: [
        ([AckLinkHandshake.Fault.unreachable(reason: "No route"), .portClosed], AckLinkError.Code.refused, 0),
        ([.unreachable(reason: "No route"), .unreachable(reason: "No route")], .unreachable, 0),
        ([.unreachable(reason: "No route")], .noHandshake, 12_000), ([.portClosed], .refused, 12_000),
    ])
    func theFailureNamesTheMostTellingCause(faults: [AckLinkHandshake.Fault], cause: AckLinkError.Code, time: Int)
        throws
    {
        var bench = try AckLinkClientBench(addressCount: 2)
        for (path, fault) in faults.enumerated() { bench.act { $0.handle(fault, on: path, now: $1) } }
        bench.run(until: 60_000)
        #expect(bench.cause == cause && bench.events.last?.time == time)
    }

    @Test func aGoodbyeInPlaceOfTheShakeIsARefusal() throws {
        var bench = try AckLinkClientBench()
        bench.receive("dscv_disconnect")
        #expect(bench.cause == .refused && bench.sent.count == 1)
    }

    @Test func theShakeMayComeFromAnotherAddressButNotFromAnotherPort() throws {
        var bench = try AckLinkClientBench()
        bench.receive("dscv_shake", from: Endpoint("192.0.2.1:9"))
        bench.receive("dscv_disconnect", from: addresses[1])
        #expect(bench.states == [.connecting])
        bench.receive("dscv_shake", from: addresses[1])
        bench.receive("dscv_disconnect", from: addresses[0])
        #expect(bench.machine.state == .connected && bench.machine.server == addresses[1])
    }

    @Test func closingWhileConnectingSendsNothingMore() throws {
        var bench = try AckLinkClientBench()
        bench.act { machine, _ in machine.close(sayingGoodbye: true) }
        bench.act { machine, _ in machine.fail(AckLinkError(.notDiscovered, "late")) }
        bench.run(until: 60_000)
        #expect(bench.states == [.connecting, .disconnected(nil)] && bench.sent.count == 1)
    }
}
