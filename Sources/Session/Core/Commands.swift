/// What the app asks of the core. Each command that carries a `CallID` gets exactly one `callEnded`.
enum Command {
    case openSession(SessionID, PeerSession.Configuration, group: GroupRules?)
    case session(SessionID, SessionCommand)
    case stream(StreamID, StreamCommand)
    /// The transport has begun to listen for an advertiser or a group.
    case openPort(PortID, owner: PortOwner)
    case closePort(PortID)
    case invitation(ConnectionID, InvitationCommand)
    /// The answer to a `question`.
    case verdict(ConnectionID, Verdict)
    /// The trust store has gained or lost the peer.
    case trustChanged(PeerID, isTrusted: Bool)
    /// A browser has seen the peer at these routes.
    case discovered(PeerID, [Route])
    /// The task that waits for a disconnect has been cancelled.
    case hurry(CallID)
}

enum SessionCommand {
    case invite(InvitationRequest, CallID)
    /// Waits until a browser sees the peer.
    case search(PeerID, until: Instant, CallID)
    case accept(ConnectionID, CallID?)
    /// The app accepts an invitation that has already ended for this reason.
    case acceptEnded(from: PeerID, SessionError, CallID)
    case send(OutgoingMessage, timeout: TimeSpan?, CallID)
    /// Without a peer, it is for all of them.
    case flush(PeerID?, CallID)
    case cancel(CallID)
    case disconnect(PeerID, CallID?)
    /// A disconnect that tells the peer that its group has put it out.
    case remove(PeerID, CallID)
    case disconnectAll(CallID?)
    case close(CallID)
    /// The app holds the session no longer. It goes once its connections have ended.
    case release
    case group(GroupCommand)
}

enum StreamCommand {
    case write([UInt8], CallID)
    case cancelWrite(CallID)
    /// The app has read this much. Any count shows that it uses the stream.
    case consume(byteCount: Int)
    case didReadEnd
    /// Resets the stream unless bytes come in time.
    case expectData(within: TimeSpan)
    case finish
    case reset(ResetReason, text: String)
    /// Gives the app another event for a channel that it has let go of.
    case reportAgain(ChannelHeader)
    /// The app holds the stream no longer.
    case release
}

enum InvitationCommand {
    /// The app has been given the comparison code.
    case codeShown
    /// The app has taken the invitation itself.
    case shown
    /// The app has compared the code of a stranger, which the trust store is to remember if it gets in.
    case trust
    case decline
}

enum GroupCommand {
    case see(NearbyPeer, isWanted: Bool)
    case lose(PeerID)
    /// The answer to `contextNeeded`.
    case invite(PeerID, context: [UInt8])
    case setAdmitsNewcomers(Bool)
    case setInvitesNewcomers(Bool)
    case suspend
    case resume
}

struct OutgoingMessage {
    enum Recipients {
        case one(PeerID)
        case several([PeerID])
        case everyone
    }

    let bytes: [UInt8]
    let recipients: Recipients
    let delivery: PeerSession.Delivery
    /// Whether the task that sends it runs a loop over the session's events, which stands still while it waits.
    var isFromEventLoop: Bool = false

    var queued: QueuedMessage { QueuedMessage(bytes: bytes, isReliable: delivery == .reliable) }
}
