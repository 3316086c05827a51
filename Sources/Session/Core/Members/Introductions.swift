/// The peers that members have introduced, and when to dial them.
struct Introductions {
    private struct Entry {
        var routes: [Route]
        var dialTime: Instant?
        var expiry: Instant
    }

    private let ownFingerprint: Fingerprint
    private let capacity: Int
    private var entries: [Fingerprint: Entry] = [:]

    init(ownFingerprint: Fingerprint, capacity: Int) {
        self.ownFingerprint = ownFingerprint
        self.capacity = capacity
    }

    var nextDeadline: Instant? { entries.values.map { $0.dialTime ?? $0.expiry }.min() }

    func expects(_ peer: Fingerprint) -> Bool { entries[peer] != nil }

    mutating func add(_ peer: Fingerprint, at routes: [Route], now: Instant) {
        guard peer != ownFingerprint else { return }
        let expiry: Instant = now + ProtocolLimits.introductionLifetime
        entries[peer]?.expiry = expiry
        guard entries[peer] == nil, entries.count < capacity else { return }
        let delay: TimeSpan = ownFingerprint < peer ? .zero : ProtocolLimits.secondDialDelay
        entries[peer] = Entry(routes: routes, dialTime: now + delay, expiry: expiry)
    }

    /// Drops what has expired, and gives each peer whose time to be dialled has come, once.
    mutating func advance(to now: Instant) -> [(peer: Fingerprint, routes: [Route])] {
        entries = entries.filter { $0.value.expiry > now }
        let due: [Fingerprint: Entry] = entries.filter { $0.value.dialTime.map { $0 <= now } ?? false }
        for peer in due.keys { entries[peer]?.dialTime = nil }
        return due.map { ($0.key, $0.value.routes) }.sorted { $0.peer < $1.peer }
    }

    mutating func postpone(_ peer: Fingerprint, until time: Instant) { entries[peer]?.dialTime = time }

    mutating func forget(_ peer: Fingerprint) { entries[peer] = nil }
    mutating func removeAll() { entries = [:] }
}
