import Session
import Testing

@testable import VicinityMultipeer

@Suite(.timeLimit(.minutes(5)))
struct FindingTests {
    @Test func aTypeWithCapitalsIsFoundUnderEitherSpellingWithItsInfo() async throws {
        let type = Sandbox.newType()
        let alice = App(Sandbox.peer("alice"), type: "M-" + type.uppercased(), info: ["Room": "4", "empty": ""])
        let bob = App(Sandbox.peer("bob"), type: "m-" + type)
        alice.start()
        bob.start()
        try await bob.found.wait(count: 1)
        try await alice.found.wait(count: 1)
        #expect(bob.found.all[0].peer == alice.me)
        #expect(bob.found.all[0].info == ["Room": "4", "empty": ""])
        #expect(alice.found.all[0].info == nil)
    }

    @Test(arguments: ["", "far-too-long-a-service-type", "under_score", "-dash"])
    func aBadTypeGoesToBothDelegatesWithTheRule(type: String) async throws {
        let app = App(Sandbox.peer("bob"), type: type)
        app.start()
        let expected = #expect(throws: MDNSError.self) { try ServiceType(type) }
        for error in try await app.errors.wait(count: 2) {
            #expect(error as? MCError == MCError(.invalidParameter, message: expected?.message ?? ""))
        }
    }

    @Test func infoKeysThatDNSOrTheSessionLayerCannotTakeArriveAsGiven() async throws {
        let type = Sandbox.newType()
        let info = ["_id": "1", "_ID": "2", "_": "3", "ROOM": "4", "Room": "5", "room": "6", "%%_id": "7", "5%": "8"]
        let (alice, bob) = (App(Sandbox.peer("alice"), type: type, info: info), App(Sandbox.peer("bob"), type: type))
        alice.start()
        bob.start()
        #expect(try await bob.found.first().info == info)
        #expect(try TXTRecord(multipeerInfo: ["Room": "4", "5%": "8"]) == ["5%": "8", "Room": "4"])
    }

    @Test func infoThatIsTooLongGoesToTheDelegate() async throws {
        let app = App(Sandbox.peer("bob"), type: Sandbox.newType(), info: ["a": String(repeating: "x", count: 300)])
        app.advertiser.startAdvertisingPeer()
        #expect(code(of: try await app.errors.first()) == .invalidParameter)
    }

    @Test func startingAgainAfterAFailureTriesAfresh() async throws {
        let type = Sandbox.newType()
        let peer = LocalPeer(identity: try PeerIdentity(displayName: "bob"), discovery: FailingOnceDiscovery())
        let (bob, alice) = (App(MCPeerID(localPeer: peer), type: type), App(Sandbox.peer("alice"), type: type))
        alice.start()
        bob.start()
        try await bob.errors.wait(count: 2)
        bob.start()
        try await bob.log.wait(for: "found alice")
        try await alice.log.wait(for: "found bob")
    }

    @Test func aDelegateThatIsSetAfterTheStartHearsOfPeersFoundBefore() async throws {
        let (bob, alice) = App.pair()
        bob.browser.delegate = nil
        alice.advertiser.startAdvertisingPeer()
        bob.browser.startBrowsingForPeers()
        let relay = try #require(bob.session.relay.device.runningBrowsers.first)
        while !relay.hasReported(alice.me.peerID), !Task.isCancelled { await bob.settle() }
        await bob.settle()
        bob.browser.delegate = bob
        bob.browser.delegate = bob
        await bob.settle()
        #expect(bob.log.all == ["found alice"])
    }

    @Test func theLastOfManyStopsAndStartsWins() async throws {
        let (bob, alice) = App.pair()
        for _ in 0..<20 {
            alice.advertiser.stopAdvertisingPeer()
            alice.advertiser.startAdvertisingPeer()
            bob.browser.stopBrowsingForPeers()
            bob.browser.startBrowsingForPeers()
        }
        bob.onFound = { $0.browser.invitePeer($1, to: $0.session, withContext: nil, timeout: 240) }
        try await bob.connect(to: alice)
        alice.advertiser.startAdvertisingPeer()
        alice.advertiser.stopAdvertisingPeer()
        try await bob.log.wait { $0.last == "lost alice" }
    }

    @Test func aRestartedBrowserReportsAfreshAndLosesNobody() async throws {
        let (bob, alice) = App.pair()
        alice.advertiser.startAdvertisingPeer()
        for count in 1...2 {
            bob.browser.startBrowsingForPeers()
            try await bob.found.wait(count: count)
            bob.browser.stopBrowsingForPeers()
        }
        await bob.settle()
        #expect(bob.log.all == ["found alice", "found alice"])
        #expect(bob.found.all[0].peer === bob.found.all[1].peer)
    }

    @Test func anInviterIsFoundBeforeItsInvitationEvenIfItAdvertisesLate() async throws {
        let type = Sandbox.newType()
        let alicesPeer = Sandbox.peer("alice")
        let device = Sandbox.device(of: alicesPeer) { $0.timeToBeFound = .seconds(240) }
        let bob = App(Sandbox.peer("bob"), type: type, info: ["a": "b"])
        let alice = withExtendedLifetime(device) { App(alicesPeer, type: type) }
        alice.browser.startBrowsingForPeers()
        bob.onCertificate = { [unowned bob] in
            // The code is revealed when alice's side has taken the invitation.
            bob.advertiser.startAdvertisingPeer()
            $1(true)
        }
        try await bob.connect(to: alice)
        #expect(alice.log.all.prefix(2) == ["found bob", "invited by bob"])
        #expect(alice.found.all[0].info == ["a": "b"])
    }

    @Test func anInviterThatNeverAdvertisesIsFoundUntilItLeaves() async throws {
        let (bob, alice) = App.pair()
        alice.browser.startBrowsingForPeers()
        try await bob.connect(to: alice)
        bob.session.disconnect()
        try await alice.log.wait(for: "lost bob")
        #expect(
            alice.log.all == [
                "found bob", "invited by bob", "connecting bob", "connected bob", "notConnected bob", "lost bob",
            ])
    }

    @Test func aDelegateNeedsOnlyTheRequiredMethodsAndIsHeldWeakly() async throws {
        final class Bare: NSObject, MCNearbyServiceBrowserDelegate, MCSessionDelegate {
            func browser(_: MCNearbyServiceBrowser, foundPeer: MCPeerID, withDiscoveryInfo: [String: String]?) {}
            func browser(_: MCNearbyServiceBrowser, lostPeer: MCPeerID) {}
            func session(_: MCSession, peer: MCPeerID, didChange: MCSessionState) {}
            func session(_: MCSession, didReceive: Data, fromPeer: MCPeerID) {}
            func session(_: MCSession, didReceive: InputStream, withName: String, fromPeer: MCPeerID) {}
            func session(_: MCSession, didStartReceivingResourceWithName: String, fromPeer: MCPeerID, with: Progress) {}
            func session(
                _: MCSession, didFinishReceivingResourceWithName: String, fromPeer: MCPeerID, at: URL?,
                withError: Error?
            ) {}
        }
        let (bob, alice) = App.pair()
        var bare: Bare? = Bare()
        alice.session.delegate = bare
        alice.browser.delegate = bare
        try await bob.invite(alice)
        try await bob.log.wait(for: "connected alice")
        bare = nil
        await alice.settle()
        #expect(alice.session.delegate == nil)
        #expect(alice.browser.delegate == nil)
    }
}

struct ReportedPeersTests {
    private let id = try! PeerIdentity(displayName: "alice").peerID
    private let start = ContinuousClock.now

    private func sighting(port: Int = 1, address: String = "10.0.0.1", info: TXTRecord = TXTRecord()) throws
        -> NearbyPeer
    {
        NearbyPeer(
            id: id, type: try ServiceType("t"), discoveryInfo: info, endpoints: [Endpoint("\(address):\(port)")!])
    }

    private func knowing() throws -> ReportedPeers {
        var peers = ReportedPeers()
        #expect(peers.see(try sighting(), isEngaged: false, now: start) == [.found(id, info: nil)])
        return peers
    }

    @Test func aNewAddressIsNoNewsButNewInfoOrARestartIs() throws {
        var peers = try knowing()
        #expect(peers.see(try sighting(address: "10.0.0.2"), isEngaged: false, now: start) == [])
        #expect(peers.see(try sighting(port: 2), isEngaged: false, now: start) == [.lost(id), .found(id, info: nil)])
        let changed = try sighting(port: 2, info: ["a": "b"])
        #expect(peers.see(changed, isEngaged: true, now: start) == [.lost(id), .found(id, info: ["a": "b"])])
    }

    @Test(arguments: [(1, true), (14, true), (16, false)])
    func afterASleepAConnectedPeerIsReportedAgainOnlyIfItsConnectionWasDead(seconds: Int, isReported: Bool) throws {
        var peers = try knowing()
        #expect(peers.refresh(id, isEngaged: true, now: start) == [])
        let changes = peers.endEngagement(with: id, wasLost: true, now: start + .seconds(seconds))
        #expect(changes == (isReported ? [.lost(id), .found(id, info: nil)] : []))
        #expect(peers.endEngagement(with: id, wasLost: true, now: start + .seconds(seconds)) == [])
    }

    @Test func afterASleepAPeerThatAnAppDisconnectsIsNotReportedAgain() throws {
        var peers = try knowing()
        #expect(peers.refresh(id, isEngaged: true, now: start) == [])
        #expect(peers.endEngagement(with: id, wasLost: false, now: start) == [])
    }

    @Test func anInviterThatThenAdvertisesStays() throws {
        var peers = ReportedPeers()
        #expect(peers.addInviter(id) == [.found(id, info: nil)])
        #expect(peers.see(try sighting(), isEngaged: true, now: start) == [])
        #expect(peers.endEngagement(with: id, wasLost: true, now: start) == [])
    }
}
