import Session

/// What the advertisers, browsers and sessions of one local `MCPeerID` share, and have to know of each other.
///
/// Discovery runs on the main queue and sessions on `queue`, and neither waits for the other.
final class LocalDevice: Sendable {
    private struct State {
        var browsers: [Weak<BrowserRelay>] = []
        var sessions: [Weak<SessionRelay>] = []
        var openInvitations: [PeerID: Int] = [:]
    }

    private static let all: WeakTable<PeerID, LocalDevice> = WeakTable()

    let localPeer: Result<LocalPeer, MCError>
    let surroundings: Surroundings
    let queue: CallbackQueue
    private let state: Locked<State> = Locked(State())

    private init(localPeer: Result<LocalPeer, MCError>, surroundings: Surroundings) {
        self.localPeer = localPeer
        self.surroundings = surroundings
        queue = CallbackQueue(usesTaskExecutors: surroundings.usesTaskExecutors)
    }

    static func of(_ id: MCPeerID, in surroundings: Surroundings = .current) -> LocalDevice {
        all.value(for: id.peerID) { LocalDevice(localPeer: id.makeLocalPeer(), surroundings: surroundings) }
    }

    var runningBrowsers: [BrowserRelay] { state.value.browsers.compactMap(\.object).filter(\.isRunning) }
    private var sessions: [SessionRelay] { state.value.sessions.compactMap(\.object) }

    func add(_ browser: BrowserRelay) {
        state.update { $0.browsers = $0.browsers.filter { $0.object != nil } + [Weak(object: browser)] }
    }

    func add(_ session: SessionRelay) {
        state.update { $0.sessions = $0.sessions.filter { $0.object != nil } + [Weak(object: session)] }
    }

    func hasOpenInvitation(from peer: PeerID) -> Bool { state.update { $0.openInvitations[peer] != nil } }

    /// Whether the app has dealings with the peer that a `lostPeer` could disturb.
    func isEngaged(with peer: PeerID) -> Bool {
        hasOpenInvitation(from: peer) || sessions.contains { $0.isEngaged(with: peer) }
    }

    func invitationBegan(from peer: PeerID) { state.update { $0.openInvitations[peer, default: 0] += 1 } }

    func invitationEnded(from peer: PeerID, wasLost: Bool) {
        state.update { $0.openInvitations[peer] = $0.openInvitations[peer].flatMap { $0 > 1 ? $0 - 1 : nil } }
        for session in sessions { queue.run { session.reportFailureSoon(of: peer) } }
        engagementEnded(with: peer, wasLost: wasLost)
    }

    func didConnect(to peer: PeerID) {
        for browser in runningBrowsers { MainQueue.run { browser.cancelReconfirmation(of: peer) } }
    }

    /// `wasLost` says that the network ended it, and neither app.
    func engagementEnded(with peer: PeerID, wasLost: Bool) {
        for browser in runningBrowsers { MainQueue.run { browser.engagementEnded(with: peer, wasLost: wasLost) } }
    }
}
