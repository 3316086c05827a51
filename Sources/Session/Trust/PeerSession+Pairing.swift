extension PeerSession {
    /// How long to wait for discovery to find the issuer elsewhere, when its key has led to someone else or nobody.
    private static let pairingRetryInterval: TimeSpan = .milliseconds(500)

    /// Finds the issuer of a ticket among the advertisers of a type, and invites it. Each then trusts the other for good.
    ///
    /// The local peer's policy needs a trust store. Nothing is said to anyone who does not hold the issuer's key. The error
    /// is `untrusted` if the ticket has been used, withdrawn or has expired.
    @discardableResult
    public func pair(
        using ticket: PairingTicket, type: ServiceType, context: some PeerPayload = [UInt8](),
        timeout: Duration = .seconds(30)
    ) async throws -> PeerID {
        _ = try storeForPairing()
        try InvitationRequest.check(timeout: timeout)
        let browser = PeerBrowser(localPeer, type: type)
        try browser.start()
        defer {
            browser.stopNow()
            Task { await browser.close() }
        }
        let deadline = loop.now + TimeSpan(timeout)
        var failure = SessionError(.unreachable, "the issuer of the ticket does not advertise \(type) nearby")
        while let issuer = try await find(ticket.issuer, with: browser, until: deadline) {
            do {
                let left = max(deadline - loop.now, .milliseconds(1)).duration
                return try await pair(using: ticket, by: issuer.routes, context: context.payloadBytes, timeout: left)
            } catch let error as SessionError where InvitationRequest.failuresOfOneRoute.contains(error.code) {
                // Anyone can advertise the issuer's fingerprint, and may have answered first.
                localPeer.discovery.reconfirm(issuer, after: error)
                failure = error
            }
            try await loop.sleep(for: Self.pairingRetryInterval)
        }
        throw failure
    }

    /// Pairs with the issuer of a ticket at one of these addresses, without discovery.
    @discardableResult
    public func pair(
        using ticket: PairingTicket, at endpoints: [Endpoint], context: some PeerPayload = [UInt8](),
        timeout: Duration = .seconds(30)
    ) async throws -> PeerID {
        try await pair(using: ticket, by: endpoints.map(Route.init), context: context.payloadBytes, timeout: timeout)
    }

    private func pair(using ticket: PairingTicket, by routes: [Route], context: [UInt8], timeout: Duration) async throws
        -> PeerID
    {
        let store = try storeForPairing()
        try InvitationRequest.check(timeout: timeout)
        // A ticket that works once must not be spent on a pairing that cannot be kept.
        try await BlockingWork.run { try store.checkCanAdd(ticket.issuer) }
        let deadline = loop.now + TimeSpan(timeout)
        let request = InvitationRequest(
            routes: routes, expected: ticket.issuer, context: context, deadline: deadline,
            dialDeadline: deadline, ticketSecret: ticket.secret)
        guard let issuer = try await call({ .invite(request, $0) }) else { throw SessionError.sessionClosed }
        return issuer
    }

    private func storeForPairing() throws(SessionError) -> TrustStore {
        guard let store = localPeer.trustStore else {
            throw SessionError(.invalidArgument, "pairing needs a trust store in the local peer's SecurityPolicy")
        }
        return store
    }

    /// Gives `nil` at the deadline.
    private func find(_ key: Fingerprint, with browser: PeerBrowser, until deadline: Instant)
        async throws -> NearbyPeer?
    {
        guard loop.now < deadline else { return nil }
        return try await withThrowingTaskGroup(of: NearbyPeer?.self) { group in
            group.addTask { [loop] in
                try await loop.sleep(until: deadline)
                return nil
            }
            group.addTask {
                var events = browser.events.makeAsyncIterator()
                while true {
                    if let peer = browser.peers.first(where: { $0.id.fingerprint == key }) { return peer }
                    guard let event = await events.next() else { throw CancellationError() }
                    // Permission may yet be given, while its alert is up.
                    if case .failed(let error) = event, error.code != .permissionDenied { throw error }
                }
            }
            defer { group.cancelAll() }
            return try await group.next() ?? nil
        }
    }
}
