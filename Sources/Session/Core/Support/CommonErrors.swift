// The errors that several parts of the core give.
extension SessionError {
    static let invitationTimedOut: SessionError = SessionError(.timedOut, "the invitation was not answered in time")
    static let handshakeTimedOut: SessionError = SessionError(
        .unreachable, "the other end took the connection but did not finish the handshake")
    static let noPlace: SessionError = SessionError(
        .busy, "other invitations are still waiting for their codes to be compared; try again later")
    static let disconnectedHere: SessionError = SessionError(.disconnected, "this side ended the connection")
    static let declinedHere: SessionError = SessionError(.declined, "this side declined the invitation")
    static let cancelledHere: SessionError = SessionError(.cancelled, "the call was cancelled")
    static let sessionClosed: SessionError = SessionError(.closed, "the session is closed")
    static let streamOver: SessionError = SessionError(.closed, "the stream has ended")

    /// Whether this side has ended the connection, with or without all that it had to send.
    var isOwnLeaving: Bool { code == .disconnected || code == .tooSlow }

    static func sessionFull(_ maximumPeers: Int) -> SessionError {
        SessionError(.full, "this session is full: its maximumPeers is \(maximumPeers)")
    }

    static func alreadyConnected(to peer: String) -> SessionError {
        SessionError(.alreadyConnected, "there is already another connection to \(peer)")
    }

    static func silence(of peer: String, for settings: ConnectionSettings) -> SessionError {
        SessionError(.connectionLost, "nothing was heard from \(peer) for \(settings.heartbeatTimeout.milliseconds) ms")
    }

    static func untrusted(_ peer: PeerID) -> SessionError {
        SessionError(.untrusted, "the key of \(peer) did not pass the security policy")
    }

    static func notApproved(_ peer: PeerID) -> SessionError {
        SessionError(.untrusted, "this session's app did not approve \(peer)")
    }

    static func stranger(_ peer: PeerID) -> SessionError {
        SessionError(.untrusted, "\(peer) is not in the trust store; pair with it first")
    }

    static func forgotten(_ peer: PeerID) -> SessionError {
        SessionError(.untrusted, "\(peer) has been removed from the trust store")
    }
}
