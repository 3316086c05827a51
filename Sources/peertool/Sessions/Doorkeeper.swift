import Session

/// Answers the invitations that `advertise` gets.
struct Doorkeeper: Sendable {
    enum Policy: String {
        case ask
        case all
        case none
    }

    /// A longer context would push the peer's name off the screen.
    private static let shownContextBytes: Int = 120

    let policy: Policy
    let expectedContext: [UInt8]?
    let seating: Seating

    private var session: PeerSession { seating.main.session }
    /// Whether a connected peer has standard input to itself, so that nobody can be asked.
    private var inputIsPipe: Bool { seating.main.behaviour.servesPipe }

    func answer(_ invitation: Invitation) async {
        let who: StyledText = invitation.peer.styledNameAndKey
        let store = session.localPeer.trustStore
        let entry = store?.peers.first { $0.id == invitation.peer }
        let policy = (entry != nil || invitation.isPairing) && policy == .ask ? .all : policy
        if Console.printsJSON {
            let details: JSON = ["context": JSON(bytes: invitation.context)]
            Console.print(json: invitation.peer.event("invitation", details.merging(invitation.credentials.json)))
        } else if policy != .ask {
            // An expected context is a password, and stays off the screen.
            let context: String =
                expectedContext == nil ? Self.contextText(of: invitation).map { ", context: \($0)" } ?? "" : ""
            Console.note("Invited by \(who), code \(invitation.credentials.spacedCode, .bold)\(context)")
        }
        do {
            guard let refusal = try await refusal(of: invitation, by: policy) else {
                // Without a question, a peer that is missing has been forgotten a moment ago.
                if policy == .ask { invitation.trustPeer() }
                try await seating.accept(invitation)
                if store != nil, entry?.lastSeenAt == nil { Console.reportPaired(with: invitation.peer) }
                return
            }
            invitation.decline()
            Console.reportProgress(invitation.peer.event("declined"), "Declined \(who)\(refusal)")
        } catch let error as SessionError {
            Console.reportProgress(
                invitation.peer.event("expired", ["reason": .string(error.code.rawValue)]),
                "The invitation from \(who) has ended: \(error)")
        } catch {
            invitation.decline()
            if !(error is CancellationError) { Console.warn(Failure(error).message) }
        }
    }

    /// `nil` to accept; otherwise what to add to the word "Declined".
    private func refusal(of invitation: Invitation, by policy: Policy) async throws -> String? {
        if let expectedContext, !Self.isSame(invitation.context, expectedContext) { return ": wrong context" }
        switch policy {
        case .all: return nil
        case .none: return ""
        case .ask where inputIsPipe && !session.connectedPeers.isEmpty: return ": the pipe is in use"
        case .ask: return try await ask(about: invitation) ? nil : ""
        }
    }

    private func ask(about invitation: Invitation) async throws -> Bool {
        var rows: [StyledText] = ["Invitation from \(invitation.peer.styledName)"] + invitation.credentials.rows
        if let context = Self.contextText(of: invitation) { rows.append("  context      \(context)") }
        let prompt =
            session.localPeer.trustStore == nil ? "Accept?" : "Does it show the same code? Trust it from now on?"
        let question = Question(rows: rows, prompt: prompt, deadline: .now + invitation.timeout)
        return try await race(question.ask, { throw await invitation.waitUntilEnded() ?? CancellationError() })
    }

    private static func contextText(of invitation: Invitation) -> String? {
        let context: [UInt8] = invitation.context
        let rest: String = context.count > shownContextBytes ? "… (\(context.count) bytes)" : ""
        return context.isEmpty ? nil : String(escaping: context.prefix(shownContextBytes)) + rest
    }

    /// The context may be a password, so the time taken does not depend on where the first difference is.
    private static func isSame(_ left: [UInt8], _ right: [UInt8]) -> Bool {
        zip(left, right).reduce(left.count ^ right.count) { $0 | Int($1.0 ^ $1.1) } == 0
    }
}
