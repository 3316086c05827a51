import Testing
import VicinityMultipeer

/// Spellings that compile against Apple's framework. Without `@testable`, this sees only what an app does.
@Suite(.timeLimit(.minutes(5)))
struct DeclarationTests {
    @Test func placeholdersNeedNoArgumentsAndDoNotStart() async throws {
        let app = App(Sandbox.peer("bob"), type: Sandbox.newType())
        let (advertiser, browser) = (MCNearbyServiceAdvertiser(), MCNearbyServiceBrowser())
        advertiser.delegate = app
        browser.delegate = app
        advertiser.startAdvertisingPeer()
        browser.startBrowsingForPeers()
        #expect(try await app.errors.wait(count: 2).map(code) == [.invalidParameter, .invalidParameter])
        #expect(advertiser.myPeerID != browser.myPeerID)
        #expect(MCPeerID().displayName == "unnamed")
        #expect(MCSession().connectedPeers.isEmpty)
    }

    @Test func aSubclassCanOverrideTheDelegateAsWeak() {
        final class Spy: MCSession, @unchecked Sendable {
            var changeCount: Int = 0
            override weak var delegate: (any MCSessionDelegate)? { didSet { changeCount += 1 } }
        }
        let app = App(Sandbox.peer("bob"), type: Sandbox.newType())
        let spy = Spy(peer: app.me)
        spy.delegate = app
        #expect(spy.changeCount == 1)
        #expect(spy.delegate === app)
    }

    @MainActor
    @Test func conformancesOfTheMainActorAreCalledOnItInOrder() async throws {
        let (bob, alice) = App.pair()
        let model = Model(session: alice.session)
        alice.session.delegate = model
        alice.advertiser.delegate = model
        alice.browser.delegate = model
        alice.start()
        bob.start()
        try await bob.invite(alice)
        try await bob.log.wait(for: "connected alice")
        try bob.session.send(Data(), toPeers: [alice.me], with: .reliable)
        #expect(try await model.log.wait(count: 5) == ["found", "invited", "connecting", "connected", "message"])
    }
}

/// What a delegate is in a module whose default isolation is the main actor.
@MainActor
private final class Model: NSObject, @MainActor MCSessionDelegate, @MainActor MCNearbyServiceAdvertiserDelegate,
    @MainActor MCNearbyServiceBrowserDelegate
{
    let log = Inbox<String>()
    private let session: MCSession

    init(session: MCSession) { self.session = session }

    func browser(_: MCNearbyServiceBrowser, foundPeer: MCPeerID, withDiscoveryInfo: [String: String]?) { note("found") }
    func browser(_: MCNearbyServiceBrowser, lostPeer: MCPeerID) {}

    func advertiser(
        _: MCNearbyServiceAdvertiser, didReceiveInvitationFromPeer: MCPeerID, withContext: Data?,
        invitationHandler: @escaping (Bool, MCSession?) -> Void
    ) {
        note("invited")
        invitationHandler(true, session)
    }

    func session(_: MCSession, peer: MCPeerID, didChange state: MCSessionState) { note("\(state)") }
    func session(_: MCSession, didReceive: Data, fromPeer: MCPeerID) { note("message") }
    func session(_: MCSession, didReceive: InputStream, withName: String, fromPeer: MCPeerID) {}
    func session(_: MCSession, didStartReceivingResourceWithName: String, fromPeer: MCPeerID, with: Progress) {}
    func session(
        _: MCSession, didFinishReceivingResourceWithName: String, fromPeer: MCPeerID, at: URL?, withError: Error?
    ) {}

    private func note(_ line: String) {
        MainActor.preconditionIsolated()
        log.add(line)
    }
}
