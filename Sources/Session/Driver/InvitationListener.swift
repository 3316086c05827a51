/// Turns incoming connections into an advertiser's events. It belongs to the lock of `EventLoop.connections`.
final class InvitationListener: @unchecked Sendable {
    private let acceptor: Acceptor
    private let events: EventQueue<PeerAdvertiser.Event>
    private var pending: FairShare<Link> = FairShare(capacity: ProtocolLimits.pendingInvitations)

    /// One connection on its way to becoming an invitation.
    private final class Arrival: @unchecked Sendable {
        let link: Link
        let credentials: PeerCredentials
        let timeout: TimeSpan
        var context: [UInt8]?
        var isVerified: Bool = false
        var invitation: Invitation?

        init(_ link: Link, credentials: PeerCredentials, timeout: TimeSpan) {
            self.link = link
            self.credentials = credentials
            self.timeout = timeout
        }
    }

    init(_ localPeer: LocalPeer, port: UInt16, events: EventQueue<PeerAdvertiser.Event>) throws(SessionError) {
        self.events = events
        acceptor = try Acceptor(localPeer, port: port)
        acceptor.onInvite = { self.receive($0, request: $1) }
        events.onTake = { [weak self] in self?.revealCode(shownBy: $0) }
    }

    var port: UInt16 { acceptor.port }

    /// Ends what the app has not seen. An invitation that it has taken can still be answered.
    func close() {

        acceptor.close()
        var unseen: [Link] = []
        events.removeAll { event in
            guard case .invitation(let invitation) = event else { return false }
            unseen.append(invitation.link)
            return true
        }
        for link in pending.members
        where unseen.contains(link) || link.isVerifying || link.connection.phase == .awaitingContext {
            link.close(.leaving, because: .disconnectedHere)
        }
    }

    private func receive(_ link: Link, request: InviteRequest) {
        guard let credentials = link.credentials, !request.isMeshJoin else {
            return link.close(.declined, because: SessionError(.declined, "an advertiser takes no mesh joins"))
        }
        guard link.chargeAttempt() else { return }
        let arrival: Arrival = Arrival(link, credentials: credentials, timeout: request.timeout)
        link.onEvent = { self.handle($0, of: arrival) }
        pending.insert(link, from: link.endpoint.host.address)?.close(.busy, because: .pushedOut)
        if request.holdsContext { events.append(.verifying(credentials)) }
        link.whenVerified {
            arrival.isVerified = true
            self.presentIfReady(arrival)
        }
    }

    private func handle(_ event: Connection.Event, of arrival: Arrival) {
        switch event {
        case .context(let context):
            arrival.context = context
            presentIfReady(arrival)
        case .ended(let error):
            forget(arrival)
            arrival.invitation?.expire(because: error)
        default: break
        }
    }

    private func presentIfReady(_ arrival: Arrival) {
        guard arrival.isVerified, let context = arrival.context else { return }

        let left: TimeSpan = arrival.link.connection.phaseDeadline.map { $0 - SystemClock.now } ?? arrival.timeout
        let invitation: Invitation = Invitation(
            arrival.link, credentials: arrival.credentials, context: context, timeout: max(left, .zero).duration
        ) { self.forget(arrival) }
        arrival.invitation = invitation
        events.append(.invitation(invitation))
    }

    private func revealCode(shownBy event: PeerAdvertiser.Event) {
        switch event {
        case .invitation(let invitation): invitation.link.revealCode()
        case .verifying(let credentials): pending.members.first { $0.credentials == credentials }?.revealCode()
        default: break
        }
    }

    /// Events that the app has not taken go with their connection, which is what bounds the queue.
    private func forget(_ arrival: Arrival) {
        pending.remove(arrival.link)

        events.removeAll { event in
            switch event {
            case .invitation(let invitation): invitation === arrival.invitation
            case .verifying(let credentials): credentials == arrival.credentials
            default: false
            }
        }
    }
}
