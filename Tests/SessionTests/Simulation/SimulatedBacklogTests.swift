import Testing

@testable import Session

/// A group's messages to members that are away.
struct SimulatedBacklogTests {
    private func pair(on network: SimulatedNetwork) throws -> (SimulatedPeer, SimulatedPeer) {
        let bob = try network.add("bob", group: .open) { $0.heartbeatTimeout = .seconds(4) }
        let alice = try network.add("alice", group: .open) { $0.heartbeatTimeout = .seconds(4) }
        bob.see(alice)
        alice.see(bob)
        try #require(network.run { bob.isConnected(to: alice) })
        network.run(for: .seconds(1))
        return (bob, alice)
    }

    private func lose(_ member: SimulatedPeer) {
        let network = member.machine.network
        member.machine.setOnline(false)
        network.run(for: .seconds(8))
        for wire in network.wires { wire.cut() }
    }

    @Test(arguments: seeds(12))
    func everyLineArrivesOnceAndInOrderThroughLossesAndSuspensions(seed: UInt64) throws {
        let network = SimulatedNetwork(seed: seed)
        network.splitsWrites = true
        network.delay = .microseconds(100)...TimeSpan.milliseconds(network.random(in: 1...120))
        let (bob, alice) = try pair(on: network)
        let peers = [bob, alice]
        var counts: [UInt64] = [0, 0]
        network.onWire = { [unowned network] wire in
            guard network.random(in: 0...2) == 0 else { return }
            (network.random(in: 0...1) == 0 ? wire.dialler : wire.listener).bytesUntilCut = network.random(in: 0...900)
        }
        for _ in 0..<150 {
            let (side, span) = (network.random(in: 0...1), TimeSpan.milliseconds(network.random(in: 1...9000)))
            let peer = peers[side]
            guard !peer.machine.isFrozen else {
                network.run(for: .milliseconds(200))
                continue
            }
            #expect(peer.enqueue(counts[side].bigEndianBytes, to: .everyone) == nil)
            counts[side] += 1
            switch network.random(in: 0...30) {
            case 0:
                peer.machine.setOnline(false)
                network.schedule(after: span) { peer.machine.setOnline(true) }
            case 1: peer.machine.freeze(for: span)
            case 2: for wire in network.wires { wire.cut() }
            case 3:
                peer.handle(.group(.suspend))
                peer.handle(.disconnectAll(nil))
                peer.machine.schedule(at: network.now + span) {
                    peer.handle(.group(.resume))
                    // Its service comes back, as discovery would tell the other.
                    peers[1 - side].machine.schedule(at: network.now) {
                        peers[1 - side].handle(.group(.lose(peer.id)))
                        peers[1 - side].see(peer)
                    }
                }
            default: break
            }
            network.run(for: .milliseconds(network.random(in: 0...400)))
        }
        network.onWire = nil
        network.run(for: .seconds(40))
        for (side, peer) in peers.enumerated() {
            #expect(peer.messages.map { UInt64(bigEndianBytes: $0.bytes) } == Array(0..<counts[1 - side]))
            #expect(peer.undelivered.isEmpty)
        }
    }

    @Test func whatTheSessionLeftUnconfirmedArrivesFirstAndAFlushThenSucceeds() throws {
        let network = SimulatedNetwork()
        let (bob, alice) = try pair(on: network)
        bob.send([1], to: .one(alice.id))
        try #require(network.run { alice.messages.count == 1 })
        alice.machine.setOnline(false)
        bob.send([2], to: .one(alice.id))
        lose(alice)
        #expect(bob.reason(for: alice)?.unconfirmedMessageCount == 2)
        bob.enqueue([3], to: .one(alice.id))
        alice.machine.setOnline(true)
        try #require(network.run { bob.isConnected(to: alice) })
        bob.send([4], to: .one(alice.id))
        let flushing = bob.call { .flush(nil, $0) }
        network.run(for: .seconds(1))
        #expect(alice.messages.map(\.bytes) == [[1], [2], [3], [4]])
        #expect(flushing.hasSucceeded)
    }

    @Test func anotherProcessGetsOnlyWhatWasNeverSentAndIsToldOfTheRest() throws {
        let network = SimulatedNetwork()
        let (bob, alice) = try pair(on: network)
        alice.machine.setOnline(false)
        for _ in 0..<2 { bob.enqueue([1], to: .everyone) }
        lose(alice)
        bob.enqueue([2], to: .everyone)
        alice.restart()
        alice.machine.setOnline(true)
        bob.see(alice)
        network.run(for: .seconds(10))
        #expect(alice.messages.map(\.bytes) == [[2]])
        #expect(bob.undelivered.map(\.count) == [2])
        #expect(alice.missedCounts == [2])
    }

    @Test func aMemberThatStaysAwayIsGivenUpAfterTwoMinutes() throws {
        let network = SimulatedNetwork()
        let (bob, alice) = try pair(on: network)
        alice.machine.setOnline(false)
        try #require(network.run { bob.members.isEmpty })
        bob.enqueue([1], to: .everyone)
        network.run(for: .milliseconds(119_999))
        #expect(bob.undelivered.isEmpty)
        network.run(for: .milliseconds(1))
        #expect(bob.undelivered.map(\.reason.code) == [.timedOut])
        #expect(bob.enqueue([2], to: .one(alice.id))?.code == .notConnected)
    }

    @Test func whatDoesNotFitIsReportedAndTheRestArrives() throws {
        let network = SimulatedNetwork()
        let (bob, alice) = try pair(on: network)
        lose(alice)
        for _ in 0..<5 { bob.enqueue([UInt8](repeating: 0, count: (1 << 20) - 64), to: .everyone) }
        #expect(bob.undelivered.map(\.reason.code) == [.tooFarBehind])
        alice.machine.setOnline(true)
        network.run(for: .seconds(20))
        #expect(alice.messages.count == 4)
        #expect(alice.missedCounts == [1])
        #expect(bob.call { .flush(nil, $0) }.error?.code == .tooFarBehind)
    }

    @Test func aSendToAListReachesThoseOnItWhoAreAway() throws {
        let network = SimulatedNetwork()
        let (bob, alice) = try pair(on: network)
        lose(alice)
        #expect(bob.send([1], to: .several([alice.id])).hasSucceeded)
        #expect(bob.call { .flush(alice.id, $0) }.error?.code == .notConnected)
        #expect(bob.send([2], to: .several([alice.id]), as: .unreliable).error?.code == .notConnected)
        alice.machine.setOnline(true)
        network.run(for: .seconds(10))
        #expect(alice.messages.map(\.bytes) == [[1]])
    }

    @Test func anAwaitedBroadcastWaitsForRoomUntilTheMemberIsBack() throws {
        let network = SimulatedNetwork()
        let (bob, alice) = try pair(on: network)
        lose(alice)
        let sends = (0..<5).map { bob.send([UInt8](repeating: $0, count: (1 << 20) - 64), to: .everyone) }
        network.run(for: .seconds(2))
        #expect(sends.map(\.hasSucceeded) == [true, true, true, true, false])
        alice.machine.setOnline(true)
        network.run(for: .seconds(10))
        #expect(sends[4].hasSucceeded)
        #expect(alice.messages.map(\.bytes[0]) == [0, 1, 2, 3, 4])
        #expect(bob.undelivered.isEmpty)
        #expect(alice.missedCounts.isEmpty)
    }

    @Test func aMemberThatIsAwayHoldsUpItsSendersForOneTimeoutOnly() throws {
        let network = SimulatedNetwork()
        let (bob, alice) = try pair(on: network)
        lose(alice)
        bob.send([UInt8](repeating: 0, count: (4 << 20) - 64), to: .everyone)
        let waiting = bob.send([1], to: .everyone)
        network.run(for: .milliseconds(3999))
        #expect(waiting.result == nil)
        network.run(for: .milliseconds(1))
        #expect(waiting.hasSucceeded)
        #expect(bob.send([2], to: .everyone).hasSucceeded)
        #expect(bob.undelivered.map(\.count) == [1, 1])
        alice.machine.setOnline(true)
        network.run(for: .seconds(20))
        #expect(alice.missedCounts == [2])
    }

    @Test func aMemberThatReturnsTooLateIsToldExactlyHowManyItMissed() throws {
        let network = SimulatedNetwork()
        let (bob, alice) = try pair(on: network)
        bob.send([1], to: .everyone)
        try #require(network.run { alice.messages.count == 1 })
        alice.machine.setOnline(false)
        bob.send([2], to: .everyone)
        lose(alice)
        bob.send([3], to: .everyone)
        network.run(for: .seconds(130))
        bob.send([4], to: .everyone)
        alice.machine.setOnline(true)
        try #require(network.run { bob.isConnected(to: alice) })
        bob.send([5], to: .everyone)
        network.run(for: .seconds(1))
        #expect(alice.messages.map(\.bytes) == [[1], [5]])
        #expect(alice.missedCounts == [3])
    }

    @Test(arguments: [false, true])
    func aRestartIsToldApartFromAReturn(restarts: Bool) throws {
        let network = SimulatedNetwork()
        let (bob, alice) = try pair(on: network)
        lose(alice)
        if restarts { alice.restart() }
        alice.machine.setOnline(true)
        bob.see(alice)
        try #require(network.run { bob.isConnected(to: alice) })
        #expect(bob.restarted == (restarts ? [alice.id] : []))
        #expect(alice.restarted.isEmpty)
    }

    @Test func closingReportsWhatWasStillHeldAndAMemberThatLeftGetsNothingHeld() throws {
        let network = SimulatedNetwork()
        let (bob, alice) = try pair(on: network)
        let carol = try network.add("carol", group: .open)
        try carol.join(bob)
        carol.call { .close($0) }
        lose(alice)
        #expect(bob.core.awayMembers(of: bob.session) == [alice.id])
        bob.enqueue([1], to: .everyone)
        bob.call { .close($0) }
        #expect(bob.undelivered.map(\.peer) == [alice.id])
    }

    @Test func twentyLostMembersCostUnderTwoDialsASecondAndComeBackTogether() throws {
        let network = SimulatedNetwork()
        let host = try network.add("host", group: .open) { $0.topology = .hostAndClients }
        for number in 0..<20 { host.see(try network.add("member \(number)")) }
        try #require(network.run { host.members.count == 20 })
        host.machine.setOnline(false)
        network.run(for: .seconds(60))
        let before = host.machine.dialCount
        network.run(for: .seconds(60))
        #expect((30..<120).contains(host.machine.dialCount - before))
        host.machine.setOnline(true)
        #expect(network.run(for: .seconds(6)) { host.members.count == 20 })
    }
}
