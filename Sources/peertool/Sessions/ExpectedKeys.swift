import Session

/// The keys that tell PEER from a namesake: those that `--pin` and `--trust` let through, or the one that is known.
struct ExpectedKeys: Sendable {
    private let keys: Set<Fingerprint>
    /// Set if no other key may be dialled.
    private(set) var known: PeerID?

    init(matching pattern: PeerPattern, pins: Set<Fingerprint>?, store: TrustStore?) {
        let trusted = store?.peers.map(\.id).filter { pins?.contains($0.fingerprint) ?? true }
        keys = trusted.map { Set(pattern.select(from: $0).map(\.fingerprint)) } ?? pins ?? []
    }

    init(known: PeerID) {
        keys = [known.fingerprint]
        self.known = known
    }

    var isEmpty: Bool { keys.isEmpty }
    /// Whether PEER can stand for only one of them, so that there is no namesake to wait for.
    var isUnambiguous: Bool { keys.count == 1 }

    func select(_ pattern: PeerPattern, from peers: some Collection<NearbyPeer>) -> [NearbyPeer] {
        peers.filter { keys.contains($0.id.fingerprint) && !pattern.select(from: [$0]).isEmpty }
    }
}
