import Session

/// One run of a browser, from start to stop: it turns a `PeerBrowser`'s events into calls of the delegate.
final class BrowserRelay: Sendable {
    let type: ServiceType
    private let device: LocalDevice
    private let browser: PeerBrowser
    private let owner: Locked<Weak<MCNearbyServiceBrowser>>
    private let hasStopped: Locked<Bool> = Locked(false)
    private let hasFailed: Locked<Bool> = Locked(false)
    private let reported: Locked<ReportedPeers> = Locked(ReportedPeers())
    private let wakeWatch: Locked<WakeWatch?> = Locked(nil)
    @MainActor private var objects: [PeerID: MCPeerID] = [:]
    /// Those that were found while there was no delegate.
    @MainActor private var untold: Set<PeerID> = []
    @MainActor private var reconfirmations: [PeerID: Task<Void, Never>] = [:]

    init(for owner: MCNearbyServiceBrowser, on device: LocalDevice, type: String) throws {
        self.type = try ServiceType(multipeerType: type)
        self.device = device
        self.owner = Locked(Weak(object: owner))
        browser = PeerBrowser(try device.localPeer.get(), type: self.type)
        try browser.start()
        Closing.closeAtExit(browser)
        let watch = WakeWatch(in: device.surroundings) { [weak self] change in
            if change == .wake { self?.refreshAll() }
        }
        wakeWatch.update { $0 = watch }
        device.add(self)
        Task { @MainActor in for await event in browser.events { handle(event) } }
    }

    var isRunning: Bool { !hasStopped.value }
    var isWorking: Bool { !hasFailed.value }

    func stop() {
        hasStopped.update { $0 = true }
        Closing.close(browser)
    }

    func sighting(of peer: PeerID) -> NearbyPeer? { reported.update { $0.sighting(of: peer) } }
    func hasReported(_ peer: PeerID) -> Bool { reported.update { $0.contains(peer) } }
}

@MainActor
extension BrowserRelay {
    func reportInviter(_ peer: PeerID) { report { $0.addInviter(peer) } }

    /// Apps set the delegate on the line after the start, and a peer can be found in between.
    func reportUntoldPeers() {
        for peer in exchange(&untold, with: []) {
            report { [.found(peer, info: $0.sighting(of: peer)?.discoveryInfo.multipeerInfo)] }
        }
    }

    func engagementEnded(with peer: PeerID, wasLost: Bool) {
        if !device.isEngaged(with: peer) { report { $0.endEngagement(with: peer, wasLost: wasLost, now: .now) } }
        guard wasLost, let sighting = sighting(of: peer) else { return }
        // Its records outlive an outage, and the app would wait in vain to find it again.
        browser.reconfirm(sighting)
        cancelReconfirmation(of: peer)
        reconfirmations[peer] = Task { [weak self, wait = device.surroundings.reconfirmationTime] in
            try? await Task.sleep(for: wait)
            guard let self, !Task.isCancelled else { return }
            reconfirmations[peer] = nil
            if !device.isEngaged(with: peer) { refresh(peer) }
        }
    }

    func cancelReconfirmation(of peer: PeerID) { reconfirmations.removeValue(forKey: peer)?.cancel() }

    private func handle(_ event: PeerBrowser.Event) {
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
        for change in reported.update(decide) {
            guard isRunning, let owner = owner.value.object else { return }
            switch change {
            case .found(let peer, let info):
                let object = MCPeerID.remote(peer)
                objects[peer] = object
                if let sighting = sighting(of: peer) { object.lastSighting.update { $0 = sighting } }
                guard let delegate = owner.delegate else {
                    untold.insert(peer)
                    continue
                }
                delegate.browser(owner, foundPeer: object, withDiscoveryInfo: info)
            case .lost(let peer):
                cancelReconfirmation(of: peer)
                guard let object = objects.removeValue(forKey: peer), untold.remove(peer) == nil else { continue }
                owner.delegate?.browser(owner, lostPeer: object)
            }
        }
    }
}
