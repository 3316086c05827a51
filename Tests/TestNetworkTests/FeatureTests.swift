import Foundation
import Testing
import VicinityTesting

@Suite(.timeLimit(.minutes(5))) struct FeatureTests {
    let network = TestNetwork(seed: 1)

    @Test func anInvitationTimesOutOnTheVirtualClock() async throws {
        let advertiser = PeerAdvertiser(unlisted: try network.peer("bob"))
        try advertiser.start()
        let session = PeerSession(try network.peer("alice"))
        let error = await #expect(throws: SessionError.self) {
            try await network.run { try await session.invite(at: advertiser.endpoints, timeout: .seconds(90)) }
        }
        #expect(error?.code == .timedOut)
        #expect(network.elapsed == .seconds(90))
    }

    #if os(Linux) || os(macOS)
    /// No piece may leave the next a deeper stack, which `.ci/small-stacks` would show. Beside other tests it is slow.
    @Test func thousandsOfPiecesOfBlockingWorkFitTheStack() async {
        await #expect(processExitsWith: .success) {
            let network = TestNetwork()
            for _ in 0..<5_000 { await BlockingWork.run {} }
            withExtendedLifetime(network) {}
        }
    }
    #endif

    @Test func aPortCanBeTakenOnce() throws {
        let alice = try network.peer("alice")
        let first = PeerAdvertiser(unlisted: alice, port: 4000)
        try first.start()
        #expect(first.endpoints == [Endpoint("10.0.0.1:4000")])
        let error = #expect(throws: SessionError.self) { try PeerAdvertiser(unlisted: alice, port: 4000).start() }
        #expect(error?.code == .portInUse)
    }

    @Test func aStreamRidesOutAnOutage() async throws {
        let (alice, bob) = try await network.pair()
        network.link = .init(bitsPerSecond: 1_000_000)
        let bytes = (0..<200_000).map { UInt8($0 % 251) }
        let stream = try alice.session.openStream(named: "data", to: bob.peer.id)
        Task {
            try await stream.write(bytes)
            stream.finish()
        }
        await network.advance(by: .seconds(0.5))
        network.cut(alice.peer)
        await network.advance(by: .seconds(3))
        network.heal()
        let incoming = try #require(
            bob.events.lazy.compactMap { if case .stream(let stream) = $0 { stream } else { nil } }.first)
        #expect(try await network.run { try await incoming.reduce([], +) } == bytes)
    }

    @Test func filesArriveAndTheDiskTakesNoVirtualTime() async throws {
        let folder = FileManager.default.temporaryDirectory.appendingPathComponent(UUID().uuidString)
        let (source, inbox) = (folder.appendingPathComponent("photo.jpg"), folder.appendingPathComponent("inbox"))
        try FileManager.default.createDirectory(at: inbox, withIntermediateDirectories: true)
        defer { try? FileManager.default.removeItem(at: folder) }
        let content = Data((0..<300_000).map { UInt8($0 % 251) })
        try content.write(to: source)
        let (alice, bob) = try await network.pair()
        let sending = Task { try await alice.session.sendFiles(at: [source], to: bob.peer.id) }
        await network.advance(by: .milliseconds(20))
        let offer = try #require(
            bob.events.lazy.compactMap { if case .offer(let offer) = $0 { offer } else { nil } }.first)
        let saving = Task { try await offer.save(in: inbox) }
        await network.advance(by: .milliseconds(200))
        #expect(try Data(contentsOf: inbox.appendingPathComponent("photo.jpg")) == content)
        _ = try await (sending.value, saving.value)
    }

    @Test func aTicketPairsTwoPeers() async throws {
        let (boxStore, phoneStore) = (TrustStore(), TrustStore())
        let box = try Player(network.peer("box", security: SecurityPolicy(trusting: boxStore)))
        let phone = PeerSession(try network.peer("phone", security: SecurityPolicy(trusting: phoneStore)))
        let ticket = try boxStore.issueTicket(for: box.peer.id)
        try await network.run { try await phone.pair(using: ticket, type: gameType) }
        #expect(phoneStore.contains(box.peer.id))
        #expect(boxStore.contains(phone.localPeer.id))
        #expect(network.elapsed < .seconds(1))
    }

    @Test func pairingGivesUpOnTheVirtualClock() async throws {
        let store = TrustStore()
        let ticket = try store.issueTicket(for: network.peer("absent").id)
        let phone = PeerSession(try network.peer("phone", security: SecurityPolicy(trusting: TrustStore())))
        await #expect(throws: SessionError.self) {
            try await network.run { try await phone.pair(using: ticket, type: gameType, timeout: .seconds(300)) }
        }
        #expect(network.elapsed == .seconds(300))
    }

    @Test func aGroupLeavesInGoodOrder() async throws {
        let (alice, bob) = try await network.pair()
        try await alice.group.broadcast("bye")
        try await network.run { await alice.group.close() }
        await network.advance(by: .milliseconds(100))
        #expect(bob.texts == ["bye"])
        #expect(bob.company.isEmpty)
    }

    @Test func aPeerKeepsTheIdentityThatItIsGiven() throws {
        let identity = try PeerIdentity(displayName: "stored")
        #expect(network.peer(identity: identity).id == identity.peerID)
        #expect(try network.peer("renamed", identity: identity).id.fingerprint == identity.peerID.fingerprint)
    }
}
