import Testing
import VicinityState
import VicinityTesting

/// Snippets/Quiz.swift, through all that a game night can do to it.
@MainActor @Test(arguments: 1...3 as ClosedRange<UInt64>) func aQuizLosesNoPoint(seed: UInt64) async throws {
    let table = try await Table(of: 3, seed: seed)
    let (network, alice, bob, carol) = (table.network, table.alice, table.bob, table.carol)
    try await table.score(alice, 3)

    network.cut(carol.peer)
    let late = Task { try await carol.state.call(Score(points: 10)) }
    try await table.score(bob, 5)
    await network.advance(by: .seconds(8))
    network.heal()
    #expect(try await network.run { try await late.value } == 10)

    let again = try table.seat(network.restart(alice.peer))
    #expect(try await table.score(bob, 2) == 7)
    #expect(try await table.score(again, 1) == 4)

    try await network.run { await bob.group.close() }
    network.kill(carol.peer)
    #expect(try await table.score(again, 1) == 5)
    #expect(again.state.value.scores == ["alice": 5, "bob": 7, "carol": 10], "\(network.timeline)")
}
