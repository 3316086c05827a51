import Session
import Testing

@testable import VicinityMultipeer

@Suite(.timeLimit(.minutes(5)))
struct ConnectingTests {
    private let inviteAll: @Sendable (App, MCPeerID) -> Void = {
        $0.browser.invitePeer($1, to: $0.session, withContext: nil, timeout: 240)
    }

    @Test(arguments: [false, true])
    func crossedInvitationsConnectOnceEvenIfTheLowerHashDeclines(comparesHashes: Bool) async throws {
        let (bob, alice) = App.pair { $0.crossingTime = .seconds(240) }
        for app in [bob, alice] {
            app.onFound = inviteAll
            if comparesHashes { app.onInvitation = { $3($0.me.hashValue > $1.hashValue, $0.session) } }
            app.start()
        }
        try await bob.waitUntilConnected(to: alice)
        try bob.session.send(Data([1]), toPeers: [alice.me], with: .reliable)
        try await alice.messages.wait(count: 1)
        #expect(bob.states == ["connecting alice", "connected alice"])
        #expect(alice.states == ["connecting bob", "connected bob"])
    }

    @Test func aDeclinedInvitationStaysConnectingWhileTheCrossedOneAwaitsItsAnswer() async throws {
        let (bob, alice) = App.pair()
        let prompts = Inbox<(Bool, MCSession?) -> Void>()
        bob.onInvitation = { prompts.add($3) }
        alice.onInvitation = { $3(false, nil) }
        try await alice.invite(bob)
        try await prompts.wait(count: 1)
        try await bob.invite(alice)
        var changes = try #require(bob.session.peerSession).stateChanges().makeAsyncIterator()
        try await alice.log.wait(for: "invited by bob")
        while bob.session.peerSession?.state(of: alice.me.peerID) != nil { _ = await changes.next() }
        await bob.settle()
        prompts.all[0](true, bob.session)
        try await bob.waitUntilConnected(to: alice)
        #expect(bob.states == ["connecting alice", "connected alice"])
    }

    @Test func oneIDServesASessionForEachPeerWithItsOwnEncryption() async throws {
        let type = Sandbox.newType()
        let host = App(Sandbox.peer("host"), type: type)
        let sessions = Inbox<MCSession>()
        host.onInvitation = { host, peer, _, answer in
            let session = MCSession(
                peer: host.me, securityIdentity: nil,
                encryptionPreference: peer.displayName == "open" ? .none : .required)
            session.delegate = host
            sessions.add(session)
            answer(true, session)
        }
        let guests = [App(Sandbox.peer("open"), type: type, encryption: .none), App(Sandbox.peer("safe"), type: type)]
        for guest in guests { try await guest.connect(to: host) }
        #expect(sessions.all.map(\.connectedPeers) == guests.map { [$0.me] })
        #expect(guests.map(\.session.connectedPeers) == [[host.me], [host.me]])
        #expect(guests.map { $0.session.peerSession?.credentials(of: host.me.peerID)?.isEncrypted } == [false, true])
    }

    @Test(
        arguments: [MCEncryptionPreference.optional, .required, .none],
        [MCEncryptionPreference.optional, .required, .none])
    func requiredAndNoneDoNotMeet(inviter: MCEncryptionPreference, receiver: MCEncryptionPreference) async throws {
        let (bob, alice) = App.pair(encryption: [inviter, receiver])
        try await bob.invite(alice)
        guard Set([inviter, receiver]) != [.required, .none] else {
            try await bob.log.wait(for: "notConnected alice")
            try await alice.log.wait(for: "notConnected bob")
            return #expect(alice.states == ["connecting bob", "notConnected bob"])
        }
        try await bob.waitUntilConnected(to: alice)
        #expect(alice.session.peerSession?.credentials(of: bob.me.peerID)?.isEncrypted == (inviter != .none))
    }

    @Test func aSessionAlongWithFalseDeclinesAndTheContextArrives() async throws {
        let (bob, alice) = App.pair()
        let contexts = Inbox<Data?>()
        alice.onInvitation = { app, _, context, answer in
            contexts.add(context)
            answer(false, app.session)
            answer(true, app.session)
        }
        for (count, context) in [Data("hi".utf8), nil].enumerated() {
            try await bob.invite(alice, context: context)
            try await bob.log.wait(for: "notConnected alice", times: count + 1)
        }
        #expect(contexts.all == [Data("hi".utf8), nil])
        #expect(alice.states.isEmpty)
    }

    @Test(arguments: [0, -1, TimeInterval.nan, .infinity])
    func anOddTimeoutStillInvites(timeout: TimeInterval) async throws {
        let (bob, other) = App.pair()
        let peer = LocalPeer(identity: try PeerIdentity(displayName: "alice"), discovery: Sandbox.discovery)
        let advertiser = try PeerAdvertiser(peer, type: ServiceType(other.advertiser.serviceType))
        try advertiser.start()
        bob.browser.startBrowsingForPeers()
        bob.browser.invitePeer(try await bob.found.first().peer, to: bob.session, withContext: nil, timeout: timeout)
        for await case .invitation(let invitation) in advertiser.events {
            let expected = Duration.seconds(timeout == .infinity ? 3600 : 30)
            #expect((expected - .seconds(20)...expected).contains(invitation.timeout))
            break
        }
        await advertiser.close()
    }

    @Test func anAnswerThatComesTooLateEndsInNotConnected() async throws {
        let (bob, alice) = App.pair()
        let prompts = Inbox<(Bool, MCSession?) -> Void>()
        alice.onInvitation = { prompts.add($3) }
        try await bob.invite(alice)
        try await prompts.wait(count: 1)
        bob.session.cancelConnectPeer(alice.me)
        try await bob.log.wait(for: "notConnected alice")
        prompts.all[0](true, alice.session)
        try await alice.log.wait(for: "notConnected bob")
        #expect(alice.states == ["connecting bob", "notConnected bob"])
    }

    @Test func stoppingRightAfterAcceptingLeavesTheConnection() async throws {
        let (bob, alice) = App.pair()
        alice.onInvitation = { app, _, _, answer in
            answer(true, app.session)
            app.advertiser.stopAdvertisingPeer()
        }
        bob.onFound = { app, peer in
            app.browser.stopBrowsingForPeers()
            app.browser.invitePeer(peer, to: app.session, withContext: nil, timeout: 240)
        }
        alice.advertiser.startAdvertisingPeer()
        bob.browser.startBrowsingForPeers()
        try await bob.waitUntilConnected(to: alice)
        #expect(bob.log.all == ["found alice", "connecting alice", "connected alice"])
    }

    @Test func aSessionConnectsAgainRightAfterADisconnect() async throws {
        let (bob, alice) = try await App.connectedPair()
        bob.session.disconnect()
        #expect(bob.session.connectedPeers.isEmpty)
        try await bob.invite(alice)
        try await bob.waitUntilConnected(to: alice, times: 2)
        #expect(bob.states.suffix(3) == ["notConnected alice", "connecting alice", "connected alice"])
    }

    @Test(arguments: [false, true])
    func aSessionThatIsReleasedRightAfterADisconnectTellsTheLastStateAndThenGoes(isConnected: Bool) async throws {
        let (bob, alice) = App.pair()
        if !isConnected { alice.onInvitation = { _, _, _, _ in } }
        var session: MCSession? = MCSession(peer: bob.me)
        let released = Weak(object: session)
        session?.delegate = bob
        alice.start()
        bob.start()
        bob.browser.invitePeer(
            try await bob.found.first().peer, to: try #require(session), withContext: nil, timeout: 30)
        try await bob.log.wait(for: isConnected ? "connected alice" : "connecting alice")
        session.take()?.disconnect()
        try await bob.log.wait(for: "notConnected alice")
        await bob.settle()
        #expect(released.object == nil)
    }

    @Test func aDelegateThatBlocksOnAStreamHoldsUpNoInvitation() async throws {
        let (bob, alice) = try await App.connectedPair()
        alice.onStream = { [log = alice.log] stream in
            var byte: UInt8 = 0
            log.add("reading")
            stream.open()
            _ = stream.read(&byte, maxLength: 1)
        }
        let stream = try bob.session.startStream(withName: "slow", toPeer: alice.me)
        stream.open()
        try await alice.log.wait(for: "reading")
        let carol = App(Sandbox.peer("carol"), type: alice.advertiser.serviceType)
        try await carol.invite(alice)
        try await carol.log.wait(for: "connected alice")
        stream.close()
        try await alice.log.wait(for: "connected carol")
    }

    @Test func aReleasedAppLeavesAndStopsAdvertising() async throws {
        var pair: (bob: App, alice: App?) = try await App.connectedPair()
        let alice = Weak(object: pair.alice)
        pair.alice = nil
        try await pair.bob.log.wait(for: "notConnected alice")
        try await pair.bob.log.wait(for: "lost alice")
        #expect(alice.object == nil)
    }

    @Test func aSessionThatIsReleasedWhileItsCertificateHandlerWaitsLeaves() async throws {
        let (bob, alice) = App.pair()
        let (session, prompts) = (Locked<MCSession?>(MCSession(peer: alice.me)), Inbox<(Bool) -> Void>())
        session.value?.delegate = alice
        alice.onInvitation = { $3(true, session.value) }
        alice.onCertificate = { prompts.add($1) }
        try await bob.invite(alice, timeout: 3600)
        try await prompts.wait(count: 1)
        session.update { $0 = nil }
        try await bob.log.wait(for: "notConnected alice")
    }

    @Test func tenPeersFormOneSession() async throws {
        let type = Sandbox.newType()
        let apps = (0..<10).map { App(Sandbox.peer("peer \($0)"), type: type) }
        for app in apps.dropFirst() { try await app.invite(apps[0]) }
        for app in apps { try await app.log.wait { $0.count { $0.hasPrefix("connected") } == 9 } }
        #expect(apps.allSatisfy { $0.session.connectedPeers.count == 9 })
    }

    @Test func bothSidesGetNoCertificateAndOneCodeBeforeEitherHasAnswered() async throws {
        let (bob, alice) = App.pair()
        let asked = [bob, alice].map { app in
            let inbox = Inbox<(certificate: [Any]?, answer: (Bool) -> Void)>()
            app.onCertificate = { inbox.add(($0, $1)) }
            return inbox
        }
        try await bob.invite(alice)
        for inbox in asked { try await inbox.wait(count: 1) }
        #expect(asked.allSatisfy { $0.all[0].certificate == nil })
        let code = try #require(bob.session.comparisonCode(forPeer: alice.me))
        #expect(code.count == 6)
        #expect(alice.session.comparisonCode(forPeer: bob.me) == code)
        #expect(alice.states == ["connecting bob"])
        for inbox in asked { inbox.all[0].answer(true) }
        try await bob.waitUntilConnected(to: alice)
        #expect(alice.session.comparisonCode(forPeer: bob.me) == code)
    }

    @Test(arguments: [0, 1])
    func aRefusedCertificateConnectsNobody(side: Int) async throws {
        let (bob, alice) = App.pair()
        [bob, alice][side].onCertificate = { $1(false) }
        try await bob.invite(alice)
        try await bob.log.wait(for: "notConnected alice")
        #expect(bob.states == ["connecting alice", "notConnected alice"])
        #expect(!alice.states.contains("connected bob"))
    }

    @Test(arguments: [0, 1])
    func aSecurityIdentityFailsLoudlyAndNeverConnects(side: Int) async throws {
        let (type, name) = (Sandbox.newType(), UUID().uuidString)
        let apps = [
            App(Sandbox.peer("holder"), type: type, securityIdentity: ["x"]), App(Sandbox.peer(name), type: type),
        ]
        try await apps[side].invite(apps[1 - side])
        try await apps[0].log.wait(for: "notConnected \(name)")
        #expect(apps[0].states == ["connecting \(name)", "notConnected \(name)"])
        #expect(Sandbox.warnings.value.contains { $0.contains(name) && $0.contains("securityIdentity") })
        #expect(throws: MCError.securityIdentity) {
            try apps[0].session.send(Data(), toPeers: [apps[1].me], with: .reliable)
        }
    }

    @Test func peersConnectThroughDiscoveryOfTheAppsOwn() async throws {
        let (bob, alice) = App.pair()
        let forBob = Inbox<Data?>()
        alice.session.nearbyConnectionData(forPeer: bob.me) { data, _ in forBob.add(data) }
        let forAlice = try await bob.session.nearbyConnectionData(forPeer: alice.me)
        bob.session.connectPeer(alice.me, withNearbyConnectionData: try #require(await forBob.first()))
        alice.session.connectPeer(bob.me, withNearbyConnectionData: forAlice)
        try await bob.waitUntilConnected(to: alice)
        #expect(bob.log.all == ["connecting alice", "connected alice"])
    }

    @Test(arguments: ["for someone else", "cancelled", "garbage"])
    func connectionDataLetsInNobodyElse(fault: String) async throws {
        let (bob, alice) = App.pair()
        let data = try await alice.session.nearbyConnectionData(
            forPeer: fault == "for someone else" ? Sandbox.peer("carol") : bob.me)
        if fault == "cancelled" { alice.session.cancelConnectPeer(bob.me) }
        bob.session.connectPeer(alice.me, withNearbyConnectionData: fault == "garbage" ? pattern(40) : data)
        try await bob.log.wait(for: "notConnected alice")
        #expect(alice.states.isEmpty)
    }

    @Test func anAppOnTheAsyncAPIIsAPeerLikeAnyOther() async throws {
        let (bob, _) = App.pair()
        let alice = LocalPeer(identity: try PeerIdentity(displayName: "alice"), discovery: Sandbox.discovery)
        let group = try PeerGroup(
            alice, type: ServiceType(bob.browser.serviceType),
            configuration: .init(inviting: .everyone, accepting: .everyone))
        try group.start()
        bob.advertiser.startAdvertisingPeer()
        try await bob.log.wait(for: "connected alice")
        try await #require(bob.session.peerSession).send("from underneath", to: alice.id)
        for await case .message(let message) in group.session.events {
            try group.session.enqueue(message.bytes, to: message.sender)
            break
        }
        #expect(try await bob.messages.first() == Data("from underneath".utf8))
        await group.close()
    }
}
