import Session

/// PEER on the command line: a display name, an instance name or the start of a fingerprint. Without one, anybody.
struct PeerPattern: Sendable {
    /// With fewer digits, a short name such as "a" would often match a stranger's key.
    private static let shortestPrefix: Int = 4
    /// As many as peertool prints. Fewer can just as well be a name: "cafe", "db01".
    private static let shortestCertainPrefix: Int = 8

    let text: String?

    init(_ text: String?) { self.text = text }

    /// It is `nil` for what can only be a fingerprint. A peer chooses its name, and could name itself after a key.
    var name: String? {
        text.flatMap { $0.count >= Self.shortestCertainPrefix && $0.allSatisfy(\.isHexDigit) ? nil : $0 }
    }

    var wholeKey: Fingerprint? { text.flatMap { Fingerprint($0) } }

    func matches(fingerprint: String?) -> Bool {
        guard let text else { return true }
        return text.count >= Self.shortestPrefix && fingerprint?.hasPrefix(text.lowercased()) == true
    }

    func matches(names: [String], fingerprint: String?) -> Bool {
        names.contains { $0.lowercased() == name?.lowercased() } || matches(fingerprint: fingerprint)
    }

    func matches(_ service: DiscoveredService) -> Bool {
        matches(
            names: [service.name, service.txt["_name"]?.text].compactMap { $0 }, fingerprint: service.txt["_id"]?.text)
    }

    /// Case matters only where it tells peers apart.
    func select(from peers: some Collection<NearbyPeer>) -> [NearbyPeer] {
        select(from: peers) { ([$0.id.displayName, $0.instanceName], $0.id.fingerprint) }
    }

    func select(from peers: [PeerID]) -> [PeerID] { select(from: peers) { ([$0.displayName], $0.fingerprint) } }

    private func select<Peer>(
        from peers: some Collection<Peer>, by marks: (Peer) -> (names: [String], key: Fingerprint)
    ) -> [Peer] {
        func isExact(_ peer: Peer) -> Bool { marks(peer).names.contains { $0 == name } }
        let hasExact = peers.contains(where: isExact)
        return peers.filter { peer in
            isExact(peer) || matches(names: hasExact ? [] : marks(peer).names, fingerprint: marks(peer).key.description)
        }
    }
}
