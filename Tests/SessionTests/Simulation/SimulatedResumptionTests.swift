import Testing

@testable import Session

struct SimulatedResumptionTests {
    enum Mishap: CaseIterable { case outage, reset, stall, freeze, move }

    private func patientPair(on network: SimulatedNetwork, seconds: Int = 60) throws -> (SimulatedPeer, SimulatedPeer) {
        try network.connectedPair { ($0.topology, $0.heartbeatTimeout) = (.hostAndClients, .seconds(seconds)) }
    }

    private func wifi(seed: UInt64) -> SimulatedNetwork {
        let network = SimulatedNetwork(seed: seed)
        network.delay = .milliseconds(65)...TimeSpan.milliseconds(85)
        return network
    }

    /// The link goes down, and TCP's back-off keeps the old connections silent for long after it is back.
    private func outage(of peer: SimulatedPeer, for span: TimeSpan) {
        let network = peer.machine.network
        peer.machine.setOnline(false)
        for wire in network.wires where wire.isOpen { wire.stall(for: span * 3) }
        network.run(for: span)
        peer.machine.setOnline(true)
    }

    private func suffer(_ mishap: Mishap, side: Int, of exchange: Exchange, on network: SimulatedNetwork) {
        let (peer, span) = (exchange.peers[side], TimeSpan.milliseconds(network.random(in: 1...6000)))
        switch mishap {
        case .outage:
            peer.machine.setOnline(false)
            network.schedule(after: span) { peer.machine.setOnline(true) }
        case .reset: for wire in network.wires where wire.isOpen { wire.cut() }
        case .stall: for wire in network.wires where wire.isOpen { wire.stall(for: span) }
        case .freeze: peer.machine.freeze(for: span)
        case .move:
            peer.machine.move(to: InternetAddress(ipv4: 0x0a01_0000 + UInt32(network.random(in: 0...0xffff))))
            // Both may have moved, and then only discovery knows where to.
            let other = exchange.peers[1 - side]
            other.machine.schedule(at: network.now + .seconds(1)) { other.handle(.discovered(peer.id, [peer.route])) }
        }
    }

    private func runMishaps(seed: UInt64, timeout: Int) throws -> Exchange {
        let network = SimulatedNetwork(seed: seed)
        network.splitsWrites = true
        network.datagramLoss = 0.1
        network.batchSize = 2048 << network.random(in: 0...7)
        network.delay = .microseconds(100)...TimeSpan.milliseconds(network.random(in: 1...120))
        let (bob, alice) = try patientPair(on: network, seconds: timeout)
        let exchange = try Exchange(bob, alice)
        network.onWire = { [unowned network] wire in
            guard network.random(in: 0...2) == 0 else { return }
            (network.random(in: 0...1) == 0 ? wire.dialler : wire.listener).bytesUntilCut = network.random(in: 0...900)
        }
        for _ in 0..<30 {
            let side = network.random(in: 0...1)
            exchange.talk(from: side, size: network.random(in: 0...2 << network.random(in: 0...16)))
            if network.random(in: 0...3) == 0, let mishap = Mishap.allCases.randomElement(using: &network.generator) {
                suffer(mishap, side: side, of: exchange, on: network)
            }
            network.run(for: .milliseconds(network.random(in: 0...1 << network.random(in: 0...10))))
        }
        network.onWire = nil
        network.run(for: .seconds(20))
        return exchange
    }

    @Test(arguments: seeds(12))
    func withinTheTimeoutNothingShowsAndNothingIsLost(seed: UInt64) throws {
        let exchange = try runMishaps(seed: seed, timeout: 60)
        exchange.expectNothingLost()
        #expect(exchange.peers.allSatisfy { $0.interrupted.isEmpty })
        #expect(exchange.peers.map(\.machine.socketCount) == [1, 1])
    }

    @Test(arguments: seeds(12))
    func beyondItEveryMessageArrivesOnceOrIsReported(seed: UInt64) throws {
        let exchange = try runMishaps(seed: seed, timeout: 4)
        guard exchange.peers.contains(where: \.members.isEmpty) else { return exchange.expectNothingLost() }
        #expect(exchange.peers.map(\.machine.socketCount) == [0, 0])
        exchange.expectEveryLossReported()
    }

    /// Only one side can be dialled, so each of the two ways to switch is cut in each of its directions.
    @Test(arguments: [Role.inviter, .receiver], [Role.inviter, .receiver])
    func aResumptionCutAtAnyByteIsRepeated(dialler: Role, victim: Role) throws {
        let network = SimulatedNetwork()
        let (bob, alice) = try patientPair(on: network)
        (dialler == .inviter ? bob : alice).machine.dropsSYNs = true
        let exchange = try Exchange(bob, alice)
        for count in 0..<450 {
            network.onWire = { [unowned network] wire in
                (victim == .inviter ? wire.dialler : wire.listener).bytesUntilCut = count
                network.onWire = nil
            }
            exchange.talk()
            for wire in network.wires.suffix(3) { wire.cut() }
            exchange.talk()
            network.run(for: .milliseconds(900))
            try #require(bob.messages.count == 2 * count + 2, "byte \(count)")
        }
        exchange.expectNothingLost()
    }

    @Test(arguments: seeds(10), [2, 8, 50])
    func peersTalkAgainWithinASecondOfTheLinksReturn(seed: UInt64, seconds: Int) throws {
        let network = wifi(seed: seed)
        let (bob, alice) = try patientPair(on: network)
        network.schedule(after: .milliseconds(500)) {
            for (one, other) in [(bob, alice), (alice, bob)] { one.send([1], to: .one(other.id)) }
        }
        outage(of: alice, for: .seconds(seconds) + .milliseconds(network.random(in: 0...300)))
        #expect(network.run(for: .seconds(1)) { bob.messages.count == 1 && alice.messages.count == 1 })
    }

    @Test(arguments: [0, 1])
    func aSideWhoseAddressChangesResumesAtOnceAndDatagramsFlowAgain(side: Int) throws {
        let network = wifi(seed: 1)
        let (bob, alice) = try patientPair(on: network)
        let code = bob.core.status(of: alice.id, in: bob.session)?.credentials?.comparisonCode
        [bob, alice][side].machine.move(to: InternetAddress(ipv4: 0x0a00_0063))
        bob.send([1], to: .one(alice.id))
        #expect(network.run(for: .seconds(1)) { alice.messages.count == 1 })
        network.run(for: .seconds(1))
        bob.send([2], to: .one(alice.id), as: .unreliable)
        network.run(for: .seconds(1))
        #expect(alice.messages.map(\.isDatagram) == [false, true])
        #expect(alice.invitations.count == 1)
        let credentials = bob.core.status(of: alice.id, in: bob.session)?.credentials
        #expect(credentials?.comparisonCode == code)
        #expect(credentials?.endpoint.host.address == alice.machine.address)
    }

    @Test(arguments: [true, false])
    func bytesThatWereAlreadyOnTheirWayDoNotVouchForALostRoute(isOwnAddress: Bool) throws {
        let network = SimulatedNetwork()
        network.delay = .milliseconds(15)...TimeSpan.milliseconds(15)
        let (bob, alice) = try patientPair(on: network)
        let wire = network.wires[0]
        bob.send([1], to: .one(alice.id))
        network.run(for: .milliseconds(14))
        if isOwnAddress {
            alice.machine.report(.routeLost(wire.listener.id))
        } else {
            alice.handle(.discovered(bob.id, [Route(Endpoint(InternetAddress(ipv4: 0x0a00_0063), port: 1))]))
        }
        network.run(for: .milliseconds(2))
        try #require(alice.messages.count == 1)
        wire.stall(for: .seconds(60))
        bob.send([2], to: .one(alice.id))
        #expect(network.run(for: .milliseconds(300)) { alice.messages.count == 2 })
    }

    @Test func aRouteThatStillWorksIsClearedByAPingWhenNoDialGetsThrough() throws {
        let network = wifi(seed: 1)
        let (bob, alice) = try patientPair(on: network)
        for peer in [bob, alice] { peer.machine.dropsSYNs = true }
        alice.machine.report(.routeLost(network.wires[0].listener.id))
        #expect(alice.interrupted == [bob.id])
        #expect(network.run(for: .milliseconds(300)) { alice.interrupted.isEmpty })
        #expect(alice.isConnected(to: bob))
    }

    @Test func peersThatHaveBothMovedMeetWithinASecondOfDiscovery() throws {
        let network = wifi(seed: 1)
        let (bob, alice) = try patientPair(on: network)
        for (peer, address) in [(bob, 0x0a00_0063), (alice, 0x0a00_0064)] {
            peer.machine.move(to: InternetAddress(ipv4: UInt32(address)))
        }
        bob.send([1], to: .one(alice.id))
        network.run(for: .seconds(10))
        bob.handle(.discovered(alice.id, [alice.route]))
        #expect(network.run(for: .seconds(1)) { alice.messages.count == 1 })
    }

    @Test(arguments: [Mishap.outage, .freeze])
    func aSilentPeerIsLostOnTimeAndTheReasonCountsWhatItMissed(mishap: Mishap) throws {
        let network = SimulatedNetwork()
        let (bob, alice) = try network.connectedPair()
        if mishap == .outage { alice.machine.setOnline(false) } else { alice.machine.freeze(for: .seconds(100)) }
        for delivery in [PeerSession.Delivery.reliable, .unreliable, .reliable, .reliable] {
            bob.send(patternedBytes(2000), to: .one(alice.id), as: delivery)
        }
        #expect(!network.run(for: .seconds(30)) { bob.members.isEmpty })
        #expect(network.run(for: .seconds(1)) { bob.members.isEmpty })
        #expect(
            bob.reason(for: alice)?.message == "nothing was heard from alice for 30000 ms; 3 messages were unconfirmed")
        #expect(bob.reason(for: alice)?.unconfirmedMessageCount == 3)
    }

    @Test(arguments: [0, 1])
    func aPeerWhoseProcessHasDiedIsLostAtOnce(side: Int) throws {
        let network = SimulatedNetwork()
        let (bob, alice) = try patientPair(on: network)
        [bob, alice][side].restart()
        #expect(network.run(for: .milliseconds(500)) { [bob, alice][1 - side].members.isEmpty })
    }

    @Test(arguments: seeds(5))
    func aSideThatRefusesEveryConnectionStillResumesByDialling(seed: UInt64) throws {
        let network = wifi(seed: seed)
        let (bob, alice) = try patientPair(on: network)
        bob.machine.refusesSYNs = true
        let exchange = try Exchange(bob, alice)
        exchange.talk()
        network.wires[0].cut()
        exchange.expectNothingLost()
    }

    @Test(arguments: [0, 1])
    func aPhoneWhoseSocketsAreClosedAtTheLockScreenIsWaitedFor(side: Int) throws {
        let network = wifi(seed: 1)
        let (bob, alice) = try network.connectedPair {
            ($0.heartbeatTimeout, $0.losesSocketsWhileSuspended) = (.seconds(60), true)
        }
        let exchange = try Exchange(bob, alice)
        let phone = exchange.peers[side].machine
        exchange.talk()
        phone.freeze(for: .seconds(50))
        phone.refusesSYNs = true
        network.wires[0].cut()
        exchange.talk()
        network.run(for: .seconds(50))
        phone.refusesSYNs = false
        exchange.expectNothingLost()
    }

    @Test func aPathThatHasBecomeMuchSlowerIsStillReached() throws {
        let network = SimulatedNetwork()
        let (bob, alice) = try patientPair(on: network)
        let exchange = try Exchange(bob, alice)
        exchange.talk()
        network.delay = .milliseconds(400)...TimeSpan.milliseconds(450)
        network.wires[0].cut()
        exchange.expectNothingLost()
    }

    @Test func aPathThatCarriesOnlyHandshakesEndsTheConversation() throws {
        let network = SimulatedNetwork()
        let (bob, alice) = try network.connectedPair()
        network.onWire = { wire in for end in [wire.dialler, wire.listener] { end.bytesUntilCut = 1400 } }
        network.wires[0].cut()
        bob.send(patternedBytes(5000), to: .one(alice.id))
        #expect(network.run(for: .seconds(32)) { bob.members.isEmpty })
        #expect(bob.reason(for: alice)?.unconfirmedMessageCount == 1)
    }

    @Test func aDisconnectDoesNotWaitForAPeerToStopSending() throws {
        let network = SimulatedNetwork()
        let (bob, alice) = try network.connectedPair()
        for step in 0..<200 {
            network.schedule(after: .milliseconds(step * 5)) {
                alice.enqueue(patternedBytes(300_000), to: .one(bob.id))
            }
        }
        network.run(for: .milliseconds(100))
        bob.send([1], to: .one(alice.id))
        let closing = bob.call { .close($0) }
        #expect(network.run(for: .milliseconds(500)) { closing.hasSucceeded })
    }

    @Test func aDisconnectBetweenConnectionsSaysGoodbyeAndReportsNoFalseLoss() throws {
        let network = SimulatedNetwork()
        let (bob, alice) = try patientPair(on: network)
        bob.send([1], to: .one(alice.id))
        try #require(network.run { alice.messages.count == 1 })
        network.schedule(after: .seconds(2)) { bob.handle(.disconnectAll(nil)) }
        outage(of: alice, for: .seconds(20))
        network.run(for: .seconds(1))
        #expect(alice.states(of: bob).last == "peerLeft")
        #expect(bob.call { .flush(nil, $0) }.hasSucceeded)
    }

    @Test func aPatientPeerLearnsAtOnceThatTheOtherHasGivenUp() throws {
        let network = SimulatedNetwork()
        let (bob, alice) = try (network.add("bob") { $0.heartbeatTimeout = .seconds(60) }, network.add("alice"))
        try bob.join(alice)
        outage(of: bob, for: .seconds(45))
        #expect(network.run(for: .seconds(1)) { bob.members.isEmpty })
    }

    @Test func aPeerThatRestartsElsewhereDoesNotWaitOutALongTimeout() throws {
        let network = SimulatedNetwork()
        let (bob, alice) = try patientPair(on: network)
        bob.machine.move(to: InternetAddress(ipv4: 0x0a00_0063))
        bob.restart()
        let inviting = bob.invite(alice)
        #expect(network.run(for: .seconds(3)) { inviting.hasSucceeded })
    }

    @Test func bytesThatTCPStillMovesAreNotSilence() throws {
        let network = SimulatedNetwork()
        let (bob, alice) = try network.connectedPair()
        let wire = network.wires[0]
        wire.stall(for: .seconds(20))
        for _ in 0..<200 {
            wire.progress = LinkProgress(
                movedSince: network.now - .milliseconds(250), isSending: true, roundTripTime: .seconds(4))
            network.run(for: .milliseconds(100))
        }
        #expect(bob.isConnected(to: alice))
        #expect(bob.interruptionCount == 0)
        #expect(network.wires.count == 1)
    }

    @Test func whatIsSentJustBeforeClosingOutlivesAnOutage() throws {
        let network = wifi(seed: 1)
        let (bob, alice) = try network.connectedPair()
        network.schedule(after: .milliseconds(10)) {
            bob.send([1], to: .one(alice.id))
            bob.call { .close($0) }
        }
        outage(of: bob, for: .seconds(2))
        network.run(for: .seconds(2))
        #expect(alice.messages.count == 1)
        #expect(alice.states(of: bob).last == "peerLeft")
        #expect(bob.calls.values.allSatisfy { $0.hasSucceeded })
        #expect(bob.machine.listeners.count == 1)
    }

    @Test func aFlushThatWaitsThroughAResetReturnsWithTheResumption() throws {
        let network = SimulatedNetwork()
        let (bob, alice) = try network.connectedPair { $0.heartbeatInterval = .seconds(10) }
        bob.send([1], to: .one(alice.id))
        let flushing = bob.call { .flush(nil, $0) }
        network.wires[0].cut()
        #expect(network.run(for: .seconds(1)) { flushing.hasSucceeded })
    }

    @Test func aWholeMeshResumesAfterItsHostsOutageWithinItsDescriptors() throws {
        let network = SimulatedNetwork()
        let host = try network.add("host") { ($0.topology, $0.heartbeatTimeout) = (.hostAndClients, .seconds(20)) }
        for number in 1..<32 { try network.add("client \(number)") { $0.heartbeatTimeout = .seconds(20) }.join(host) }
        network.schedule(after: .seconds(4)) { #expect(host.machine.socketCount <= 31 + 32) }
        network.schedule(after: .seconds(1)) { host.send([1], to: .everyone) }
        outage(of: host, for: .seconds(5))
        #expect(network.run(for: .seconds(1)) { network.peers.dropFirst().allSatisfy { $0.messages.count == 1 } })
    }
}
