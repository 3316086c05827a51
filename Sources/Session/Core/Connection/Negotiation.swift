/// The frames of one invitation, from the end of the handshake to `confirm`, in either role; or those of a resumption.
///
/// A command gives the frame to send, or `nil` in the wrong phase.
struct Negotiation {
    enum Phase: Equatable {
        /// The inviter's phases.
        case readyToInvite, holdingContext, awaitingAccept, readyToConfirm
        /// The receiver's phases.
        case awaitingInvite, awaitingContext, readyToAccept, awaitingConfirm
        /// A resumption's phases, on either side.
        case readyToResume, awaitingResume
        case connected
    }

    struct Resumability {
        let own: ResumptionTerms
        let theirs: ResumptionTerms
    }

    let peer: PeerID
    let isEncrypted: Bool
    let peerEncryption: SecurityPolicy.Encryption
    private(set) var phase: Phase
    /// When the current phase runs out.
    private(set) var deadline: Instant?
    private(set) var peerTerms: Terms?
    /// That of the pairing ticket which the inviter has presented.
    private(set) var ticketSecret: [UInt8]?
    private var code: CodeProgress
    private var ownResumption: ResumptionTerms?
    private var peerResumption: ResumptionTerms?

    init(_ outcome: Opening.Outcome, role: Role, deadline: Instant?) {
        peer = outcome.handshake.peer
        isEncrypted = outcome.isEncrypted
        peerEncryption = outcome.handshake.peerEncryption
        code = outcome.handshake.code
        phase = role == .inviter ? .readyToInvite : .awaitingInvite
        self.deadline = deadline
    }

    var comparisonCode: String? { code.digits }
    /// It is `nil` until both sides have stated their terms.
    var resumability: Resumability? {
        ownResumption.flatMap { own in peerResumption.map { Resumability(own: own, theirs: $0) } }
    }

    mutating func state(_ terms: ResumptionTerms) -> Frame? {
        guard phase == .readyToInvite || phase == .readyToAccept, ownResumption == nil else { return nil }
        ownResumption = terms
        return .resumable(terms)
    }

    mutating func receive(_ terms: ResumptionTerms) throws(SessionError) {
        guard [.awaitingInvite, .holdingContext, .awaitingAccept].contains(phase), peerResumption == nil else {
            throw .violation("a frame came out of order")
        }
        peerResumption = terms
    }

    mutating func present(ticketSecret secret: [UInt8]) -> Frame? {
        guard phase == .readyToInvite, isEncrypted else { return nil }
        ticketSecret = secret
        return .ticket(secret: secret)
    }

    mutating func receive(ticketSecret secret: [UInt8]) throws(SessionError) {
        guard phase == .awaitingInvite, ticketSecret == nil else { throw .violation("a frame came out of order") }
        ticketSecret = secret
    }

    /// An attempt to resume has no deadline here, since the goodbye at that deadline could end the conversation.
    mutating func resume(_ resume: Resume, awaitsAnswer: Bool) -> Frame {
        enter(awaitsAnswer ? .awaitingResume : .connected, until: nil)
        return .resume(resume)
    }

    mutating func invite(_ request: InviteRequest, terms: Terms, now: Instant) -> Frame? {
        guard phase == .readyToInvite else { return nil }
        enter(.holdingContext, until: now + request.timeout)
        return .invite(request, terms)
    }

    mutating func sendContext(_ context: [UInt8]) -> Frame? {
        guard phase == .holdingContext else { return nil }
        phase = .awaitingAccept
        return .context(context)
    }

    mutating func reveal() -> Frame? {
        guard case .withheld(let digits, let nonce) = code else { return nil }
        code = .shared(digits: digits)
        return .reveal(nonce: nonce)
    }

    /// Sets how long a receiver holds the invitation, whatever the inviter asked for.
    mutating func hold(until time: Instant) {
        if phase == .awaitingContext || phase == .readyToAccept { deadline = time }
    }

    mutating func accept(terms: Terms, now: Instant) -> Frame? {
        guard phase == .readyToAccept else { return nil }
        // From here the inviter alone decides whether the answer came in time. Its user may still be judging the code.
        enter(.awaitingConfirm, until: max(deadline ?? now, now + ProtocolLimits.confirmTimeout))
        return .accept(terms)
    }

    mutating func confirm() -> Frame? {
        guard phase == .readyToConfirm else { return nil }
        enter(.connected, until: nil)
        return .confirm
    }

    mutating func receive(_ frame: Frame, now: Instant) throws(SessionError) -> Connection.Event {
        switch (frame, phase) {
        case (.invite, .awaitingInvite) where peerResumption == nil,
            (.accept, .awaitingAccept) where peerResumption == nil && code.digits != nil:
            throw SessionError(
                .incompatible, "\(peer.displayName) cannot resume a conversation; upgrade it to a later Vicinity")
        case (.invite(var request, let terms), .awaitingInvite):
            request.timeout = min(request.timeout, ProtocolLimits.longestInvitation)
            peerTerms = terms
            enter(.awaitingContext, until: now + request.timeout)
            return .invited(request)
        case (.context(let context), .awaitingContext):
            phase = .readyToAccept
            return .context(context)
        case (.reveal(let nonce), .holdingContext), (.reveal(let nonce), .awaitingAccept):
            guard case .awaitingReveal(let hidden) = code else { throw .violation("a nonce was revealed twice") }
            code = .shared(digits: try hidden.digits(theirNonce: nonce, ownRole: .inviter))
            return .revealed
        case (.accept(let terms), .awaitingAccept) where code.digits != nil:
            peerTerms = terms
            phase = .readyToConfirm
            return .accepted
        case (.confirm, .awaitingConfirm):
            enter(.connected, until: nil)
            return .connected
        case (.resume(let resume), .awaitingInvite):
            phase = .readyToResume
            return .resume(resume)
        case (.resume(let resume), .awaitingResume):
            // The frames that follow in the same read are legal only now.
            phase = .connected
            return .resume(resume)
        default:
            throw .violation("a frame came out of order")
        }
    }

    private mutating func enter(_ next: Phase, until time: Instant?) {
        phase = next
        deadline = time
    }
}
