/// Feeds one sequence of state changes for as long as the app holds it, and bounds what lies unread in it.
final class StateObserver {
    private weak var queue: EventQueue<PeerStateChange>?
    /// The peers that the reader believes to be connecting or connected.
    private var present: Set<PeerID> = []

    init(_ queue: EventQueue<PeerStateChange>) {
        self.queue = queue
        queue.onTake = { if !$0.isDeparture { self.present.insert($0.peer) } }
        queue.onTakenByAll = { if $0.isDeparture { self.present.remove($0.peer) } }
    }

    var isAbandoned: Bool { queue == nil }

    func report(_ change: PeerStateChange) {
        guard let queue else { return }
        if queue.count >= ProtocolLimits.unreadEvents { queue.rewrite(keepOnlyOutcomes) }
        queue.append(change)
    }

    func finish() { queue?.finish() }

    /// A reader that has fallen this far behind skips the steps, and still ends up knowing who is there.
    private func keepOnlyOutcomes(in queue: inout Queue<PeerStateChange>) {
        guard queue.count >= ProtocolLimits.unreadEvents else { return }
        let unread = queue.extractAll { _ in true }
        var seen: Set<PeerID> = []
        let outcomes = unread.reversed().filter { seen.insert($0.peer).inserted }.reversed()
        for change in outcomes where !change.isDeparture || present.contains(change.peer) { queue.append(change) }
    }
}

extension PeerStateChange {
    fileprivate var isDeparture: Bool { if case .notConnected = state { true } else { false } }
}
