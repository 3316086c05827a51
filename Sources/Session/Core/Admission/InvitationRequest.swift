/// Whom an inviter wants, and for how long.
package struct InvitationRequest {
    /// The routes that have not turned out to be wrong yet.
    var routes: [Route]
    var expected: Fingerprint?
    /// With this the peer counts as connecting, and takes a place, from the start instead of from the handshake.
    var knownPeer: PeerID?
    var context: [UInt8] = []
    var deadline: Instant
    var dialDeadline: Instant
    var isMeshJoin: Bool = false
    var ticketSecret: [UInt8]?
    /// The link has only just gone, and is likely to be back any moment.
    var insists: Bool = false
    /// The session decides on the peer as soon as there is a code, so that people on both sides see it at once.
    var asksPerson: Bool = false

    /// What can come from another program at one of the peer's addresses.
    static let failuresOfOneRoute: [SessionError.Code] = [
        .wrongPeer, .incompatible, .connectionLost, .protocolViolation, .unreachable, .sharedKeyMismatch,
    ]

    static func check(timeout: Duration) throws(SessionError) {
        guard timeout > .zero else {
            throw SessionError(.invalidArgument, "an invitation's timeout must be above zero")
        }
    }

    package static func check(context: [UInt8]) throws(SessionError) {
        guard context.count > ProtocolLimits.contextSize else { return }
        throw SessionError(
            .invalidArgument,
            "a context has at most \(ProtocolLimits.contextSize) bytes, and this one has \(context.count)")
    }
}
