/// Peers that the app sent away or refused. Another member's word does not bring them back; an invitation does.
struct Dismissals {
    private static let capacity: Int = 1024

    private var oldestFirst: [Fingerprint] = []

    func contains(_ peer: Fingerprint) -> Bool { oldestFirst.contains(peer) }

    mutating func insert(_ peer: Fingerprint) {
        remove(peer)
        oldestFirst = oldestFirst.suffix(Self.capacity - 1) + [peer]
    }

    mutating func remove(_ peer: Fingerprint) { oldestFirst.removeAll { $0 == peer } }
}
