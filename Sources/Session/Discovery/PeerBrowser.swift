/// Finds the peers that advertise a service type, leaving out the local one.
///
/// It can start and stop at any time, and stopping it leaves sessions connected.
public final class PeerBrowser: @unchecked Sendable {
    /// A change among the nearby peers. Unread changes to one peer merge, so a slow reader sees only the outcome.
    #if compiler(>=6.2.3)
    @nonexhaustive
    #endif
    public enum Event: Hashable, Sendable {
        /// A peer has appeared.
        case found(NearbyPeer)
        /// A peer's name, discovery info or addresses have changed.
        case updated(NearbyPeer)
        /// A peer has stopped advertising, or the browser has stopped.
        case lost(NearbyPeer)
        /// The search is not working, for instance with the code `permissionDenied`. It goes on until `stop()`, and
        /// finds peers if the cause goes away.
        case failed(SessionError)
    }

    private typealias Run = DiscoverySlot<any PeerSearch>.Run

    private let localPeer: LocalPeer
    private let type: ServiceType
    private var loop: EventLoop { localPeer.driver.loop }
    // What follows belongs to the loop's lock, which `slot` and `queue` check.
    let slot: DiscoverySlot<any PeerSearch>
    private let queue: EventQueue<Event>
    private var directory: PeerDirectory
    private var isClosed: Bool = false

    /// Creates a browser that has not started.
    public init(_ localPeer: LocalPeer, type: ServiceType) {
        self.localPeer = localPeer
        self.type = type
        slot = DiscoverySlot(on: localPeer.driver.loop, stop: { await $0.stop() })
        queue = EventQueue(on: localPeer.driver.loop)
        directory = PeerDirectory(localPeer: localPeer.id, type: type)
    }

    /// The changes. The sequence goes on across `stop()` and `start()`, and ends at `close()`.
    public var events: EventSequence<Event> { queue.sequence }

    /// The peers that are nearby now, in the order in which they were found.
    public var peers: [NearbyPeer] { loop.withLock { directory.peers } }

    /// Starts looking, unless it already is.
    ///
    /// While an earlier search is still ending, the new one waits for that, and a failure arrives as an event.
    public func start() throws(SessionError) {
        let wish = try loop.withLock { () throws(SessionError) in
            guard !isClosed else { throw SessionError(.closed, "the browser is closed; make a new one") }
            wantSearch()
            return slot.latestWish
        }
        try slot.catchUp(with: wish)
    }

    /// Asks a peer whether it is still there, for instance after its connection has broken. If it is not, it is `lost`
    /// within about 10 s rather than when its records expire.
    public func reconfirm(_ peer: NearbyPeer) { localPeer.discovery.reconfirm(peer) }

    /// Stops looking, and reports every peer as lost. A `NearbyPeer` that the app has kept can still be invited.
    public func stop() async {
        stopNow()
        await slot.waitUntilCaughtUp()
    }

    /// Stops before it returns, and leaves ending the search to the background. A `start()` after it wins.
    public func stopNow() {
        loop.withLock(dropSearch)
        slot.catchUpUnheard()
    }

    /// Stops for good and ends ``events``.
    public func close() async {
        loop.withLock { isClosed = true }
        await stop()
        loop.withLock { queue.finish() }
    }

    /// Call with the lock held, and then let `slot` catch up.
    func wantSearch() {
        guard !slot.isWanted else { return }
        let run = Run { [self] run in
            try localPeer.discovery.browse(
                type, report: { self.record($1, key: $0, of: run) }, failure: { self.record($0, of: run) })
        } fail: { error, isHeard in
            self.dropSearch()
            if !isHeard { self.report(error) }
        }
        slot.want(run)
        localPeer.browsers.insert(self)
    }

    /// Call with the lock held, and then let `slot` catch up.
    func dropSearch() {
        slot.want(nil)
        localPeer.browsers.remove(self)
        for event in directory.removeAll() { emit(event) }
    }

    /// Call with the lock held.
    func sighting(of peer: PeerID) -> NearbyPeer? {
        loop.assertLocked()
        return directory[peer]
    }

    private func record(_ sighting: PeerSighting?, key: String, of run: Run) {
        loop.withLock {
            guard slot.isCurrent(run) else { return }
            for event in directory.apply(sighting, key: key) {
                emit(event)
                // A peer that has moved can be resumed at its new address.
                if let peer = event.peerID.flatMap({ directory[$0] }) {
                    localPeer.driver.handle(.discovered(peer.id, peer.routes))
                }
            }
            if let warning = directory.takeWarning() { localPeer.driver.log(.warning, warning) }
        }
    }

    private func record(_ failure: any Error, of run: Run) {
        let error = SessionError(discovery: failure)
        loop.withLock { if slot.isCurrent(run) { report(error) } }
    }

    private func report(_ error: SessionError) {
        queue.removeAll { $0.peerID == nil }
        queue.append(.failed(error))
    }

    private func emit(_ event: Event) {
        guard let id = event.peerID else { return }
        queue.rewrite { unread in
            for merged in event.coalesced(after: unread.extractAll { $0.peerID == id }) { unread.append(merged) }
        }
    }
}
