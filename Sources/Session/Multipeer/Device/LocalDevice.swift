import Session

/// What the advertisers, browsers and sessions of one local `MCPeerID` share, and have to know of each other.
final class LocalDevice: @unchecked Sendable {
    private static let all: WeakTable<PeerID, LocalDevice> = WeakTable()

    let localPeer: Result<LocalPeer, MCError>
    let queue: CallbackQueue = CallbackQueue()
    private let browserList: Locked<[Weak<BrowserRelay>]> = Locked([])
    // These belong to the queue.
    private var sessions: [Weak<SessionRelay>] = []
    private var openInvitations: [PeerID: Int] = [:]

    private init(localPeer: Result<LocalPeer, MCError>) { self.localPeer = localPeer }

    static func of(_ id: MCPeerID) -> LocalDevice {
        all.value(for: id.peerID) { LocalDevice(localPeer: id.makeLocalPeer()) }
    }

    var runningBrowsers: [BrowserRelay] { browserList.value.compactMap(\.object).filter(\.isRunning) }

    func add(_ browser: BrowserRelay) {
        browserList.update { $0 = $0.filter { $0.object != nil } + [Weak(object: browser)] }
    }

    // MARK: On the queue

    func add(_ session: SessionRelay) {
        queue.assertCurrent()
        sessions = sessions.filter { $0.object != nil } + [Weak(object: session)]
    }

    func hasOpenInvitation(from peer: PeerID) -> Bool {
        queue.assertCurrent()
        return openInvitations[peer] != nil
    }

    /// Whether the app has dealings with the peer that a `lostPeer` could disturb.
    func isEngaged(with peer: PeerID) -> Bool {
        hasOpenInvitation(from: peer) || sessions.contains { $0.object?.hasReported(peer) == true }
    }

    func invitationBegan(from peer: PeerID) {
        queue.assertCurrent()
        openInvitations[peer, default: 0] += 1
    }

    func invitationEnded(from peer: PeerID) {
        queue.assertCurrent()
        openInvitations[peer] = openInvitations[peer].flatMap { $0 > 1 ? $0 - 1 : nil }
        for session in sessions.compactMap(\.object) { session.reportFailureSoon(of: peer) }
        // An invitation that was accepted has yet to show in its session.
        queue.run(after: SessionRelay.crossingTime) { self.engagementEnded(with: peer, wasLost: false) }
    }

    func engagementEnded(with peer: PeerID, wasLost: Bool) {
        guard !isEngaged(with: peer) else { return }
        for browser in runningBrowsers { browser.engagementEnded(with: peer, wasLost: wasLost) }
    }
}
