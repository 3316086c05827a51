import Testing

@testable import Session

/// Heartbeats with the default settings: how little an idle pair says, and how soon an outage shows all the same.
struct SimulatedIdleTests {
    private func idlePair(on network: SimulatedNetwork) throws -> (bob: SimulatedPeer, alice: SimulatedPeer) {
        let (bob, alice) = try network.connectedPair()
        bob.send([1], to: .one(alice.id))
        network.run(for: .milliseconds(network.random(in: 5000...30_000)))
        return (bob, alice)
    }

    private func silence(_ network: SimulatedNetwork, at peer: SimulatedPeer) {
        peer.machine.setOnline(false)
        for wire in network.wires { wire.stall(for: .seconds(300)) }
    }

    @Test(arguments: seeds(5))
    func anIdlePairWritesAtMostThreeTimesInThirtySeconds(seed: UInt64) throws {
        let network = SimulatedNetwork(seed: seed)
        _ = try idlePair(on: network)
        let ends = [network.wires[0].dialler, network.wires[0].listener]
        var sizes = ends.map { Set([$0.writtenCount]) }
        network.run(for: .seconds(30)) {
            for side in 0...1 { sizes[side].insert(ends[side].writtenCount) }
            return false
        }
        #expect(sizes.allSatisfy { (2...3).contains($0.count - 1) })
    }

    @Test(arguments: seeds(10), [PeerSession.Delivery.reliable, .unreliable])
    func anOutageShowsWithinTwoSecondsOfASend(seed: UInt64, delivery: PeerSession.Delivery) throws {
        let network = SimulatedNetwork(seed: seed)
        let peers = try [idlePair(on: network)].flatMap { [$0.bob, $0.alice] }.shuffled(using: &network.generator)
        silence(network, at: peers[1])
        peers[0].send([2], to: .one(peers[1].id), as: delivery)
        #expect(network.run(for: .seconds(2)) { !peers[0].interrupted.isEmpty })
    }

    @Test(arguments: seeds(20))
    func anOutageJustShortOfTheTimeoutLosesNothingWheneverItBegins(seed: UInt64) throws {
        let network = SimulatedNetwork(seed: seed)
        let (bob, alice) = try idlePair(on: network)
        silence(network, at: alice)
        network.schedule(after: .milliseconds(network.random(in: 0...29_000))) { alice.send([2], to: .one(bob.id)) }
        network.run(for: .milliseconds(29_500))
        alice.machine.setOnline(true)
        #expect(network.run(for: .seconds(2)) { bob.messages.count == 1 })
        #expect(
            bob.states(of: alice) + alice.states(of: bob) == ["connecting", "connected", "connecting", "connected"])
    }

    @Test(arguments: seeds(5))
    func anIdlePeerThatHasVanishedIsLostWithinTwelveSecondsOfTheTimeout(seed: UInt64) throws {
        let network = SimulatedNetwork(seed: seed)
        let (bob, alice) = try idlePair(on: network)
        silence(network, at: alice)
        #expect(network.run(for: .seconds(42)) { bob.members.isEmpty && alice.members.isEmpty })
    }

    @Test func theFirstUnreliableMessageAfterALongPauseGoesByUDP() throws {
        let network = SimulatedNetwork()
        let (bob, alice) = try idlePair(on: network)
        bob.send([2], to: .one(alice.id), as: .unreliable)
        network.run(for: .seconds(1))
        #expect(alice.messages.map(\.isDatagram) == [false, true])
    }
}
