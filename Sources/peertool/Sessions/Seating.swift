import Session

/// Finds a session for each accepted invitation.
///
/// A session holds one connection for each key, but several commands may run at once with one identity. So a peer
/// that is in the main session already gets a session to itself, which is served in the same way.
final class Seating: Sendable {
    private enum Seat { case main, extra }

    private struct State {
        /// On their way into the main session, which does not list them yet.
        var joining: Set<PeerID> = []
        var extraCount: Int = 0
    }

    /// Beyond them a peer is told that it is connected already, and tries again.
    private static let mostExtraSessions: Int = 32

    let main: SessionRunner
    private let configuration: PeerSession.Configuration
    private let state: Guarded<State> = Guarded(State())

    init(main: SessionRunner, configuration: PeerSession.Configuration) {
        self.main = main
        self.configuration = configuration
    }

    /// For an extra session it returns only when the peer has left, and cancelling it makes this side leave.
    func accept(_ invitation: Invitation) async throws {
        switch seat(for: invitation.peer) {
        case .main:
            defer { state.withLock { _ = $0.joining.remove(invitation.peer) } }
            try await invitation.accept(into: main.session)
        case .extra:
            defer { state.withLock { $0.extraCount -= 1 } }
            let extra = SessionRunner(main.session.localPeer, configuration, main.behaviour, progress: main.progress)
            let changes = extra.session.stateChanges()
            try await extra.hold {
                try await invitation.accept(into: extra.session)
                for await change in changes { if case .notConnected = change.state { return } }
            }
        }
    }

    private func seat(for peer: PeerID) -> Seat {
        state.withLock { state in
            let isTaken = state.joining.contains(peer) || main.session.state(of: peer) != nil
            // There is only one pipe, so its users have to wait for each other anyway.
            guard isTaken, !main.behaviour.servesPipe, state.extraCount < Self.mostExtraSessions else {
                state.joining.insert(peer)
                return .main
            }
            state.extraCount += 1
            return .extra
        }
    }
}
