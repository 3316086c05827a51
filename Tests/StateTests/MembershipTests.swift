import Testing
import VicinityState
import VicinityTesting

@MainActor struct MembershipTests {
    @Test func aNewcomerGetsTheValueAndThenCounts() async throws {
        let table = try await Table(of: 2)
        try await table.score(table.bob, 7)
        let carol = try table.seat(table.network.peer("carol"))
        let statuses = Task { await carol.statuses(upTo: 2) }
        try await table.network.advance(until: { carol.isCurrent })
        #expect(carol.state.value.scores == ["bob": 7])
        table.network.cut(table.alice.peer)
        #expect(try await table.score(table.bob) == 8)
        #expect(await statuses.value == [.waiting, .current])
    }

    @Test(arguments: [[0, 1, 2], [2, 1, 0], [1, 0, 2]])
    func membersLeaveAtOnceAndTheLastGoesOnAlone(order: [Int]) async throws {
        let table = try await Table(of: 3)
        let last: Player<Quiz> = table.players[order[2]]
        let time: Duration = try await table.time {
            for leaver in order.prefix(2).map({ table.players[$0] }) {
                try await table.network.run { await leaver.group.close() }
                try await table.score(last)
            }
        }
        #expect(time < .seconds(1), "\(table.network.timeline)")
        #expect(last.state.host == last.id)
    }

    @Test func allButOneCanLeaveTogether() async throws {
        let table = try await Table(of: 5)
        for leaver in table.players.prefix(4) { Task { await leaver.group.close() } }
        await table.network.advance(by: .seconds(2))
        #expect(try await table.score(table.players[4], timeout: .seconds(1)) == 1)
    }

    @Test(arguments: [true, false]) func aHostThatSuspendsHandsOverAndCatchesUpLater(waits: Bool) async throws {
        let table = try await Table(of: 2)
        if waits {
            try await table.network.run { await table.alice.group.suspend() }
        } else {
            table.alice.group.suspendNow()
            await table.network.advance(by: .milliseconds(200))
        }
        #expect(table.alice.group.session.connectedPeers == [])
        #expect(table.alice.state.status == .stale)
        try await table.score(table.bob, timeout: .seconds(1))
        try table.alice.group.resume()
        try await table.network.advance(until: { table.alice.isCurrent })
        #expect(table.alice.state.value.scores == ["bob": 1])
        #expect(table.alice.state.host == table.bob.id)
    }

    @Test func aResumeDuringTheHandOverWins() async throws {
        let table = try await Table(of: 3)
        let suspension = Task { await table.alice.group.suspend() }
        await table.network.advance(by: .milliseconds(1))
        try table.alice.group.resume()
        try await table.network.run { await suspension.value }
        #expect(try await table.score(table.alice, timeout: .seconds(2)) == 1)
    }

    @Test func aLeaveDoesNotMakeASilentMemberIndispensable() async throws {
        let table = try await Table(of: 3)
        table.network.cut(table.carol.peer)
        try await table.network.run { await table.bob.group.close() }
        #expect(try await table.score(table.alice, timeout: .seconds(1)) == 1)
    }

    @Test func aLeaveThatWasNotCommittedCountsAsSilence() async throws {
        let table = try await Table(of: 2)
        table.network.cut(table.bob.peer)
        try await table.network.run { await table.bob.group.suspend() }
        table.network.heal()
        await table.network.advance(by: .seconds(40))
        #expect(table.alice.state.status == .stale)
        try table.bob.group.resume()
        #expect(try await table.score(table.alice) == 1)
    }

    @Test(arguments: 1...4 as ClosedRange<UInt64>) func theOthersGoOnWithinASecondOfAKill(seed: UInt64) async throws {
        let table = try await Table(of: 3, seed: seed)
        table.network.kill(table.alice.peer)
        #expect(try await table.time { try await table.score(table.bob) } < .seconds(1))
    }

    @Test(arguments: 1...4 as ClosedRange<UInt64>) func theOthersGoOnWithinFourSecondsOfASilence(seed: UInt64)
        async throws
    {
        let table = try await Table(of: 3, seed: seed)
        table.network.cut(table.alice.peer)
        #expect(try await table.time { try await table.score(table.bob) } < .seconds(4))
        #expect(table.bob.group.session.state(of: table.alice.id) == .connected)
    }

    @Test func aSilentMemberStopsCountingInTime() async throws {
        let table = try await Table(of: 4)
        table.network.cut(table.dave.peer)
        await table.network.advance(by: .seconds(20))
        table.network.cut(table.carol.peer)
        #expect(try await table.score(table.bob, timeout: .seconds(1)) == 1)
    }

    @Test(arguments: [0, 1]) func aGameOfTwoOutlivesACrash(victim: Int) async throws {
        let table = try await Table(of: 2)
        let survivor: Player<Quiz> = table.players[1 - victim]
        try await table.score(table.players[victim], 9)
        table.network.kill(table.players[victim].peer)
        try await table.score(survivor, timeout: .seconds(1))
        #expect(survivor.state.value.scores.values.sorted() == [1, 9])
    }

    @Test func twoOfFourGoOnWhenTheOthersAreKilledTogether() async throws {
        let table = try await Table(of: 4)
        for victim in [table.alice, table.bob] { table.network.kill(victim.peer) }
        #expect(try await table.score(table.dave, timeout: .seconds(2)) == 1)
    }

    @Test func aGameOfTwoWaitsThroughASilenceLongerThanTheSessionsTimeout() async throws {
        let table = try await Table(of: 2)
        table.network.cut(table.bob.peer)
        await table.network.advance(by: .seconds(45))
        #expect(table.players.map(\.state.status) == [.stale, .stale])
        #expect(table.players.map(\.state.host) == [nil, nil])
        table.network.heal()
        #expect(try await table.score(table.bob) == 1)
    }

    @Test func aRestartedHostJoinsAsANewMember() async throws {
        let table = try await Table(of: 2)
        try await table.score(table.alice, 6)
        // The restart is all that the other one gets to see.
        table.network.cut(table.alice.peer)
        await table.network.advance(by: .seconds(5))
        let again = try table.seat(table.network.restart(table.alice.peer))
        table.network.heal()
        #expect(try await table.score(again) == 7)
        #expect(again.state.host == table.bob.id)
    }

    @Test(arguments: [5, 45]) func aMinorityIsStaleAndItsReturnDoesNotUnseatTheHost(seconds: Int) async throws {
        let table = try await Table(of: 5)
        let minority: [Player<Quiz>] = [table.alice, table.bob]
        table.network.partition(minority.map(\.peer))
        await table.network.advance(by: .seconds(seconds))
        try await table.score(table.carol)
        let host: PeerID? = table.carol.state.host
        #expect(minority.map(\.state.status) == [.stale, .stale])
        #expect(try await failure { try await table.score(table.bob, timeout: .seconds(1)) }?.outcome == .notRun)
        let waiting = Task { try await table.bob.state.call(Score()) }
        table.network.heal()
        await table.network.advance(by: .seconds(10))
        #expect(try await waiting.value == 1)
        #expect(table.players.allSatisfy { $0.state.host == host })
        #expect(table.players.allSatisfy { $0.state.value.scores == ["carol": 1, "bob": 1] })
    }

    // MARK: The two traps

    @Test func halfOfAnOlderMembershipDoesNotGoOn() async throws {
        let table = try await Table(of: 2)
        let (alice, bob) = (table.alice, table.bob)
        let carol = try table.seat(table.network.peer("carol"))
        try await table.network.advance(until: { carol.isCurrent })
        table.network.setLink(TestNetwork.Link(bitsPerSecond: 100), of: bob.peer)
        try await table.score(carol, 10)
        table.network.cut(carol.peer)
        table.network.kill(alice.peer)
        table.network.setLink(nil, of: bob.peer)
        #expect(try await failure { try await table.score(bob, timeout: .seconds(20)) } != nil)
        table.network.heal()
        try await table.score(bob, 2)
        #expect(bob.state.value.scores["carol"] == 10)
    }

    @Test func aNewcomerDoesNotCountUntilTheOldMajorityKnowsOfIt() async throws {
        let table = try await Table(of: 2)
        table.network.cut(table.bob.peer)
        let carol = try table.seat(table.network.peer("carol"))
        #expect(try await failure { try await table.score(carol, timeout: .seconds(10)) }?.outcome == .notRun)
        #expect(table.players.map(\.state.status) == [.stale, .stale, .stale])
    }

    @Test func aRefusalAfterASilenceIsNoEvidenceOfDeath() async throws {
        let table = try await Table(of: 2)
        table.network.cut(table.alice.peer)
        await table.network.advance(by: .seconds(40))
        table.network.kill(table.alice.peer)
        table.network.heal()
        await table.network.advance(by: .seconds(10))
        #expect(table.bob.state.status == .stale)
    }
}
