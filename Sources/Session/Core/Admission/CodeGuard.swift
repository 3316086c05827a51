/// Bounds the guesses at a comparison code, at all of a local peer's ports and in all its invitations.
final class CodeGuard {
    /// What ends a connection on this side without being anyone's guess.
    private static let innocentEndings: [SessionError.Code] = [
        .cancelled, .disconnected, .closed, .alreadyConnected, .untrusted, .declined, .full,
    ]

    private let context: CoreContext
    private var attempts: [Role: AttemptLimit] = [:]
    private var charged: Set<ConnectionID> = []

    init(context: CoreContext) { self.context = context }

    /// Counts the invitation as a guess until it has connected. Closes it if there are too many.
    @discardableResult
    func charge(_ candidate: Candidate) -> Bool {
        // A key that the trust store knows has no code to guess, and must get in however many strangers have tried.
        if candidate.key.map(context.policy.remembers) == true, !candidate.isOutgoing { return true }
        guard let host = candidate.host,
            attempts[candidate.connection.role, default: AttemptLimit()].admit(from: host, at: context.now)
        else {
            let text = "too many recent invitations have not led to a connection; try again later"
            candidate.close(.busy, because: SessionError(.busy, text))
            return false
        }
        charged.insert(candidate.connection.id)
        return true
    }

    func refund(_ candidate: Candidate) {
        guard charged.remove(candidate.connection.id) != nil, let host = candidate.host else { return }
        attempts[candidate.connection.role]?.refund(host)
    }

    func noteEnd(of candidate: Candidate, because error: SessionError) {
        let connection = candidate.connection
        guard charged.remove(connection.id) != nil else { return }
        let isOwnDoing = connection.peersReason == nil && Self.innocentEndings.contains(error.code)
        // An app that asks a full session again and again sees each answer, and has no code judged.
        let isPlainAnswer = candidate.isOutgoing && connection.peersReason != nil && candidate.placeTakenAt == nil
        guard candidate.isCodeExposed, !isOwnDoing, !isPlainAnswer, let host = candidate.host else { return }
        attempts[connection.role]?.penalise(host, at: context.now)
    }
}
