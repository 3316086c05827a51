import Session
import Testing

@testable import VicinityMultipeer

/// Keeps every test on loopback and in a scratch folder.
enum Sandbox {
    static let folder = FileManager.default.temporaryDirectory.appending(path: "multipeer-tests-\(UUID().uuidString)")
    static let warnings = Locked<[String]>([])
    static let discovery: InProcessDiscovery = {
        let discovery = InProcessDiscovery()
        try! FileManager.default.createDirectory(at: folder, withIntermediateDirectories: true)
        atexit { try? FileManager.default.removeItem(at: Sandbox.folder) }
        Surroundings.shared.update {
            $0 = Surroundings(
                discovery: discovery, keyStore: KeyStore(folder: folder.appending(path: "keys")),
                resourceFolder: folder.appending(path: "resources"), namesOnlyLoopback: true,
                shortestSleep: .seconds(3600), resourcePatience: .seconds(20),
                log: { text in warnings.update { $0.append(text) } })
        }
        return discovery
    }()

    static func peer(_ name: String) -> MCPeerID {
        _ = discovery
        return MCPeerID(displayName: name)
    }

    /// The peer has a notification centre of its own, for as long as the test keeps the device.
    static func device(of peer: MCPeerID, _ change: (inout Surroundings) -> Void = { _ in }) -> LocalDevice {
        var surroundings = Surroundings.current
        surroundings.notifications = NotificationCenter()
        change(&surroundings)
        return LocalDevice.of(peer, in: surroundings)
    }

    static func newType() -> String { "t\(UInt32.random(in: .min ... .max))" }

    static func file(_ bytes: Data) throws -> URL {
        _ = discovery
        let url = folder.appending(path: UUID().uuidString)
        try bytes.write(to: url)
        return url
    }
}

/// Values that arrive from other threads, for a test to wait on.
final class Inbox<Value>: @unchecked Sendable {
    private struct Missing: Error {}

    private let values = Locked<[Value]>([])
    private let arrivals = AsyncStream<Void>.makeStream(bufferingPolicy: .bufferingNewest(1))

    var all: [Value] { values.value }

    func add(_ value: Value) {
        values.update { $0.append(value) }
        arrivals.continuation.yield()
    }

    /// The suite's time limit ends a wait that is in vain.
    @discardableResult
    func wait(until isEnough: ([Value]) -> Bool) async throws -> [Value] {
        var iterator = arrivals.stream.makeAsyncIterator()
        while !isEnough(all) {
            guard await iterator.next() != nil else { throw Missing() }
        }
        return all
    }

    @discardableResult
    func wait(count: Int) async throws -> [Value] { try await wait { $0.count >= count } }

    func first() async throws -> Value { try await wait(count: 1)[0] }
}

extension Inbox<String> {
    func wait(for line: String, times: Int = 1) async throws { try await wait { $0.count { $0 == line } >= times } }
}

/// The one class that is every delegate. It records what it hears, and its hooks say how it answers.
final class App: NSObject, @unchecked Sendable {
    let me: MCPeerID
    let session: MCSession
    let advertiser: MCNearbyServiceAdvertiser
    let browser: MCNearbyServiceBrowser

    let log = Inbox<String>()
    let found = Inbox<(peer: MCPeerID, info: [String: String]?)>()
    let messages = Inbox<Data>()
    let streams = Inbox<(stream: InputStream, name: String)>()
    let progresses = Inbox<Progress>()
    let resources = Inbox<(name: String, url: URL?, content: Data?, error: (any Error)?)>()
    let errors = Inbox<any Error>()

    var onFound: ((App, MCPeerID) -> Void)?
    var onInvitation: (App, MCPeerID, Data?, @escaping (Bool, MCSession?) -> Void) -> Void = { $3(true, $0.session) }
    var onCertificate: ([Any]?, @escaping (Bool) -> Void) -> Void = { $1(true) }
    var onMessage: (() -> Void)?
    var onStream: ((InputStream) -> Void)?
    var onResource: ((Progress) -> Void)?
    var onResourceEnd: (() -> Void)?

    init(
        _ me: MCPeerID, type: String, info: [String: String]? = nil, encryption: MCEncryptionPreference = .required,
        securityIdentity: [Any]? = nil
    ) {
        self.me = me
        session = MCSession(peer: me, securityIdentity: securityIdentity, encryptionPreference: encryption)
        advertiser = MCNearbyServiceAdvertiser(peer: me, discoveryInfo: info, serviceType: type)
        browser = MCNearbyServiceBrowser(peer: me, serviceType: type)
        super.init()
        session.delegate = self
        advertiser.delegate = self
        browser.delegate = self
    }

    static func pair(encryption: [MCEncryptionPreference] = [.required, .required]) -> (bob: App, alice: App) {
        let type = Sandbox.newType()
        return (
            App(Sandbox.peer("bob"), type: type, encryption: encryption[0]),
            App(Sandbox.peer("alice"), type: type, encryption: encryption[1])
        )
    }

    /// Each has a notification centre of its own.
    static func pair(in change: (inout Surroundings) -> Void) -> (bob: App, alice: App) {
        let type = Sandbox.newType()
        let apps = ["bob", "alice"].map(Sandbox.peer).map { peer in
            withExtendedLifetime(Sandbox.device(of: peer, change)) { App(peer, type: type) }
        }
        return (apps[0], apps[1])
    }

    static func connectedPair() async throws -> (bob: App, alice: App) {
        let (bob, alice) = pair()
        try await bob.connect(to: alice)
        return (bob, alice)
    }

    var states: [String] { log.all.filter { $0.lowercased().contains("connect") } }

    func start() {
        advertiser.startAdvertisingPeer()
        browser.startBrowsingForPeers()
    }

    func invite(_ other: App, context: Data? = nil, timeout: TimeInterval = 240) async throws {
        other.advertiser.startAdvertisingPeer()
        browser.startBrowsingForPeers()
        try await log.wait(for: "found \(other.me.displayName)")
        browser.invitePeer(other.me, to: session, withContext: context, timeout: timeout)
    }

    func connect(to other: App) async throws {
        try await invite(other)
        try await waitUntilConnected(to: other)
    }

    func waitUntilConnected(to other: App, times: Int = 1) async throws {
        try await log.wait(for: "connected \(other.me.displayName)", times: times)
        try await other.log.wait(for: "connected \(me.displayName)", times: times)
    }

    func post(_ name: Notification.Name) {
        session.relay.device.surroundings.notifications.post(name: name, object: nil)
    }

    /// Returns once the callbacks that are queued now have run.
    func settle() async {
        await withCheckedContinuation { continuation in session.relay.device.queue.run { continuation.resume() } }
        for _ in 0..<4 { await MainActor.run {} }
    }
}

extension App: MCNearbyServiceBrowserDelegate, MCNearbyServiceAdvertiserDelegate {
    func browser(_: MCNearbyServiceBrowser, foundPeer peerID: MCPeerID, withDiscoveryInfo info: [String: String]?) {
        dispatchPrecondition(condition: .onQueue(.main))
        log.add("found \(peerID.displayName)")
        found.add((peerID, info))
        onFound?(self, peerID)
    }

    func browser(_: MCNearbyServiceBrowser, lostPeer peerID: MCPeerID) {
        dispatchPrecondition(condition: .onQueue(.main))
        log.add("lost \(peerID.displayName)")
    }

    func browser(_: MCNearbyServiceBrowser, didNotStartBrowsingForPeers error: any Error) { note(error) }
    func advertiser(_: MCNearbyServiceAdvertiser, didNotStartAdvertisingPeer error: any Error) { note(error) }

    func advertiser(
        _: MCNearbyServiceAdvertiser, didReceiveInvitationFromPeer peerID: MCPeerID, withContext context: Data?,
        invitationHandler: @escaping (Bool, MCSession?) -> Void
    ) {
        dispatchPrecondition(condition: .onQueue(.main))
        log.add("invited by \(peerID.displayName)")
        onInvitation(self, peerID, context, invitationHandler)
    }

    private func note(_ error: any Error) {
        dispatchPrecondition(condition: .onQueue(.main))
        errors.add(error)
    }
}

extension App: MCSessionDelegate {
    func session(_ session: MCSession, peer peerID: MCPeerID, didChange state: MCSessionState) {
        dispatchPrecondition(condition: .notOnQueue(.main))
        // A disconnect on another thread can only take peers away.
        let isListed = session.connectedPeers.contains(peerID)
        log.add("\(state) \(peerID.displayName)" + (isListed == (state == .connected) ? "" : ", listed: \(isListed)"))
    }

    func session(_: MCSession, didReceive data: Data, fromPeer: MCPeerID) {
        messages.add(data)
        onMessage?()
    }

    func session(_: MCSession, didReceive stream: InputStream, withName name: String, fromPeer: MCPeerID) {
        if let onStream { onStream(stream) } else { streams.add((stream, name)) }
    }

    func session(_: MCSession, didStartReceivingResourceWithName: String, fromPeer: MCPeerID, with progress: Progress) {
        progresses.add(progress)
        onResource?(progress)
    }

    func session(
        _: MCSession, didFinishReceivingResourceWithName name: String, fromPeer: MCPeerID, at localURL: URL?,
        withError error: (any Error)?
    ) {
        let moved = Sandbox.folder.appending(path: UUID().uuidString)
        if let localURL { try? FileManager.default.moveItem(at: localURL, to: moved) }
        onResourceEnd?()
        resources.add((name, localURL, try? Data(contentsOf: moved), error))
    }

    func session(
        _: MCSession, didReceiveCertificate certificate: [Any]?, fromPeer: MCPeerID,
        certificateHandler: @escaping (Bool) -> Void
    ) {
        onCertificate(certificate, certificateHandler)
    }
}

func pattern(_ count: Int, seed: Int = 0) -> Data { Data((0..<count).lazy.map { UInt8(($0 + seed) % 251) }) }

func code(of error: (any Error)?) -> MCError.Code? { (error as? MCError)?.code }
