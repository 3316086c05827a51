/// A value for each of the peers that were given one most recently.
struct RecentPeers<Value> {
    private var entries: [Fingerprint: (value: Value, age: UInt64)] = [:]
    private var changeCount: UInt64 = 0

    subscript(peer: PeerID) -> Value? {
        get { entries[peer.fingerprint]?.value }
        set {
            changeCount += 1
            entries[peer.fingerprint] = newValue.map { ($0, changeCount) }
            guard entries.count > ProtocolLimits.rememberedPeers,
                let oldest = entries.min(by: { $0.value.age < $1.value.age })
            else { return }
            entries[oldest.key] = nil
        }
    }
}
