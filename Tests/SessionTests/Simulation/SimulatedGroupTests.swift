import Testing

@testable import Session

struct SimulatedGroupTests {
    /// Two groups, of which the first has invited the second, whose user has accepted. Neither invites by itself.
    private func acquaintances(on network: SimulatedNetwork) throws -> (SimulatedPeer, SimulatedPeer) {
        let (alice, bob) = try (network.add("alice", group: .asking), network.add("bob", group: .asking))
        alice.see(bob, isWanted: false)
        bob.see(alice, isWanted: false)
        try alice.join(bob)
        network.run(for: .seconds(15))
        return (alice, bob)
    }

    @Test(arguments: seeds(10))
    func membersAreBackHalfASecondAfterAnOutageBeyondTheTimeout(seed: UInt64) throws {
        let network = SimulatedNetwork(seed: seed)
        network.delay = TimeSpan.milliseconds(1)...TimeSpan.milliseconds(5)
        let (alice, bob) = try acquaintances(on: network)
        bob.machine.setOnline(false)
        network.run(for: .milliseconds(network.random(in: 43_000...44_000)))
        try #require(alice.members.isEmpty)
        bob.machine.setOnline(true)
        #expect(network.run(for: .milliseconds(500)) { alice.isConnected(to: bob) })
    }

    @Test(arguments: seeds(10))
    func everyoneJoinsEveryoneWithoutFlicker(seed: UInt64) throws {
        let network = SimulatedNetwork(seed: seed)
        let peers = try (0..<6).map { try network.add("peer \($0)", group: .open) }
        for peer in peers {
            for other in peers where other !== peer {
                network.schedule(after: network.randomDelay() * 5) { peer.see(other) }
            }
        }
        network.run(for: .seconds(3))
        #expect(network.isFullMesh(peers))
        #expect(peers.allSatisfy { $0.history.values.allSatisfy { $0 == [.connecting, .connected] } })
    }

    @Test(arguments: seeds(5))
    func aLostMemberIsRedialledWithoutDiscoveryAndWithoutAsking(seed: UInt64) throws {
        let network = SimulatedNetwork(seed: seed)
        let (alice, bob) = try acquaintances(on: network)
        alice.handle(.group(.lose(bob.id)))
        bob.handle(.group(.lose(alice.id)))
        bob.machine.setOnline(false)
        network.run(for: .seconds(45))
        bob.machine.setOnline(true)
        network.run(for: .seconds(10))
        for states in [alice.states(of: bob), bob.states(of: alice)] {
            #expect(states == ["connecting", "connected", "connectionLost", "connecting", "connected"])
        }
        #expect((alice.invitations + bob.invitations).count == 1)
    }

    @Test func aGroupThatAdmitsNoNewcomersStillTakesItsMembersBack() throws {
        let network = SimulatedNetwork()
        let (alice, bob) = try acquaintances(on: network)
        bob.handle(.group(.setAdmitsNewcomers(false)))
        let inviting = try network.add("late").invite(bob)
        alice.restart()
        alice.see(bob)
        network.run(for: .seconds(5))
        #expect(inviting.error?.code == .peerLeft)
        #expect(alice.isConnected(to: bob))
        #expect(bob.invitations.count == 1)
    }

    @Test func closingToNewcomersEndsTheInvitationsThatAreUnderWay() throws {
        let network = SimulatedNetwork()
        let (host, early, nearby) = try (
            network.add("host", group: .asking), network.add("early"), network.add("nearby")
        )
        (host.accepts, nearby.accepts) = (nil, nil)
        let inviting = early.invite(host)
        host.see(nearby)
        network.run(for: .seconds(1))
        host.handle(.group(.setAdmitsNewcomers(false)))
        host.handle(.group(.setInvitesNewcomers(false)))
        network.run(for: .seconds(20))
        #expect(inviting.error?.code == .peerLeft)
        #expect(host.states(of: nearby) == ["connecting", "cancelled"])
        #expect(nearby.invitations.count == 1)
    }

    @Test(arguments: seeds(10))
    func resumingWhileTheGoodbyeIsStillOnItsWayReconnects(seed: UInt64) throws {
        let network = SimulatedNetwork(seed: seed)
        let (alice, bob) = try acquaintances(on: network)
        bob.handle(.group(.suspend))
        let leaving = bob.call { .disconnectAll($0) }
        bob.handle(.group(.resume))
        network.run(for: .seconds(2))
        #expect(leaving.hasSucceeded)
        #expect(alice.states(of: bob) == ["connecting", "connected", "peerLeft", "connecting", "connected"])
        #expect((alice.invitations + bob.invitations).count == 1)
    }
}
