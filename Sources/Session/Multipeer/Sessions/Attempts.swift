import Session

/// The invitations and acceptances of one session that are under way, so that a disconnect can end them.
final class Attempts: Sendable {
    private struct Attempt {
        let peer: PeerID
        let task: Task<Void, Never>
        var hasGotThrough: Bool = false
    }

    private struct Running {
        var lastNumber: Int = 0
        var tasks: [Int: Attempt] = [:]
    }

    private let running: Locked<Running> = Locked(Running())

    func contains(_ peer: PeerID) -> Bool { running.update { $0.tasks.values.contains { $0.peer == peer } } }

    func noteHandshake(with peer: PeerID) {
        running.update { running in
            for (number, attempt) in running.tasks where attempt.peer == peer {
                running.tasks[number]?.hasGotThrough = true
            }
        }
    }

    /// `didEnd` is called once `contains` no longer counts the attempt.
    func start(
        at peer: PeerID, _ work: @escaping @Sendable () async throws -> Void,
        didEnd: @escaping @Sendable (_ failure: (any Error)?, _ hasGotThrough: Bool) -> Void
    ) {
        running.update { running in
            running.lastNumber += 1
            let number = running.lastNumber
            // The app may block every other thread while it waits for the peer.
            let task = Task.onNetworkThread {
                var failure: (any Error)?
                do { try await work() } catch { failure = error }
                didEnd(failure, self.running.update { $0.tasks.removeValue(forKey: number) }?.hasGotThrough == true)
            }
            running.tasks[number] = Attempt(peer: peer, task: task)
        }
    }

    /// Without a peer, it is for all of them.
    func cancel(at peer: PeerID?) {
        for attempt in running.value.tasks.values where peer == nil || attempt.peer == peer { attempt.task.cancel() }
    }
}
