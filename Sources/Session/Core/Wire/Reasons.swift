/// Why a side closes a connection.
enum CloseReason: UInt8 {
    case leaving, declined, cancelled, timedOut, full, busy, untrusted, duplicate, silence, violation, tooSlow
    case unknownConversation, suspended, encryptionMismatch, badTicket, removed, storeFull, storeUnwritable
    case incompatible

    /// What it means to a side that is connected. A receiver's goodbye to the invitation can cross `confirm`.
    var inConversation: CloseReason {
        switch self {
        case .cancelled: .leaving
        case .timedOut: .silence
        default: self
        }
    }

    /// The reason as the other side learns it.
    func error(from peer: String, text: String) -> SessionError {
        switch self {
        case .leaving: SessionError(.peerLeft, "\(peer) left")
        case .declined: SessionError(.declined, "\(peer) declined the invitation")
        case .cancelled: SessionError(.cancelled, "\(peer) withdrew the invitation")
        case .timedOut: .invitationTimedOut
        case .full: SessionError(.full, "the session of \(peer) is full")
        case .busy: SessionError(.busy, "\(peer) has too much waiting for it; try again later")
        case .untrusted: SessionError(.untrusted, "\(peer) does not trust this peer's key")
        case .duplicate: .alreadyConnected(to: peer)
        case .silence: SessionError(.connectionLost, "\(peer) stopped hearing from this peer")
        case .tooSlow: SessionError(.tooSlow, "\(peer) gave up waiting for this peer to read what it sent")
        case .unknownConversation: SessionError(.connectionLost, "\(peer) no longer knows this conversation")
        case .suspended: SessionError(departure: .suspended, "\(peer) left for now")
        case .removed: SessionError(departure: .removed, "\(peer) removed this peer from its group")
        case .incompatible:
            SessionError(.incompatible, "\(peer) needs a later version of the protocol; upgrade this side")
        case .badTicket:
            SessionError(
                .untrusted,
                "\(peer) does not take the ticket: it has been used or withdrawn, has expired, "
                    + "or was issued before this peer was forgotten")
        case .storeFull: SessionError(.limitExceeded, "the trust store of \(peer) is full")
        case .storeUnwritable: SessionError(.file, "\(peer) cannot write its trust store, so it cannot pair")
        case .encryptionMismatch:
            SessionError(.encryptionMismatch, "the session of \(peer) has the opposite setting for encryption")
        case .violation:
            SessionError(.protocolViolation, "\(peer) reported a \(text.isEmpty ? "protocol error" : text)")
        }
    }
}

/// Why a side abandons a stream or file.
enum ResetReason: UInt8 {
    case cancelled, declined, timedOut, busy, failed
    /// For an offer of files, `declined` is the answer of a peer that knows no offers.
    case offerDeclined
    /// The app wrote to a stream and let go of it without finishing. All that it wrote has come before.
    case unfinished

    func error(by actor: String, text: String) -> SessionError {
        let detail: String = text.isEmpty ? "" : ": \(text)"
        return switch self {
        case .cancelled: SessionError(.cancelled, "\(actor) cancelled the transfer\(detail)")
        case .declined, .offerDeclined: SessionError(.declined, "\(actor) declined the transfer\(detail)")
        case .timedOut where !text.isEmpty: SessionError(.timedOut, "\(actor) gave up on the transfer\(detail)")
        case .timedOut: SessionError(.timedOut, "\(actor) did not take the transfer in time")
        case .unfinished: SessionError(.cancelled, "\(actor) let go of the stream without finishing it")
        case .busy: SessionError(.limitExceeded, "\(actor) has too many streams and files open")
        case .failed: SessionError(.transferFailed, "\(actor) could not complete the transfer\(detail)")
        }
    }
}
