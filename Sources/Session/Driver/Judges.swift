/// Puts the core's questions about a peer to the app's closures and the trust store, each in a task, and brings back the answers.
/// It belongs to the loop's lock.
final class Judges: @unchecked Sendable {
    typealias Closure = @Sendable (PeerCredentials) async -> Bool

    private let loop: EventLoop
    private let verifyPeer: Closure?
    private let trust: TrustGate?
    /// The core asks one question at a time about a connection.
    private var questions: [ConnectionID: Task<Void, Never>] = [:]

    init(verifyPeer: Closure?, trust: TrustGate?, on loop: EventLoop) {
        self.loop = loop
        self.verifyPeer = verifyPeer
        self.trust = trust
    }

    func lookUp(_ peer: PeerID, on id: ConnectionID, ticketSecret: [UInt8]?, for driver: SessionDriver) {
        ask(about: id, for: driver) { [trust] in
            .standing(id, await trust?.standing(of: peer, ticketSecret: ticketSecret) ?? .unknowable)
        }
    }

    func verify(_ credentials: PeerCredentials, of id: ConnectionID, for driver: SessionDriver) {
        ask(about: id, for: driver) { [verifyPeer, trust] in
            // A yes that comes after the connection has ended is about a code that is no longer on the other screen.
            guard await verifyPeer?(credentials) == true, !Task.isCancelled else {
                return .verdict(id, isTrusted: false)
            }
            return .verdict(id, isTrusted: await trust?.remember(credentials.peer) ?? true)
        }
    }

    func approve(
        _ credentials: PeerCredentials, of id: ConnectionID, in session: SessionID, by judge: EntryConditions.Judge,
        app approvePeer: Closure?, for driver: SessionDriver
    ) {
        ask(about: id, for: driver) { [trust] in
            guard judge == .trustStore else {
                return .session(session, .approval(id, isGiven: await approvePeer?(credentials) == true))
            }
            let standing = await trust?.standing(of: credentials.peer, ticketSecret: nil) ?? .unknowable
            // That is no refusal, which the other side's group would take for good.
            if standing == .unknowable { return .standing(id, standing) }
            return .session(session, .approval(id, isGiven: standing == .trusted))
        }
    }

    func withdrawQuestion(about id: ConnectionID) {
        if let task = questions.removeValue(forKey: id) { loop.afterUnlock { task.cancel() } }
    }

    private func ask(
        about id: ConnectionID, for driver: SessionDriver, _ answer: @escaping @Sendable () async -> Command
    ) {
        questions[id] = Task {
            let command = await answer()
            loop.withLock {
                questions[id] = nil
                driver.handle(command)
            }
        }
    }
}
