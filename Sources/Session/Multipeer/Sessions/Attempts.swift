import Session

/// The invitations and acceptances of one session that are under way, so that a disconnect can end them.
final class Attempts: Sendable {
    private struct Running {
        var lastNumber: Int = 0
        var tasks: [Int: (peer: PeerID, task: Task<Void, Never>)] = [:]
    }

    private let running: Locked<Running> = Locked(Running())

    func contains(_ peer: PeerID) -> Bool { running.update { $0.tasks.values.contains { $0.peer == peer } } }

    /// `didEnd` is called once `contains` no longer counts the attempt.
    func start(at peer: PeerID, _ work: @escaping @Sendable () async -> Void, didEnd: @escaping @Sendable () -> Void) {
        running.update { running in
            running.lastNumber += 1
            let number = running.lastNumber
            // The app may block every other thread while it waits for the peer.
            let task = Task.onNetworkThread {
                await work()
                self.running.update { $0.tasks[number] = nil }
                didEnd()
            }
            running.tasks[number] = (peer, task)
        }
    }

    /// Without a peer, it is for all of them.
    func cancel(at peer: PeerID?) {
        for attempt in running.value.tasks.values where peer == nil || attempt.peer == peer { attempt.task.cancel() }
    }
}
