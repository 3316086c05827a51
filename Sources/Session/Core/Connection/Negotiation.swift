/// The frames between the handshake and the conversation: which may come when, and what they have said.
///
/// It checks their order as docs/reference/protocol.md gives it, and decides nothing: that is for a `Candidate` or a
/// `Resumption`.
/// A command gives the frame to send, or `nil` if that would be out of order.
struct Negotiation {
    struct Resumability {
        let own: ResumptionTerms
        let theirs: ResumptionTerms
    }

    let peer: PeerID
    let isEncrypted: Bool
    let peerEncryption: SecurityPolicy.Encryption
    /// Whether the conversation's frames may follow.
    private(set) var isComplete: Bool = false
    private(set) var deadline: Instant?
    private(set) var peerTerms: Terms?
    /// That of the pairing ticket which the peer has presented.
    private(set) var ticketSecret: [UInt8]?
    private let role: Role
    /// The frames that either side has sent.
    private var passed: Set<Frame.Kind> = []
    private var awaitsResume: Bool = false
    private var code: CodeProgress
    private var ownResumption: ResumptionTerms?
    private var peerResumption: ResumptionTerms?

    init(_ outcome: Opening.Outcome, role: Role, deadline: Instant?) {
        peer = outcome.handshake.peer
        isEncrypted = outcome.isEncrypted
        peerEncryption = outcome.handshake.peerEncryption
        code = outcome.handshake.code
        self.role = role
        self.deadline = deadline
    }

    var comparisonCode: String? { code.digits }
    /// It is `nil` until both sides have stated their terms.
    var resumability: Resumability? {
        ownResumption.flatMap { own in peerResumption.map { Resumability(own: own, theirs: $0) } }
    }

    mutating func state(_ terms: ResumptionTerms) -> Frame? {
        guard ownResumption == nil else { return nil }
        ownResumption = terms
        return .resumable(terms)
    }

    mutating func present(ticketSecret secret: [UInt8]) -> Frame? {
        isEncrypted && pass(.ticket, from: role) ? .ticket(secret: secret) : nil
    }

    mutating func invite(_ request: InviteRequest, terms: Terms, now: Instant) -> Frame? {
        guard pass(.invite, from: role) else { return nil }
        deadline = now + request.timeout
        return .invite(request, terms)
    }

    mutating func sendContext(_ context: [UInt8]) -> Frame? { pass(.context, from: role) ? .context(context) : nil }

    mutating func reveal() -> Frame? {
        guard case .withheld(let digits, let nonce) = code, pass(.reveal, from: role) else { return nil }
        code = .shared(digits: digits)
        return .reveal(nonce: nonce)
    }

    /// Sets how long a receiver holds the invitation, whatever the inviter asked for.
    mutating func hold(until time: Instant) { deadline = time }

    mutating func accept(terms: Terms, now: Instant) -> Frame? {
        guard pass(.accept, from: role) else { return nil }
        // From here the inviter alone decides whether the answer came in time. Its user may still be judging the code.
        deadline = max(deadline ?? now, now + ProtocolLimits.confirmTimeout)
        return .accept(terms)
    }

    mutating func confirm(addresses: [InternetAddress]) -> Frame? {
        guard pass(.confirm, from: role) else { return nil }
        (isComplete, deadline) = (true, nil)
        return .confirm(addresses: addresses)
    }

    /// An attempt to resume has no deadline here, since the goodbye at that deadline could end the conversation.
    mutating func resume(_ resume: Resume, awaitsAnswer: Bool) -> Frame {
        passed.insert(.resume)
        (awaitsResume, isComplete, deadline) = (awaitsAnswer, !awaitsAnswer, nil)
        return .resume(resume)
    }

    mutating func receive(_ frame: Frame, now: Instant) throws(SessionError) -> Connection.Event? {
        let sender: Role = role == .inviter ? .receiver : .inviter
        switch frame {
        case .resumable(let terms) where peerResumption == nil && (awaitsResume || !passed.contains(.resume)):
            // A receiver may send it before it knows that no invitation will follow.
            peerResumption = terms
            return nil
        case .ticket(let secret) where pass(.ticket, from: sender):
            ticketSecret = secret
            return nil
        case .invite(var request, let terms) where pass(.invite, from: sender):
            try take(terms)
            request.timeout = min(request.timeout, ProtocolLimits.longestInvitation)
            deadline = now + request.timeout
            return .invited(request)
        case .context(let context) where pass(.context, from: sender):
            return .context(context)
        case .reveal(let nonce) where pass(.reveal, from: sender):
            guard case .awaitingReveal(let hidden) = code else { break }
            code = .shared(digits: try hidden.digits(theirNonce: nonce, ownRole: .inviter))
            return .revealed
        case .accept(let terms) where pass(.accept, from: sender):
            try take(terms)
            return .accepted
        case .confirm(let addresses) where pass(.confirm, from: sender):
            if !addresses.isEmpty { peerTerms?.addresses = addresses }
            (isComplete, deadline) = (true, nil)
            return .connected
        case .resume(let resume) where awaitsResume || pass(.resume, from: sender):
            // After an answer, the frames that follow in the same read are legal.
            (isComplete, awaitsResume) = (awaitsResume, false)
            return .resume(resume)
        default:
            break
        }
        throw .violation("a frame came out of order")
    }

    private mutating func take(_ terms: Terms) throws(SessionError) {
        guard peerResumption != nil else {
            throw SessionError(
                .incompatible, "\(peer.displayName) cannot resume a conversation; upgrade it to a later Vicinity")
        }
        peerTerms = terms
    }

    /// Gives whether the frame is in order, and if so notes that it has passed. Each passes once.
    private mutating func pass(_ kind: Frame.Kind, from sender: Role) -> Bool {
        let isInOrder =
            switch (kind, sender) {
            case (.ticket, .inviter), (.invite, .inviter), (.resume, .inviter): !passed.contains(.invite)
            case (.context, .inviter), (.reveal, .receiver): passed.contains(.invite)
            case (.accept, .receiver): passed.contains(.context) && passed.contains(.reveal)
            case (.confirm, .inviter): passed.contains(.accept)
            default: false
            }
        return isInOrder && !passed.contains(.resume) && passed.insert(kind).inserted
    }
}
