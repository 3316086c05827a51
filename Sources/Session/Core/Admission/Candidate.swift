/// One invitation, in either direction, from its dial or its first byte until it has connected the two or ended.
///
/// It owns the invitation's state, and takes each step that needs nobody else. A method does nothing in the wrong state.
final class Candidate {
    enum Origin {
        case dial(InvitationRequest)
        case port(PortID, PortOwner)
    }

    /// Why the security policy lets the peer pass.
    private enum Standing { case stranger, remembered, ticketHolder, approved }

    private(set) var state: InvitationState
    private(set) var connection: Connection
    private(set) var origin: Origin
    /// Since when it has had one of the `CodePlaces`.
    private(set) var placeTakenAt: Instant?
    /// Whether the peer can know the comparison code, and nobody here has judged it.
    private(set) var isCodeExposed: Bool = false
    /// What the peer has sent along with its invitation.
    private(set) var peersContext: [UInt8]?
    /// What an earlier route answered with.
    private(set) var earlierFailure: SessionError?
    /// These two are the `PeerTable`'s: who waits for the outcome, and the peer towards whose state it counts.
    var callers: [Caller] = []
    var countedPeer: PeerID?

    private let context: CoreContext
    private var standing: Standing = .stranger
    private var isContextHeld: Bool = false
    private var needsApproval: Bool = false
    /// The port whose audience has yet to hear how the invitation was answered.
    private var audience: PortID?

    init(_ connection: Connection, from origin: Origin, context: CoreContext) {
        self.connection = connection
        self.origin = origin
        self.context = context
        state = connection.role == .inviter ? .dialling : .handshaking
    }

    var request: InvitationRequest? { if case .dial(let request) = origin { request } else { nil } }
    var port: PortID? { if case .port(let port, _) = origin { port } else { nil } }
    var owner: PortOwner? { if case .port(_, let owner) = origin { owner } else { nil } }
    var session: SessionID? { connection.sessionID ?? owner?.session }
    var key: Fingerprint? { connection.peer?.fingerprint ?? request?.expected }
    var host: Route.Host? { connection.route?.route.host }
    var isOutgoing: Bool { connection.role == .inviter }
    var isMeshJoin: Bool { request?.isMeshJoin ?? (owner?.isMesh == true) }
    var isInvitedByApp: Bool { isOutgoing && callers.first?.isApp == true }
    var isAsking: Bool { if case .asking = state { true } else { false } }
    /// Whether it has come to a port, and no session has taken it.
    var isUnanswered: Bool { state != .over && connection.sessionID == nil }
    var isPairing: Bool { standing == .ticketHolder }
    var isRemembered: Bool { standing == .remembered }

    func join(_ session: SessionID, settings: ConnectionSettings, needsApproval: Bool) {
        connection.join(session, settings: settings)
        self.needsApproval = needsApproval
    }

    // MARK: Dialling

    func open(on route: OpenRoute, needsPlace: Bool) {
        guard state == .dialling else { return }
        state = needsPlace ? .queued : .handshaking
        connection.open(on: route, until: request?.deadline, isHeld: needsPlace)
    }

    /// The same invitation goes on over its other routes.
    func redial(_ request: InvitationRequest, over next: Connection, after failure: SessionError) {
        (state, connection, origin, placeTakenAt) = (.dialling, next, .dial(request), nil)
        earlierFailure = earlierFailure ?? failure
    }

    func handshakeCompleted() {
        guard isIn(.handshaking), let request else { return }
        isCodeExposed = true
        guard let secret = request.ticketSecret else { return lookUp() }
        // The handshake has shown the key that the ticket names.
        pass(as: .approved)
        connection.present(ticketSecret: secret)
        lookedUp()
    }

    func sendInvitation(terms: Terms, resumption: ResumptionTerms) {
        guard isIn(.awaitingReveal), let request else { return }
        isContextHeld = needsVerifying
        let invite = InviteRequest(
            holdsContext: isContextHeld, isMeshJoin: request.isMeshJoin, timeout: request.deadline - context.now)
        connection.invite(invite, terms: terms, resumption: resumption)
        if !isContextHeld { connection.sendContext(request.context) }
    }

    func codeRevealed() {
        guard state == .awaitingReveal, let credentials = connection.credentials else { return }
        if !isMeshJoin { post(.codeKnown(credentials)) }
        verify()
    }

    func peerAccepted() {
        guard isIn(.awaitingAccept), connection.negotiation?.peerTerms != nil else { return }
        if request?.asksPerson == true { recheck() } else { decide() }
    }

    // MARK: Arriving

    func receive(_ invite: InviteRequest) {
        guard state == .handshaking else { return }
        isContextHeld = invite.holdsContext
        guard isMeshJoin else {
            audience = port
            return lookUp()
        }
        state = .awaitingIntroduction
        connection.holdInvitation(until: context.now + min(invite.timeout, ProtocolLimits.introductionLifetime))
        post(.joinRequested(self))
    }

    func receive(context bytes: [UInt8]) {
        peersContext = bytes
        announceIfComplete()
    }

    /// A member has introduced the peer.
    func vouch() {
        guard isIn(.awaitingIntroduction) else { return }
        connection.holdInvitation(until: context.now + ProtocolLimits.joinTimeout)
        lookUp()
    }

    private func compareCode() {
        isCodeExposed = isContextHeld || placeTakenAt != nil
        if isContextHeld, isMeshJoin {
            connection.revealCode()
        } else if isContextHeld, let port, let credentials = connection.credentials {
            context.emit(.port(port, .verifying(connection.id, credentials)))
            post(.comparingCode(self))
        }
        verify()
    }

    private func announceIfComplete() {
        guard isIn(.awaitingContext), peersContext != nil, let port else { return }
        // Such a stranger's code is judged with its invitation.
        if !isShownAsStranger { settleCode() }
        if owner == .advertiser { ask(at: port) } else { decide() }
    }

    // MARK: The security policy

    func takePlace() {
        guard state == .queued else { return }
        placeTakenAt = context.now
        guard isOutgoing else { return compareCode() }
        state = .handshaking
        connection.release()
    }

    func take(_ verdict: Verdict) {
        guard let peer = connection.peer, connection.ending == nil else { return }
        switch (state, verdict) {
        case (.lookingUp, .yes), (.lookingUp, .holdsTicket):
            pass(as: verdict == .yes ? .remembered : .ticketHolder)
            lookedUp()
        case (.lookingUp, .no) where ticketSecret == nil && (needsVerifying || isShownAsStranger):
            lookedUp()
        case (.verifying, .yes):
            standing = .approved
            verified()
        case (.approving, .yes):
            approved()
        case (.rechecking, .yes):
            standing = .remembered
            park()
        case (.lookingUp, .no), (.rechecking, .no):
            guard ticketSecret != nil else { return distrust(.untrusted, because: .stranger(peer)) }
            distrust(.badTicket, because: SessionError(.untrusted, "\(peer) has a ticket that is not valid"))
        case (.verifying, .no):
            distrust(.untrusted, because: .untrusted(peer))
        case (.approving, .no):
            distrust(.untrusted, because: .notApproved(peer))
        case (_, .storeUnreadable):
            // That is no refusal, which the other side's group would take for good.
            close(.busy, because: SessionError(.busy, "the trust store cannot be used just now"))
        case (_, .storeFull):
            close(.storeFull, because: SessionError(.limitExceeded, "the trust store has no room for \(peer)"))
        case (_, .storeUnwritable):
            close(.storeUnwritable, because: SessionError(.file, "the trust store cannot be written, to add \(peer)"))
        default:
            break
        }
    }

    /// That of the ticket which the peer has presented.
    private var ticketSecret: [UInt8]? { isOutgoing ? nil : connection.negotiation?.ticketSecret }
    private var needsVerifying: Bool { standing == .stranger && context.policy.verifyPeer != nil }

    private var isShownAsStranger: Bool {
        let policy = context.policy
        return policy.showsStrangersInvitations && policy.trustStore != nil && policy.verifyPeer == nil
            && standing == .stranger && owner == .advertiser
    }

    private func lookUp() {
        guard context.policy.trustStore != nil, let peer = connection.peer else { return lookedUp() }
        pose(.lookUp(peer, ticketSecret: ticketSecret), in: .lookingUp)
    }

    private func lookedUp() {
        if isOutgoing {
            state = .awaitingReveal
            post(.readyToInvite(self))
        } else if needsVerifying || isShownAsStranger {
            state = .queued
        } else {
            compareCode()
        }
    }

    private func verify() {
        guard needsVerifying, let credentials = connection.credentials else { return verified() }
        connection.revealCode()
        pose(.verify(credentials), in: .verifying)
    }

    private func verified() {
        guard let request else {
            state = .awaitingContext
            return announceIfComplete()
        }
        settleCode()
        connection.sendContext(request.context)
        if request.asksPerson { decide() } else { approve() }
    }

    private func pass(as standing: Standing) {
        self.standing = standing
        settleCode()
    }

    private func settleCode() { (isCodeExposed, placeTakenAt) = (false, nil) }

    private func distrust(_ reason: CloseReason, because error: SessionError) {
        if let key, isMeshJoin || connection.sessionID != nil { post(.refusedByApp(key)) }
        end(reason, because: error)
    }

    // MARK: The answer

    /// Hands the invitation to the app. For one that this side has dialled, `bytes` stand in for the peer's context.
    func ask(at port: PortID, context bytes: [UInt8] = []) {
        guard isIn(.deciding) || isIn(.awaitingContext), let credentials = connection.credentials else { return }
        (state, audience) = (.asking(isTaken: false), port)
        let details = InvitationDetails(
            credentials: credentials, context: peersContext ?? bytes,
            timeout: max((connection.negotiation?.deadline ?? context.now) - context.now, .zero),
            dialledFor: isOutgoing ? session : nil, isPairing: isPairing)
        context.emit(.port(port, .invitation(connection.id, details)))
    }

    func handle(_ command: InvitationCommand) {
        switch command {
        case .codeShown:
            connection.revealCode()
        case .shown:
            if isAsking { state = .asking(isTaken: true) }
            connection.revealCode()
        case .trust:
            if isShownAsStranger { pass(as: .approved) }
        case .decline where isAsking:
            // A closure has judged without the peer's context, so the peer may still come with that.
            end(
                isOutgoing && request?.asksPerson != true ? .cancelled : .declined, because: .declinedHere,
                as: .declined)
        case .decline:
            break
        }
    }

    /// The app or its policy has said yes. `enter` adds an incoming one to its session, and gives whether that worked.
    func admit(entering enter: () -> Bool) {
        conclude(.accepted)
        state = .approving
        guard isOutgoing || enter() else { return }
        if isOutgoing, request?.asksPerson != true { recheck() } else { approve() }
    }

    private func decide() {
        state = .deciding
        post(.decisionNeeded(self))
    }

    private func approve() {
        guard needsApproval, let credentials = connection.credentials, let session else { return approved() }
        connection.revealCode()
        pose(.approve(credentials, in: session), in: .approving)
    }

    private func approved() {
        guard isOutgoing else { return recheck() }
        state = .awaitingAccept
        peerAccepted()
    }

    private func recheck() {
        guard context.policy.trustStore != nil, let peer = connection.peer else { return park() }
        pose(.recheck(peer, ticketSecret: ticketSecret, isApproved: standing == .approved), in: .rechecking)
    }

    private func park() {
        state = .parked
        post(.readyToEnter(self))
    }

    // MARK: The end

    /// Sends `accept` or `confirm`, and gives whether that has connected the two.
    func proceed(terms: Terms, resumption: @autoclosure () -> ResumptionTerms) -> Bool {
        state = isOutgoing ? .over : .awaitingConfirm
        guard !isOutgoing else { return connection.confirm(addresses: terms.addresses) }
        connection.accept(terms: terms, resumption: resumption())
        return false
    }

    func close(_ reason: CloseReason, because error: SessionError) {
        if [.lookingUp, .verifying, .approving, .rechecking].contains(state) {
            context.emit(.questionWithdrawn(connection.id))
        }
        end(reason, because: error)
    }

    private func end(_ reason: CloseReason, because error: SessionError, as outcome: InvitationOutcome? = nil) {
        conclude(outcome ?? .expired(error))
        state = .over
        connection.close(reason, because: error)
    }

    private func conclude(_ outcome: InvitationOutcome) {
        if let port = audience.take() { context.emit(.invitationEnded(connection.id, on: port, outcome)) }
        if state == .deciding || isAsking { post(.decisionMade(self, outcome, wasAsked: isAsking)) }
    }

    /// A connection can end before its last event has said so.
    private func isIn(_ expected: InvitationState) -> Bool { state == expected && connection.ending == nil }

    private func pose(_ question: Question, in next: InvitationState) {
        state = next
        context.emit(.question(connection.id, question))
    }

    private func post(_ notice: Notice) {
        if let session { context.post(notice, to: session) }
    }
}
