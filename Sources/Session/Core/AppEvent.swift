/// What the core tells the app. The large and rare cases are boxed, so that a message moves few bytes.
enum AppEvent {
    /// An invitation's call ends with its peer.
    indirect case callEnded(CallID, Result<PeerID?, SessionError>)

    // The app takes each of these from the session's events, and the core is told when it has.
    case message(SessionID, PeerMessage)
    indirect case state(SessionID, PeerID, PeerState)
    indirect case interrupted(SessionID, PeerID)
    indirect case restored(SessionID, PeerID)
    indirect case restarted(SessionID, PeerID)
    indirect case missed(SessionID, PeerID, count: Int)
    indirect case handshake(SessionID, PeerCredentials)
    indirect case channelOpened(StreamID, PeerID, ChannelHeader)

    case stream(StreamID, ChannelEvent)
    indirect case callArrived(SessionID, RunID, ArrivedCall)
    case runCancelled(RunID)
    indirect case callAnswered(CallID, Result<Body, CallError>)
    /// The subscription has a value or has ended, where before it had neither.
    case updatesWaiting(SubscriptionID)
    indirect case layerBytes(SessionID, String, [UInt8], from: PeerID)
    /// There is evidence that the peer's process has ended, and is not just out of reach.
    indirect case died(SessionID, PeerID)
    /// The session has no more events.
    case sessionEnded(SessionID)
    /// The core has forgotten the session.
    case sessionRemoved(SessionID)
    indirect case port(PortID, PortEvent)
    indirect case invitationEnded(ConnectionID, on: PortID, InvitationOutcome)
    indirect case question(ConnectionID, Question)
    case questionWithdrawn(ConnectionID)
    /// Whether to look out for changes that other processes make.
    case watchTrustStore(Bool)
    indirect case group(SessionID, GroupEvent)
    case log(LogEntry)
}

enum PortEvent {
    case verifying(ConnectionID, PeerCredentials)
    case invitation(ConnectionID, InvitationDetails)
    case failed(SessionError)
}

struct InvitationDetails {
    let credentials: PeerCredentials
    let context: [UInt8]
    let timeout: TimeSpan
    /// The session of the group that has dialled the peer, if one has.
    let dialledFor: SessionID?
    let isPairing: Bool
}

enum InvitationOutcome: Equatable {
    case accepted
    case declined
    case expired(SessionError)
}

enum GroupEvent {
    /// What a picker shows may have changed.
    case changed
    case contextNeeded(PeerID, discoveryInfo: TXTRecord)
    case contextUnwanted(PeerID)
    case attemptFailed(NearbyPeer, SessionError)
    case undelivered(UndeliveredMessages)
}

enum ChannelEvent: Equatable {
    case data([UInt8])
    /// The peer has ended its direction.
    case finished
    /// The peer has received all of our direction.
    case delivered
    /// Both directions have ended.
    case completed
    case reset(ResetReason, text: String, byPeer: Bool)
    /// The peer is gone.
    case broken(SessionError)
}
