import Session
import Testing

@testable import VicinityMultipeer

/// When a peer is reported afresh, and how an invitation gets to one that has moved.
@Suite(.timeLimit(.minutes(5)))
struct ReconnectingTests {
    /// Its services stay listed after they have stopped, as they do in an outage.
    private struct LingeringDiscovery: PeerDiscovery {
        private struct Publication: PeerPublication {
            func update(txt: TXTRecord) {}
            func stop() {}
        }

        func publish(_ service: ServiceDescription, report: @escaping @Sendable (Result<String, any Error>) -> Void)
            throws -> any PeerPublication
        {
            _ = try Sandbox.discovery.publish(service, report: report)
            return Publication()
        }

        func browse(_ type: ServiceType, report: @escaping @Sendable (String, PeerSighting?) -> Void) -> any PeerSearch
        {
            Sandbox.discovery.browse(type, report: report)
        }

        func reconfirm(instanceName: String, type: ServiceType) {}
    }

    @Test func anInvitationThatCouldNotGetThroughLeadsToAFreshReport() async throws {
        let (bob, _) = App.pair { $0.reconfirmationTime = .milliseconds(10) }
        let peer = LocalPeer(identity: try PeerIdentity(displayName: "alice"), discovery: LingeringDiscovery())
        let alice = try PeerAdvertiser(peer, type: ServiceType(bob.browser.serviceType))
        try alice.start()
        await alice.close()
        bob.start()
        bob.browser.invitePeer(try await bob.found.first().peer, to: bob.session, withContext: nil, timeout: 0.2)
        try await bob.log.wait(for: "found alice", times: 2)
        #expect(bob.log.all == ["found alice", "connecting alice", "notConnected alice", "lost alice", "found alice"])
    }

    @Test(arguments: [false, true])
    func anInvitationThatIsDeclinedOrIgnoredLeadsToNone(declines: Bool) async throws {
        // On a busy machine, a short invitation can end before its handshake does.
        for timeout: TimeInterval in [2, 8, 32] {
            let (bob, alice) = App.pair { $0.reconfirmationTime = .zero }
            alice.onInvitation = { if declines { $3(false, nil) } }
            bob.onCertificate = { [log = bob.log] _, answer in
                log.add("got through")
                answer(true)
            }
            try await bob.invite(alice, timeout: declines ? 3600 : timeout)
            try await bob.log.wait(for: "notConnected alice")
            guard declines || bob.log.all.contains("got through") else { continue }
            await bob.settle()
            await bob.settle()
            return #expect(bob.log.all.last == "notConnected alice")
        }
        Issue.record("no invitation got through")
    }

    @Test(arguments: [false, true])
    func aDisconnectAfterAReturnToTheForegroundStands(isByThePeer: Bool) async throws {
        let (bob, alice) = App.pair { _ in }
        try await bob.connect(to: alice)
        bob.post(WakeWatch.foreground)
        await bob.settle()
        (isByThePeer ? alice : bob).session.disconnect()
        try await bob.log.wait(for: "notConnected alice")
        await bob.settle()
        #expect(bob.log.all == ["found alice", "connecting alice", "connected alice", "notConnected alice"])
    }

    @Test func anAppInTheBackgroundIsLostAndIsFoundOnItsReturn() async throws {
        let (bob, alice) = App.pair { _ in }
        alice.start()
        bob.start()
        try await bob.log.wait(for: "found alice")
        alice.post(WakeWatch.background)
        try await bob.log.wait(for: "lost alice")
        alice.post(WakeWatch.foreground)
        try await bob.log.wait(for: "found alice", times: 2)
        try await bob.connect(to: alice)
    }

    @Test func anAdvertiserThatIsStoppedInTheBackgroundStaysStopped() async throws {
        let (bob, alice) = App.pair { _ in }
        alice.start()
        bob.start()
        try await bob.log.wait(for: "found alice")
        alice.post(WakeWatch.background)
        try await bob.log.wait(for: "lost alice")
        alice.advertiser.stopAdvertisingPeer()
        alice.post(WakeWatch.foreground)
        await alice.settle()
        await bob.settle()
        #expect(bob.log.all == ["found alice", "lost alice"])
    }

    @Test(arguments: [false, true])
    func aPeerThatHasRestartedSinceTheBrowserStoppedIsLookedUpAgain(restartsAfterTheCall: Bool) async throws {
        let (bob, alice) = App.pair()
        alice.advertiser.startAdvertisingPeer()
        bob.browser.startBrowsingForPeers()
        let found = try await bob.found.first().peer
        bob.browser.stopBrowsingForPeers()
        alice.advertiser.stopAdvertisingPeer()
        if !restartsAfterTheCall { alice.advertiser.startAdvertisingPeer() }
        var changes = try #require(bob.session.peerSession).stateChanges().makeAsyncIterator()
        bob.browser.invitePeer(found, to: bob.session, withContext: nil, timeout: 30)
        if restartsAfterTheCall {
            for _ in 0..<2 { _ = await changes.next() }
            alice.advertiser.startAdvertisingPeer()
        }
        try await bob.waitUntilConnected(to: alice)
        #expect(bob.log.all == ["found alice", "connecting alice", "connected alice"])
    }

    @Test(arguments: [true, false])
    func anInvitationToAnInviterThatDoesNotAdvertiseEndsAsTheCrossedOneDoes(accepts: Bool) async throws {
        let (bob, alice) = App.pair()
        alice.onFound = { $0.browser.invitePeer($1, to: $0.session, withContext: nil, timeout: 3600) }
        alice.onInvitation = { $3(accepts, $0.session) }
        alice.browser.startBrowsingForPeers()
        try await bob.invite(alice)
        let outcome = accepts ? "connected bob" : "notConnected bob"
        try await alice.log.wait(for: outcome)
        #expect(alice.states == ["connecting bob", outcome])
    }
}
