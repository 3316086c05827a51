import Testing
import VicinityTesting

@Suite(.timeLimit(.minutes(5))) struct FaultTests {
    let network = TestNetwork(seed: 1)

    @Test func nothingHappensUntilTimeMoves() async throws {
        let (alice, bob) = try await network.pair()
        let start = network.elapsed
        try await alice.group.broadcast("hello")
        await network.advance(by: .zero)
        #expect(bob.texts.isEmpty)
        await network.advance(by: .milliseconds(5))
        #expect(bob.texts == ["hello"])
        #expect(network.elapsed == start + .milliseconds(5))
    }

    @Test func aShortOutageLosesNothing() async throws {
        let (alice, bob) = try await network.pair()
        network.cut(bob.peer)
        try await alice.group.broadcast("during")
        await network.advance(by: .seconds(3))
        #expect(bob.texts.isEmpty)
        #expect(alice.session.isInterrupted(bob.peer.id))
        network.heal(bob.peer)
        await network.advance(by: .seconds(1))
        #expect(bob.texts == ["during"])
        #expect(alice.departures.isEmpty)
    }

    @Test func aLongOutageEndsAtTheSessionsTimeout() async throws {
        let (alice, bob) = try await network.pair()
        try await bob.group.broadcast("last")
        try await network.advance { alice.texts == ["last"] }
        network.cut(bob.peer)
        let timeout = PeerSession.Configuration().heartbeatTimeout
        await network.advance(by: timeout - .milliseconds(100))
        #expect(alice.company == ["bob"])
        await network.advance(by: .seconds(2))
        #expect(alice.company.isEmpty)
    }

    @Test func aPartitionSplitsAGroupAndAHealJoinsIt() async throws {
        let all = try await network.players("alice", "bob", "carol")
        network.partition([all[0].peer, all[1].peer], [all[2].peer])
        await network.advance(by: .seconds(60))
        #expect(all.map(\.company) == [["bob"], ["alice"], []])
        network.heal()
        await network.advance(by: .seconds(60))
        #expect(all.map(\.company) == [["bob", "carol"], ["alice", "carol"], ["alice", "bob"]])
    }

    @Test func aKilledPeerIsNoticedAtOnceAndARestartedOneComesBack() async throws {
        let (alice, bob) = try await network.pair()
        network.kill(bob.peer)
        await network.advance(by: .seconds(2))
        #expect(alice.departures.first == .connectionLost)
        #expect(bob.company.isEmpty)
        let again = try Player(network.restart(bob.peer))
        #expect(again.peer.id == bob.peer.id)
        try await network.advance(upTo: .seconds(20)) { again.company == ["alice"] }
        try await alice.group.broadcast("welcome back")
        await network.advance(by: .seconds(1))
        #expect(again.texts == ["welcome back"])
        #expect(bob.texts.isEmpty)
    }

    @Test func aPeerOfAnotherNetworkCannotBeRestarted() throws {
        let stranger = try TestNetwork().peer("stranger")
        #expect(throws: SessionError.self) { try network.restart(stranger) }
    }

    @Test func aServiceIsLostAtItsGoodbyeOrWhenItsRecordsExpire() async throws {
        let (alice, bob, carol) = (try network.peer("alice"), try network.peer("bob"), try network.peer("carol"))
        let advertisers = try [bob, carol].map { try PeerAdvertiser($0, type: gameType) }
        let browser = PeerBrowser(alice, type: gameType)
        for advertiser in advertisers { try advertiser.start() }
        try browser.start()
        await network.advance(by: .seconds(1))
        #expect(browser.peers.map(\.id) == [bob.id, carol.id])
        await advertisers[0].stop()
        network.cut(carol)
        await network.advance(by: .seconds(119))
        #expect(browser.peers.map(\.id) == [carol.id])
        await network.advance(by: .seconds(2))
        #expect(browser.peers.isEmpty)
        network.heal()
        await network.advance(by: .seconds(1))
        #expect(browser.peers.map(\.id) == [carol.id])
    }

    @Test func aLinkDelaysMessages() async throws {
        let (alice, bob) = try await network.pair()
        network.setLink(.init(delay: .milliseconds(150), jitter: .zero), of: bob.peer)
        let start = network.elapsed
        try await alice.group.broadcast("hello")
        try await network.advance { !bob.texts.isEmpty }
        #expect(network.elapsed - start == .milliseconds(150))
    }

    @Test func aSlowLinkTakesItsTimeWithoutAnOutage() async throws {
        let (alice, bob) = try await network.pair()
        network.link = .init(bitsPerSecond: 200_000)
        let start = network.elapsed
        try alice.group.enqueueBroadcast(String(repeating: "x", count: 250_000))
        try await network.advance { !bob.texts.isEmpty }
        #expect((Duration.seconds(10)...Duration.seconds(10.5)).contains(network.elapsed - start))
        #expect(!network.timeline.contains("interrupted"))
    }

    @Test func lossTakesUnreliableMessagesAndOnlyDelaysReliableOnes() async throws {
        let (alice, bob) = try await network.pair()
        try alice.session.enqueue("open the path", to: bob.peer.id, delivery: .unreliable)
        await network.advance(by: .seconds(2))
        network.link = .init(loss: 0.2)
        for number in 0..<200 {
            try alice.session.enqueue("u", to: bob.peer.id, delivery: .unreliable)
            try alice.session.enqueue("\(number)", to: bob.peer.id)
        }
        await network.advance(by: .seconds(20))
        #expect(bob.texts.compactMap(Int.init) == Array(0..<200))
        // 160 are expected, with a standard deviation of 5.7.
        #expect((135...185).contains(bob.texts.count { $0 == "u" }))
    }

    @Test func theTimelineTellsTheStory() async throws {
        let (alice, bob) = try await network.pair()
        try await network.run {
            try await network.clock.sleep(until: network.clock.now.advanced(by: .seconds(5) - network.elapsed))
        }
        network.cut(bob.peer)
        network.note("alice moves")
        try await alice.group.broadcast("move")
        await network.advance(by: .seconds(3))
        #expect(network.timeline.hasPrefix("    0.000  network with seed 1\n    0.000  start alice at 10.0.0.1\n"))
        #expect(network.timeline.contains("    5.000  cut bob\n    5.000  alice moves\n"))
        #expect(network.timeline.contains("alice: \(bob.peer.id): interrupted"))
    }

    @Test func aSeedRepeatsARunAndAnotherDoesNot() async throws {
        func story(seed: UInt64) async throws -> String {
            let network = TestNetwork(seed: seed)
            network.link = .init(delay: .milliseconds(5), jitter: .milliseconds(40), loss: 0.05)
            let (alice, bob) = try await network.pair()
            network.cut(bob.peer)
            try await alice.group.broadcast("move")
            await network.advance(by: .seconds(40))
            network.heal()
            await network.advance(by: .seconds(20))
            return network.timeline.split(separator: "\n").dropFirst().joined(separator: "\n")
        }
        let first = try await story(seed: 7)
        #expect(try await story(seed: 7) == first)
        #expect(try await story(seed: 8) != first)
    }
}
