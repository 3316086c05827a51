/// Where an invitation stands, from its dial or its first byte to its end. Its `Candidate` alone changes it.
///
/// It passes through the cases from top to bottom, and skips those that its side or the policies have no use for.
enum InvitationState: Equatable {
    /// Outgoing: the transport is trying the routes.
    case dialling
    /// The keys are being exchanged. An incoming one stays here until its `invite` has arrived.
    case handshaking
    /// Incoming, at a session's own port: no member has introduced the peer yet.
    case awaitingIntroduction
    /// The trust store is asked whether it knows the peer, or honours its ticket.
    case lookingUp
    /// It waits for one of the few `CodePlaces`. An outgoing one does so before its handshake, which gives the code away.
    case queued
    /// Outgoing: `invite` goes out, and the comparison code is known once the peer has answered with `reveal`.
    case awaitingReveal
    /// `verifyPeer` is asked.
    case verifying
    /// Incoming: the inviter holds its context back, or that is on its way.
    case awaitingContext
    /// The session has it, and its group may be waiting for the answer to another invitation of the same peer.
    case deciding
    /// The app is asked. One that it has taken from an advertiser can be answered even after the port has closed.
    case asking(isTaken: Bool)
    /// The session's `approvePeer` is asked.
    case approving
    /// Outgoing: the peer has not sent `accept`. Unless a person is to be asked, this comes before `deciding`.
    case awaitingAccept
    /// The trust store is asked again, since an invitation can wait for long. Only now does it remember a stranger.
    case rechecking
    /// All have said yes, and the `PeerTable` is waiting for the outcome of another connection to the same peer.
    case parked
    /// Incoming: `accept` has gone out.
    case awaitingConfirm
    /// It has connected the two, or never will.
    case over
}
