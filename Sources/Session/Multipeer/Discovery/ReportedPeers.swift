import Session

/// What one browser has told its delegate, and what it has to tell next.
///
/// Apps invite from `foundPeer`, so a peer that is worth inviting again is reported as lost and found. That waits while
/// the app is *engaged* with the peer, since apps also drop a peer at `lostPeer`.
struct ReportedPeers {
    enum Change: Equatable {
        case found(PeerID, info: [String: String]?)
        case lost(PeerID)
    }

    private struct Entry {
        let id: PeerID
        /// It is `nil` for an inviter that does not advertise.
        var sighting: NearbyPeer?
        /// A connection that is lost before this had died already when the peer was due to be reported afresh.
        var staleUntil: ContinuousClock.Instant?
    }

    /// Longer than a dead connection can go unnoticed.
    private static let staleTime: Duration = .seconds(15)

    private var entries: [PeerID: Entry] = [:]

    var peers: [PeerID] { Array(entries.keys) }

    func contains(_ peer: PeerID) -> Bool { entries[peer] != nil }
    func sighting(of peer: PeerID) -> NearbyPeer? { entries[peer]?.sighting }

    mutating func see(_ peer: NearbyPeer, isEngaged: Bool, now: ContinuousClock.Instant) -> [Change] {
        let info = peer.discoveryInfo.multipeerInfo
        guard let old = entries[peer.id], old.id.displayName == peer.id.displayName,
            old.sighting?.discoveryInfo.multipeerInfo == info
        else {
            let changes = lose(peer.id)
            entries[peer.id] = Entry(id: peer.id, sighting: peer)
            return changes + [.found(peer.id, info: info)]
        }
        entries[peer.id]?.sighting = peer
        guard let ports = old.sighting?.endpoints.map(\.port),
            peer.endpoints.contains(where: { !ports.contains($0.port) })
        else { return [] }
        return refresh(peer.id, isEngaged: isEngaged, now: now)
    }

    mutating func lose(_ peer: PeerID) -> [Change] { entries.removeValue(forKey: peer).map { [.lost($0.id)] } ?? [] }

    mutating func addInviter(_ peer: PeerID) -> [Change] {
        guard !contains(peer) else { return [] }
        entries[peer] = Entry(id: peer)
        return [.found(peer, info: nil)]
    }

    mutating func refresh(_ peer: PeerID, isEngaged: Bool, now: ContinuousClock.Instant) -> [Change] {
        guard let entry = entries[peer], let sighting = entry.sighting else { return [] }
        entries[peer]?.staleUntil = isEngaged ? now + Self.staleTime : nil
        return isEngaged ? [] : [.lost(entry.id), .found(entry.id, info: sighting.discoveryInfo.multipeerInfo)]
    }

    mutating func endEngagement(with peer: PeerID, wasLost: Bool, now: ContinuousClock.Instant) -> [Change] {
        guard let entry = entries[peer] else { return [] }
        guard entry.sighting != nil else { return lose(peer) }
        entries[peer]?.staleUntil = nil
        guard wasLost, let staleUntil = entry.staleUntil, now < staleUntil else { return [] }
        return refresh(peer, isEngaged: false, now: now)
    }
}
