// A command in the wrong phase does nothing: the connection has ended meanwhile, and its last event says why.
extension Connection {
    mutating func invite(_ request: InviteRequest, terms: Terms, now: Instant) {
        guard phase == .readyToInvite else { return }
        (phase, phaseDeadline) = (.holdingContext, now + request.timeout)
        send(.invite(request, terms))
    }

    mutating func sendContext(_ context: [UInt8]) {
        guard phase == .holdingContext else { return }
        phase = .awaitingAccept
        send(.context(context))
    }

    /// Lets the inviter work out the comparison code. Call it when the app is shown the code.
    mutating func reveal() {
        guard case .withheld(let digits, let nonce) = remote?.code else { return }
        remote?.code = .shared(digits: digits)
        send(.reveal(nonce: nonce))
    }

    mutating func accept(terms: Terms, now: Instant) {
        guard phase == .readyToAccept else { return }
        reveal()
        // From here the inviter alone decides whether the answer came in time.
        (phase, phaseDeadline) = (.awaitingConfirm, now + ProtocolLimits.confirmTimeout)
        send(.accept(terms))
    }

    mutating func confirm(now: Instant) {
        guard phase == .readyToConfirm else { return }
        send(.confirm)
        becomeConnected(now: now)
    }

    /// Handles a frame that is not allowed on a connected connection, or any frame before it is connected.
    mutating func negotiate(_ frame: Frame, now: Instant) throws(SessionError) {
        switch (frame, phase) {
        case (.invite(var request, let terms), .awaitingInvite):
            request.timeout = min(request.timeout, ProtocolLimits.longestInvitation)
            (phase, phaseDeadline, remoteTerms) = (.awaitingContext, now + request.timeout, terms)
            events.append(.invited(request))
        case (.context(let context), .awaitingContext):
            phase = .readyToAccept
            events.append(.context(context))
        case (.reveal(let nonce), .holdingContext), (.reveal(let nonce), .awaitingAccept):
            guard case .awaitingReveal(let code) = remote?.code else { throw .violation("a nonce was revealed twice") }
            remote?.code = .shared(digits: try code.digits(theirNonce: nonce, ownRole: role))
            events.append(.revealed)
        case (.accept(let terms), .awaitingAccept) where remote?.code.digits != nil:
            (phase, remoteTerms) = (.readyToConfirm, terms)
            events.append(.accepted)
        case (.confirm, .awaitingConfirm):
            becomeConnected(now: now)
        default:
            throw .violation("a frame came out of turn")
        }
    }

    private mutating func becomeConnected(now: Instant) {
        (phase, phaseDeadline) = (.connected, nil)
        events.append(.connected)
        ping(now: now)
    }
}
