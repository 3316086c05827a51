import Testing

@testable import Session

struct AckLinkStrengthTests {
    @Test(arguments: [
        ("+++", [100, 100, 100]), ("-", [80]), ("-+++++", [80, 80, 80, 80, 80, 100]),
        ("+-+-+-+-", [100, 80, 80, 60, 60, 40, 60, 40]), ("----+----+", [80, 60, 40, 20, 20, 20, 20, 20, 20, 20]),
    ])
    func strengthIsTheShareOfTheLastFiveAtEachAckAndMiss(pattern: String, strengths: [Int]) throws {
        var bench = try AckLinkClientBench.connected()
        try bench.play(pattern, every: 3000)
        #expect(bench.strengths == strengths && bench.machine.state == .connected)
        #expect(bench.sent.count == pattern.count, "nothing is sent twice")
    }

    @Test(arguments: [("", false), ("+", false), ("-+", false), ("-", true), ("++-", true)], [5, 3000])
    func theLastMessageIsKnownToLackItsAck(sample: (pattern: String, isMissed: Bool), interval: Int) throws {
        var bench = try AckLinkClientBench.connected()
        try bench.play(sample.pattern, every: interval)
        #expect((bench.machine.unacknowledgedLast != nil) == sample.isMissed)
    }

    @Test func theAckOfAKeepAliveDoesNotCountForTheLastMessage() throws {
        var bench = try AckLinkClientBench.connected { $0.keepAliveInterval = .seconds(1) }
        try bench.send()
        bench.run(until: 1001)
        bench.receive("dscv_ack")
        #expect(bench.machine.unacknowledgedLast != nil)
    }

    @Test(arguments: [(1999, 100), (2000, 80)])
    func anAckCountsForTwoSeconds(delay: Int, strength: Int) throws {
        var bench = try AckLinkClientBench.connected()
        try bench.play("+", every: 0, delay: delay)
        #expect(bench.strengths == [strength] && bench.events.last?.time == delay)
    }

    @Test func anOverdueAckIsAMissEvenIfTheTimerIsLate() throws {
        var bench = try AckLinkClientBench.connected()
        try bench.send()
        bench.act {
            $0.handle(Array("dscv_ack".utf8), from: AckLinkClientBench.addresses[0], on: 0, now: $1 + .seconds(3))
        }
        #expect(bench.strengths == [80])
    }

    @Test func fiveMissesInARowEndTheLinkWithoutAGoodbye() throws {
        var bench = try AckLinkClientBench.connected()
        try bench.play("+++++-----", every: 5)
        #expect(bench.strengths.suffix(6) == [100, 80, 60, 40, 20, 0] && bench.cause == .linkTooWeak)
        #expect(!bench.sent.contains { $0.text == "dscv_disconnect" } && bench.machine.nextDeadline == nil)
        guard case .disconnected = bench.machine.state else { throw AckLinkError(.closed, "\(bench.machine.state)") }
    }

    @Test(arguments: [(3, [66, 33, 0]), (1, [0]), (20, Array(stride(from: 95, through: 0, by: -5)))])
    func theWindowIsConfigurable(window: Int, strengths: [Int]) throws {
        var bench = try AckLinkClientBench.connected { $0.strengthWindow = window }
        try bench.play(String(repeating: "-", count: 30), every: 3000)
        #expect(bench.strengths == strengths)
    }

    @Test func theThresholdIsFivePercentAndNotZero() throws {
        var bench = try AckLinkClientBench.connected { $0.strengthWindow = 25 }
        try bench.play(String(repeating: "-", count: 30), every: 3000)
        #expect(bench.strengths.suffix(2) == [8, 4] && bench.cause == .linkTooWeak)
    }

    @Test(arguments: [5, 16, 100, 900])
    func scatteredLossesInAFastStreamDoNotPileUp(interval: Int) throws {
        var bench = try AckLinkClientBench.connected()
        try bench.play(String(repeating: "++++-+++++", count: 30), every: interval)
        #expect(bench.machine.state == .connected && bench.strengths.min() == 80 && bench.machine.strength == 100)
    }

    @Test func lossesAreFoundWhenSeveralMessagesAreInFlight() throws {
        var bench = try AckLinkClientBench()
        bench.run(until: 100)
        bench.receive("dscv_shake")
        try bench.play(String(repeating: "++++-+++++", count: 30), every: 16, delay: 100)
        #expect(bench.machine.state == .connected && bench.strengths.min() == 80 && bench.machine.strength == 100)
    }

    @Test func anOutageThatIsOverDoesNotEndTheLink() throws {
        var bench = try AckLinkClientBench.connected()
        try bench.play("++--------++++++", every: 16)
        #expect(bench.machine.state == .connected && bench.strengths.min() == 20 && bench.machine.strength == 100)
    }

    @Test(arguments: [150, 950, 1950])
    func slowAcksThatOverlapLaterMessagesAllCount(delay: Int) throws {
        var bench = try AckLinkClientBench.connected()
        try bench.play(String(repeating: "+", count: 8), every: 100, delay: delay)
        #expect(bench.strengths == Array(repeating: 100, count: 8))
    }

    @Test func spareAcksAreNotSavedUp() throws {
        var bench = try AckLinkClientBench.connected()
        for _ in 0..<9 { bench.receive("dscv_ack") }
        try bench.play("-", every: 0)
        #expect(bench.strengths == [80])
    }

    @Test func aMessageWaitsFiveMillisecondsOrForTheAckBeforeIt() throws {
        var bench = try AckLinkClientBench.connected()
        try bench.send()
        #expect(bench.machine.nextSendTime == .zero + .milliseconds(5) && !bench.machine.isSettled(now: bench.now))
        bench.receive("dscv_ack")
        #expect(bench.machine.nextSendTime == nil && bench.machine.isSettled(now: bench.now))
    }

    @Test func aKeepAliveFillsSilencesAndFindsADeadServer() throws {
        var bench = try AckLinkClientBench.connected { $0.keepAliveInterval = .seconds(1) }
        bench.run(until: 1000)
        for text in ["dscv_ack", "dscv_shake"] { bench.receive(text) }
        bench.run(until: 1500)
        try bench.send()
        bench.run(until: 3500)
        #expect(bench.machine.isSettled(now: bench.now), "keep-alives do not hold up a flush")
        bench.run(until: 60_000)
        #expect(
            bench.sent.filter { $0.text == "dscv_discover:Phone" }.map(\.time) == [1000, 2500, 3500, 4500, 5500, 6500])
        #expect(bench.strengths == [100, 80, 60, 40, 20, 0] && bench.events.last?.time == 7500)
    }

    @Test func withoutAKeepAliveAnIdleLinkHasNoTimer() throws {
        #expect(try AckLinkClientBench.connected().machine.nextDeadline == nil)
    }
}
