/// Puts the core's questions about a peer to the app's closures and the trust store, each in a task, and brings back the verdicts.
final class Judges: Sendable {
    typealias Closure = @Sendable (PeerCredentials) async -> Bool

    private let verifyPeer: Closure?
    private let trust: TrustGate?
    private let questions: Guarded<[ConnectionID: Task<Void, Never>]> = Guarded([:])

    init(verifyPeer: Closure?, trust: TrustGate?) {
        self.verifyPeer = verifyPeer
        self.trust = trust
    }

    /// `approvePeer` is that of the session which the question names.
    func ask(_ question: Question, about id: ConnectionID, approvePeer: Closure?, for driver: SessionDriver) {
        driver.loop.assertLocked()
        let task = Task {
            var verdict = await answer(question, approvePeer: approvePeer)
            driver.loop.withLock {
                questions.withLock { $0[id] = nil }
                // The core would not hear again of a peer that has been forgotten since the answer.
                if case .recheck(let peer, _, _) = question, verdict == .yes, trust?.store.contains(peer) != true {
                    verdict = .no
                }
                driver.handle(.verdict(id, verdict))
            }
        }
        questions.withLock { $0[id] = task }
    }

    func withdrawQuestion(about id: ConnectionID, on loop: EventLoop) {
        if let task = questions.withLock({ $0.removeValue(forKey: id) }) { loop.afterUnlock { task.cancel() } }
    }

    private func answer(_ question: Question, approvePeer: Closure?) async -> Verdict {
        switch question {
        case .lookUp(let peer, let secret):
            await trust?.lookUp(peer, ticketSecret: secret) ?? .no
        case .verify(let credentials):
            await verifyPeer?(credentials) == true ? .yes : .no
        case .approve(let credentials, _):
            await approvePeer?(credentials) == true ? .yes : .no
        case .recheck(let peer, let secret, let isApproved):
            await trust?.recheck(peer, ticketSecret: secret, isApproved: isApproved) ?? .no
        }
    }
}
