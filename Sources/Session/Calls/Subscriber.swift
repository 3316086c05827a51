/// Holds one subscription open for as long as it lives, and reads its values undecoded.
package final class Subscriber: Sendable {
    private let session: PeerSession
    private let topic: String
    private let id: SubscriptionID

    package init(to topic: String, isLatest: Bool, in session: PeerSession) {
        self.session = session
        self.topic = topic
        id = session.loop.withLock {
            let id: SubscriptionID = session.driver.makeSerial()
            session.driver.handle(.subscribe(id, topic: topic, isLatest: isLatest), in: session.id)
            return id
        }
    }

    deinit {
        // A handler may have captured the last reference, which can then go while the lock is held.
        Task { [session, id] in
            session.loop.withLock {
                session.driver.handle(.unsubscribe(id), in: session.id)
                session.driver.exchanges.noteNothingWaiting(for: id)
            }
        }
    }

    /// Gives `nil` once the session has closed or the task is cancelled.
    package nonisolated(nonsending) func next() async throws(SessionError) -> (sender: PeerID, body: Body)? {
        while !Task.isCancelled {
            switch session.loop.withLock({ session.driver.takeUpdate(from: id, in: session.id) }) {
            case .update(let update): return (update.sender, update.body)
            case .ended(.success): return nil
            case .ended(.failure(let error)): throw error
            case nil: try? await session.loop.wait { session.driver.exchanges.add($0, of: id) }
            }
        }
        return nil
    }

    func logSkip(from sender: PeerID, because error: any Error) {
        let text = "a value of \(topic) from \(sender) was skipped: \(Body.explain(error))"
        session.loop.withLock { session.driver.log(.warning, text) }
    }
}
