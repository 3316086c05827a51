import Session

/// Incoming resources whose outcome a peer's later events must not overtake.
final class PendingResources: Sendable {
    private static let lookInterval: Duration = .milliseconds(1)

    private let pending: Locked<[PeerID: Set<ObjectIdentifier>]> = Locked([:])

    func insert(_ resource: ResourceProgress, from peer: PeerID) {
        pending.update { $0[peer, default: []].insert(ObjectIdentifier(resource)) }
    }

    func remove(_ resource: ResourceProgress, from peer: PeerID) { remove([ObjectIdentifier(resource)], from: peer) }

    /// It waits only for those that are pending now, and for each of them only once.
    func wait(for peer: PeerID) async {
        guard let awaited = pending.update({ $0[peer] }) else { return }
        let deadline = ContinuousClock.now + Surroundings.current.resourcePatience
        repeat {
            try? await Task.sleep(for: Self.lookInterval)
        } while .now < deadline && pending.update({ $0[peer]?.isDisjoint(with: awaited) == false })
        remove(awaited, from: peer)
    }

    private func remove(_ resources: Set<ObjectIdentifier>, from peer: PeerID) {
        pending.update { pending in
            pending[peer]?.subtract(resources)
            if pending[peer]?.isEmpty == true { pending[peer] = nil }
        }
    }
}
