/// The browsers of one local peer that are looking, so that a session can find a peer by its ID alone.
final class RunningBrowsers: Sendable {
    private let browsers: Guarded<[PeerBrowser]> = Guarded([])

    var isEmpty: Bool { browsers.withLock { $0.isEmpty } }

    func insert(_ browser: PeerBrowser) { browsers.withLock { $0.append(browser) } }
    func remove(_ browser: PeerBrowser) { browsers.withLock { $0.removeAll { $0 === browser } } }

    /// Call with the loop's lock held.
    func sighting(of peer: PeerID) -> NearbyPeer? {
        browsers.withLock { $0 }.lazy.compactMap { $0.sighting(of: peer) }.first
    }
}
