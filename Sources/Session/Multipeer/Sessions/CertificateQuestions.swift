import Foundation
import Session

/// Asks a session's delegate whether a peer may connect.
final class CertificateQuestions: Sendable {
    /// A delegate may block in another callback, on a stream for instance, and invitations must not time out meanwhile.
    private static let patience: Duration = .seconds(1)

    private let unanswered: Locked<[PeerID: PeerCredentials]> = Locked([:])

    func comparisonCode(for peer: PeerID) -> String? { unanswered.update { $0[peer]?.comparisonCode } }

    /// `session` gives `nil` if the question has lapsed.
    func ask(
        about credentials: PeerCredentials, on queue: CallbackQueue, of session: @escaping @Sendable () -> MCSession?
    )
        async -> Bool
    {
        let (answers, handler) = AsyncStream<Bool>.makeStream()
        let isTaken = Locked(false)
        let ask: @Sendable () -> Void = { [self] in
            let isFirst = isTaken.update { isTaken in
                if !isTaken { unanswered.update { $0[credentials.peer] = credentials } }
                return !exchange(&isTaken, with: true)
            }
            guard isFirst else { return }
            guard let session = session() else { return handler.finish() }
            Self.askDelegate(of: session, about: credentials.peer) { handler.yield($0) }
        }
        queue.run(ask)
        let overtaking = Task {
            try await Task.sleep(for: Self.patience)
            DispatchQueue(label: "VicinityMultipeer.certificate").async(execute: ask)
        }
        defer {
            overtaking.cancel()
            isTaken.update { $0 = true }
            unanswered.update { if $0[credentials.peer] == credentials { $0[credentials.peer] = nil } }
        }
        return await answers.first { _ in true } ?? false
    }

    private static func askDelegate(
        of session: MCSession, about peer: PeerID, answer: @escaping @Sendable (Bool) -> Void
    ) {
        let isAsked = callDelegate(session.delegate) { delegate in
            // The method is optional in Objective-C, and this spelling suits both.
            let ask: ((MCSession, [Any]?, MCPeerID, @escaping (Bool) -> Void) -> Void)? =
                delegate.session(_:didReceiveCertificate:fromPeer:certificateHandler:)
            if let ask { ask(session, nil, .remote(peer), answer) } else { answer(true) }
        }
        if !isAsked { answer(true) }
    }
}
