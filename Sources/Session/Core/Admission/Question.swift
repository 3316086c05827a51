/// What the core asks of the app's closures or the trust store. An invitation has one question open at a time.
enum Question {
    /// For the trust store. It spends no ticket.
    case lookUp(PeerID, ticketSecret: [UInt8]?)
    /// For `verifyPeer`.
    case verify(PeerCredentials)
    /// For the session's `approvePeer`.
    case approve(PeerCredentials, in: SessionID)
    /// For the trust store, which now spends the ticket, and remembers its holder or a stranger that was approved.
    case recheck(PeerID, ticketSecret: [UInt8]?, isApproved: Bool)
}

enum Verdict {
    case yes, no
    /// The answer to `lookUp` for a stranger whose ticket is good.
    case holdsTicket
    /// The trust store cannot be read, or cannot remember the peer.
    case storeUnreadable, storeFull, storeUnwritable
}
