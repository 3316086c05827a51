import Foundation
import Testing
import VicinityState
import VicinityTesting

@MainActor struct ForkTests {
    @Test func createThrowsWhereTheGroupHasAState() async throws {
        let table = try await Table(of: 2)
        let carol = try table.seat(table.network.peer("carol"))
        try await table.network.advance(until: { !carol.group.session.connectedPeers.isEmpty })
        for player in table.players.reversed() {
            let error = await #expect(throws: SharedStateError.self) {
                try await table.network.run { try await player.state.create(Quiz()) }
            }
            #expect(error?.code == .alreadyExists)
            #expect(error?.localizedDescription == "the group has a quiz already")
        }
    }

    @Test func whenTooFewAreLeftAllAreStaleUntilOneAppGoesOn() async throws {
        let table = try await Table(of: 5)
        try await table.score(table.alice, 4)
        await table.network.advance(by: .seconds(1))
        for victim in table.players.prefix(3) { table.network.kill(victim.peer) }
        await table.network.advance(by: .seconds(20))
        let (dave, erin) = (table.dave, table.players[4])
        #expect([dave.state.status, erin.state.status] == [.stale, .stale])
        try await table.network.run { try await dave.state.continueWithoutMissing() }
        try await table.score(erin, timeout: .seconds(1))
        #expect(erin.state.value.scores == ["alice": 4, "erin": 1])
        #expect(erin.state.lostValue == nil)
    }

    @Test func goingOnDoesNothingWhileThereIsAHostAndThrowsWithoutAState() async throws {
        let table = try await Table(of: 2)
        try await table.network.run { try await table.bob.state.continueWithoutMissing() }
        #expect(table.bob.state.host == table.alice.id)
        let carol = try table.seat(table.network.peer("carol"))
        table.network.cut(carol.peer)
        let error = await #expect(throws: SharedStateError.self) {
            try await table.network.run { try await carol.state.continueWithoutMissing() }
        }
        #expect(error?.code == .noState)
    }

    @Test func twoSurvivorsThatBothGoOnLoseNothing() async throws {
        let table = try await Table(of: 2)
        try await table.score(table.bob)
        table.network.cut(table.bob.peer)
        await table.network.advance(by: .seconds(5))
        for player in table.players { try await table.network.run { try await player.state.continueWithoutMissing() } }
        table.network.heal()
        await table.network.advance(by: .seconds(5))
        #expect(table.alice.state.host == table.bob.state.host)
        #expect(table.players.map(\.state.lostValue) == [nil, nil])
        #expect(try await table.score(table.bob) == 2)
    }

    @Test(arguments: [1, 3]) func afterAForcedContinuationTheSideWithMoreActionsWins(forcedCount: Int) async throws {
        let table = try await Table(of: 3)
        table.network.cut(table.carol.peer)
        await table.network.advance(by: .seconds(5))
        try await table.network.run { try await table.carol.state.continueWithoutMissing() }
        for _ in 0..<forcedCount { try await table.score(table.carol) }
        for _ in 0..<2 { try await table.score(table.bob) }
        table.network.heal()
        await table.network.advance(by: .seconds(10))
        let (majority, forced) = (Quiz(scores: ["bob": 2]), Quiz(scores: ["carol": forcedCount]))
        #expect(table.players.allSatisfy { $0.isCurrent && $0.state.value == (forcedCount > 2 ? forced : majority) })
        #expect(
            table.players.map(\.state.lostValue) == (forcedCount > 2 ? [majority, majority, nil] : [nil, nil, forced]))
    }

    @Test(arguments: 1...4 as ClosedRange<UInt64>) func aFreshStateNeverBeatsOneWithActions(seed: UInt64) async throws {
        let table = try await Table(of: 2, seed: seed)
        try await table.score(table.bob)
        // The game has no host, which must not count against it.
        table.network.cut(table.alice.peer)
        await table.network.advance(by: .seconds(5))
        let carol = try table.seat(table.network.peer("carol"))
        try await table.network.run { try await carol.state.create(Quiz(scores: ["carol": 99])) }
        await table.network.advance(by: .seconds(5))
        #expect(carol.state.value.scores == ["bob": 1])
        #expect(carol.state.lostValue?.scores == ["carol": 99])
        table.network.heal()
        #expect(try await table.score(carol) == 1)
    }

    @Test func whenEveryoneCreatesOneStateRemains() async throws {
        let table = try await Table(of: 0)
        for name in ["alice", "bob", "carol", "dave"] {
            let player = try table.seat(table.network.peer(name))
            try await table.network.run { try await player.state.create(Quiz(scores: [name: 0])) }
        }
        await table.network.advance(by: .seconds(5))
        #expect(table.players.allSatisfy { $0.isCurrent && $0.state.value == table.alice.state.value })
        #expect(table.players.count { $0.state.lostValue == nil } == 1)
    }
}
