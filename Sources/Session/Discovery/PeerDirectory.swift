/// Turns the services that discovery reports into peers: one for each key, however many services name it.
struct PeerDirectory {
    static let maximumServices: Int = 2_048

    private struct Listing {
        let key: String
        let peer: NearbyPeer
    }

    private let localPeer: PeerID
    private let type: ServiceType
    private var owners: [String: PeerID] = [:]
    /// Newest first: after a crash and a restart, the older service is the stale one.
    private var listings: [PeerID: [Listing]] = [:]
    private var order: [PeerID] = []
    private var waiting: WaitingList<String, NearbyPeer> = WaitingList()
    private var hasWarned: Bool = false
    private var warning: String?

    init(localPeer: PeerID, type: ServiceType) {
        self.localPeer = localPeer
        self.type = type
    }

    /// In the order in which they were found.
    var peers: [NearbyPeer] { order.compactMap(merged) }

    subscript(id: PeerID) -> NearbyPeer? { merged(id) }

    mutating func apply(_ sighting: PeerSighting?, key: String) -> [PeerBrowser.Event] {
        var listed: NearbyPeer? = sighting.flatMap { Advertisement.peer(from: $0, type: type) }
        if listed?.id == localPeer { listed = nil }
        guard owners[key] != nil || owners.count < Self.maximumServices else {
            waiting[key] = listed
            if listed != nil, !hasWarned {
                hasWarned = true
                warning = "more than \(Self.maximumServices) services of \(type); the rest are listed as others leave"
            }
            return []
        }
        var events: [PeerBrowser.Event?] = []
        if let owner = owners[key], owner != listed?.id { events.append(set(nil, key: key, owner: owner)) }
        if let listed { events.append(set(listed, key: key, owner: listed.id)) }
        if owners.count < Self.maximumServices, let (key, peer) = waiting.popFirst() {
            events.append(set(peer, key: key, owner: peer.id))
        }
        if owners.count <= Self.maximumServices / 2 { hasWarned = false }
        return events.compactMap { $0 }
    }

    /// Gives a message once each time that the directory fills up.
    mutating func takeWarning() -> String? { warning.take() }

    mutating func removeAll() -> [PeerBrowser.Event] {
        defer { (owners, listings, order, waiting, hasWarned) = ([:], [:], [], WaitingList(), false) }
        return peers.map { .lost($0) }
    }

    private mutating func set(_ peer: NearbyPeer?, key: String, owner: PeerID) -> PeerBrowser.Event? {
        let before: NearbyPeer? = merged(owner)
        var list: [Listing] = listings[owner] ?? []
        let old: Listing? = list.first { $0.key == key }
        if let peer, let old, !peer.looksDifferent(from: old.peer) { return nil }
        list.removeAll { $0.key == key }
        if let peer { list.insert(Listing(key: key, peer: peer), at: 0) }
        listings[owner] = list.isEmpty ? nil : list
        owners[key] = peer?.id
        guard let after = merged(owner) else {
            order.removeAll { $0 == owner }
            return before.map { .lost($0) }
        }
        guard let before else {
            order.append(owner)
            return .found(after)
        }
        return after.looksDifferent(from: before) ? .updated(after) : nil
    }

    private func merged(_ id: PeerID) -> NearbyPeer? {
        guard let list = listings[id]?.prefix(Advertisement.maximumEndpoints), let newest = list.first?.peer else {
            return nil
        }
        var seen: Set<Endpoint> = []
        let routes: [Route] = list.flatMap(\.peer.routes)
        let ranked: [Route] = (routes.filter { $0.objection == nil } + routes).filter {
            seen.insert($0.endpoint).inserted
        }
        var peer = NearbyPeer(
            id: newest.id, type: type, instanceName: newest.instanceName, discoveryInfo: newest.discoveryInfo,
            endpoints: ranked.prefix(Advertisement.maximumEndpoints).map(\.endpoint))
        for route in ranked.reversed() { peer.objections[route.endpoint.host] = route.objection }
        peer.otherInstanceNames = list.dropFirst().map(\.peer.instanceName)
        return peer
    }
}

extension PeerBrowser.Event {
    var peerID: PeerID? {
        switch self {
        case .found(let peer), .updated(let peer), .lost(let peer): peer.id
        case .failed: nil
        }
    }

    /// What the app should read in place of this event and the `unread` ones for the same peer: two events at most.
    func coalesced(after unread: [Self]) -> [Self] {
        switch (unread.last, self) {
        case (.found, .updated(let peer)): unread.dropLast() + [.found(peer)]
        case (.found, .lost): unread.dropLast()
        case (.updated, _): unread.dropLast() + [self]
        default: unread + [self]
        }
    }
}
