import Session

/// One run of a browser, from start to stop: it turns a `PeerBrowser`'s events into calls of the delegate.
final class BrowserRelay: @unchecked Sendable {
    /// Discovery drops a service that has not answered a reconfirmation after 10 s.
    private static let reconfirmationTime: Duration = .seconds(12)

    let type: ServiceType
    private let device: LocalDevice
    private let browser: PeerBrowser
    private let owner: Locked<Weak<MCNearbyServiceBrowser>>
    private let hasStopped: Locked<Bool> = Locked(false)
    private let hasFailed: Locked<Bool> = Locked(false)
    private let reported: Locked<ReportedPeers> = Locked(ReportedPeers())
    private let wakeWatch: Locked<WakeWatch?> = Locked(nil)
    // These belong to the queue.
    private var objects: [PeerID: MCPeerID] = [:]
    /// Those that were found while there was no delegate.
    private var untold: Set<PeerID> = []
    private var reconfirmations: [PeerID: Task<Void, Never>] = [:]

    init(for owner: MCNearbyServiceBrowser, on device: LocalDevice, type: String) throws {
        self.type = try ServiceType(multipeerType: type)
        self.device = device
        self.owner = Locked(Weak(object: owner))
        browser = PeerBrowser(try device.localPeer.get(), type: self.type)
        try browser.start()
        let watch = WakeWatch(on: device.queue) { [weak self] in self?.refreshAll() }
        wakeWatch.update { $0 = watch }
        device.add(self)
        device.queue.read(browser.events) { event in await device.queue.perform { self.handle(event) } }
    }

    var isRunning: Bool { !hasStopped.value }
    var isWorking: Bool { !hasFailed.value }

    func stop() {
        hasStopped.update { $0 = true }
        browser.stopNow()
        Task { [browser] in await browser.close() }
    }

    func sighting(of peer: PeerID) -> NearbyPeer? { reported.update { $0.sighting(of: peer) } }
    func hasReported(_ peer: PeerID) -> Bool { reported.update { $0.contains(peer) } }

    // MARK: On the queue

    func reportInviter(_ peer: PeerID) { report { $0.addInviter(peer) } }

    /// Apps set the delegate on the line after the start, and a peer can be found in between.
    func reportUntoldPeers() {
        device.queue.assertCurrent()
        for peer in exchange(&untold, with: []) {
            report { [.found(peer, info: $0.sighting(of: peer)?.discoveryInfo.multipeerInfo)] }
        }
    }

    func engagementEnded(with peer: PeerID, wasLost: Bool) {
        report { $0.endEngagement(with: peer, now: .now) }
        guard wasLost, let sighting = sighting(of: peer) else { return }
        // Its records outlive an outage, and the app would wait in vain to find it again.
        browser.reconfirm(sighting)
        reconfirmations[peer]?.cancel()
        reconfirmations[peer] = device.queue.run(after: Self.reconfirmationTime) { [weak self] in
            guard let self else { return }
            reconfirmations[peer] = nil
            if !device.isEngaged(with: peer) { refresh(peer) }
        }
    }

    private func handle(_ event: PeerBrowser.Event) {
        device.queue.assertCurrent()
        switch event {
        case .found(let peer), .updated(let peer):
            hasFailed.update { $0 = false }
            let isEngaged = device.isEngaged(with: peer.id)
            report { $0.see(peer, isEngaged: isEngaged, now: .now) }
            objects[peer.id]?.lastSighting.update { $0 = peer }
        case .lost(let peer):
            report { $0.lose(peer.id) }
        case .failed(let error):
            hasFailed.update { $0 = true }
            if isRunning { owner.value.object?.report(error) }
        @unknown default:
            break
        }
    }

    private func refreshAll() {
        for peer in reported.value.peers { refresh(peer) }
    }

    private func refresh(_ peer: PeerID) {
        let isEngaged = device.isEngaged(with: peer)
        report { $0.refresh(peer, isEngaged: isEngaged, now: .now) }
    }

    private func report(_ decide: (inout ReportedPeers) -> [ReportedPeers.Change]) {
        device.queue.assertCurrent()
        for change in reported.update(decide) {
            guard isRunning, let owner = owner.value.object else { return }
            switch change {
            case .found(let peer, let info):
                let object = MCPeerID.remote(peer)
                objects[peer] = object
                if let sighting = sighting(of: peer) { object.lastSighting.update { $0 = sighting } }
                let isTold = callDelegate(owner.delegate) {
                    $0.browser(owner, foundPeer: object, withDiscoveryInfo: info)
                }
                if !isTold { untold.insert(peer) }
            case .lost(let peer):
                reconfirmations.removeValue(forKey: peer)?.cancel()
                guard let object = objects.removeValue(forKey: peer), untold.remove(peer) == nil else { continue }
                callDelegate(owner.delegate) { $0.browser(owner, lostPeer: object) }
            }
        }
    }
}
