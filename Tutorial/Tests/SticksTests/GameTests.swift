import Testing
import VicinityTesting

@testable import Sticks

@MainActor @Test func aMoveSurvivesAnOutage() async throws {
    let network = TestNetwork(seed: 1)
    let bobsPeer = try network.peer("bob")
    let alice = try Game(network.peer("alice"))
    let bob = try Game(bobsPeer)
    try await network.run { try await alice.pile.create(Pile()) }
    try await network.advance(until: { bob.pile.status == .current })

    network.cut(bobsPeer)
    let move = Task { try await bob.pile.call(Take(count: 3)) }
    await network.advance(by: .seconds(10))
    #expect(alice.pile.value.sticks == 21)

    network.heal()
    await network.advance(by: .seconds(10))
    #expect(alice.pile.value.sticks == 18, "\(network.timeline)")
    #expect(try await network.run { try await move.value } == 18)
}
