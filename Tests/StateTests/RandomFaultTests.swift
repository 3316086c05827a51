import Testing
import VicinityState
import VicinityTesting

/// What the simulation checks of the protocol, over real sessions: their resumptions, redials and goodbyes.
@MainActor @Test(arguments: 1...3 as ClosedRange<UInt64>) func everyAnsweredPointOutlastsRandomFaults(seed: UInt64)
    async throws
{
    let table = try await Table(of: 4, seed: seed)
    let network: TestNetwork = table.network
    var (dice, players) = (Dice(state: seed), table.players)
    var calls: [Task<Int, any Error>] = []
    for _ in 0..<10 {
        calls += players.map { player in Task { try await player.state.call(Score(), timeout: .seconds(6)) } }
        await network.advance(by: .milliseconds(dice.roll(15)))
        let place: Int = dice.roll(players.count)
        let victim: Player<Quiz> = players[place]
        switch dice.roll(4) {
        case 0: network.cut(victim.peer)
        case 1: network.partition([victim.peer, players[(place + 1) % players.count].peer])
        case 2: victim.group.suspendNow()
        default: players[place] = try table.seat(network.restart(victim.peer))
        }
        await network.advance(by: .milliseconds(dice.roll(dice.chance(85) ? 4000 : 40_000)))
        network.heal()
        try players[place].group.resume()
        for player in players { calls.append(Task { try await player.state.call(Score(), timeout: .seconds(20)) }) }
        await network.advance(by: .seconds(2))
        try await network.advance(upTo: .seconds(20), until: { players.allSatisfy(\.isCurrent) })
    }
    await network.advance(by: .seconds(20))
    var outcomes: [CallError.Outcome?] = []
    for call in calls { outcomes.append(try await failure { try await call.value }?.outcome) }
    let (answered, unknown) = (outcomes.count { $0 == nil }, outcomes.count { $0 == .unknown })
    let total: Int = players[0].state.value.scores.values.reduce(0, +)
    #expect(answered > calls.count / 2)
    #expect((answered...answered + unknown).contains(total), "\(network.timeline)")
    #expect(players.allSatisfy { $0.state.value == players[0].state.value && $0.state.lostValue == nil })
}
