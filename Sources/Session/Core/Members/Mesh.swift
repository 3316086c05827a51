/// Introduces a session's members to each other, and dials and lets in the peers that members introduce.
///
/// It owns the session's port, which every session has since resumptions come to it too.
final class Mesh {
    private let context: CoreContext
    private let session: SessionID
    private let peers: PeerTable
    private let admission: Admission
    private var introductions: Introductions
    private var dismissals: Dismissals = Dismissals()
    private var port: (id: PortID, number: UInt16?)?
    private let isWanted: Bool
    /// Whether it takes part in a mesh just now.
    private var isActive: Bool = false
    /// The port stays open after a goodbye, for as long as the last messages may need a resumption.
    private var isClosing: Bool = false

    init(
        of peers: PeerTable, configuration: PeerSession.Configuration, admission: Admission, context: CoreContext
    ) {
        self.peers = peers
        self.admission = admission
        self.context = context
        isWanted = configuration.topology == .mesh
        session = peers.inbox.sessionID
        introductions = Introductions(
            ownFingerprint: context.ownFingerprint, capacity: 2 * min(max(configuration.maximumPeers, 1), 4096))
    }

    var nextDeadline: Instant? { introductions.nextDeadline }

    func openPort() {
        (isActive, isClosing) = (isWanted, false)
        if let number = port?.number { return peers.setPort(.open(number)) }
        guard port == nil, !peers.isEmpty else { return peers.setPort(port == nil ? .closed : .opening) }
        let id: PortID = context.makeSerial()
        port = (id, nil)
        admission.openPort(id, owner: .mesh(session))
        context.perform(.listen(id))
    }

    func didListen(_ result: Result<UInt16, SessionError>) {
        switch result {
        case .success(let number):
            port?.number = number
            peers.setPort(.open(number))
        case .failure(let error):
            context.log(.warning, "this session has no port, so peers cannot join it in a mesh or redial it: \(error)")
            close()
            closePort()
        }
    }

    func close() {
        (isActive, isClosing) = (false, true)
        introductions.removeAll()
        peers.setPort(.closed)
        for join in admission.joins(in: session) { join.close(.leaving, because: .disconnectedHere) }
        closePortIfUnused()
    }

    /// Outside a mesh, only the peers that are here can need the port.
    func closePortIfUnused() {
        guard port != nil, isClosing ? peers.allConversations.isEmpty : !isWanted && peers.isEmpty else { return }
        peers.setPort(.closed)
        closePort()
    }

    private func closePort() {
        if let port = port.take() { admission.closePort(port.id) }
    }

    /// Another member's word no longer brings the peer in.
    func dismiss(_ peer: Fingerprint) {
        dismissals.insert(peer)
        introductions.forget(peer)
        for join in joins(of: peer) { join.close(.leaving, because: .disconnectedHere) }
    }

    func pardon(_ peer: Fingerprint) { dismissals.remove(peer) }

    func note(_ state: PeerState, of peer: Fingerprint) {
        switch state {
        case .connecting:
            break
        case .connected:
            dismissals.remove(peer)
            introductions.forget(peer)
            if isActive, let newcomer = peers.conversation(with: peer) { welcome(newcomer) }
        case .notConnected(let reason):
            if [.peerLeft, .tooSlow, .untrusted].contains(reason.code) { introductions.forget(peer) }
        }
    }

    func receive(_ introduction: Introduction, over route: OpenRoute) {
        let peer = introduction.fingerprint
        guard isActive, !dismissals.contains(peer), context.policy.allows(peer) else { return }
        introductions.add(peer, at: route.routes(to: introduction.addresses, port: introduction.port), now: context.now)
        for join in joins(of: peer) { consider(join) }
    }

    /// A join that nobody has announced waits, since its introduction may still be on its way.
    func consider(_ join: Candidate) {
        guard isActive, let peer = join.key else { return join.close(.leaving, because: .disconnectedHere) }
        if introductions.expects(peer) || peers.state(of: peer) == .connected { join.vouch() }
    }

    func advance() {
        let now = context.now
        for (peer, routes) in introductions.advance(to: now) {
            if peers.state(of: peer) != nil || !joins(of: peer).isEmpty || !peers.hasRoom(for: peer)
                || peers.inbox.isOverdue
            {
                // What is in the way may be a dead connection, or an invitation that will fail.
                introductions.postpone(peer, until: now + ProtocolLimits.secondDialDelay)
            } else if admission.joins(in: session).count(where: { $0.state == .dialling }) >= ProtocolLimits.meshDials {
                // A dial can hold a socket for each address that the introducer named.
                introductions.postpone(peer, until: now + ProtocolLimits.meshDialPause)
            } else {
                let deadline = now + ProtocolLimits.joinTimeout
                let request = InvitationRequest(
                    routes: routes, expected: peer, deadline: deadline, dialDeadline: deadline, isMeshJoin: true)
                admission.invite(request, into: peers, for: nil)
            }
        }
    }

    private func joins(of peer: Fingerprint) -> [Candidate] { admission.joins(in: session).filter { $0.key == peer } }

    private func welcome(_ newcomer: Conversation) {
        guard let introduction = introduction(of: newcomer) else { return }
        for member in peers.members where member !== newcomer {
            guard let counterpart = self.introduction(of: member) else { continue }
            newcomer.carrier.send(.introduce(counterpart))
            member.carrier.send(.introduce(introduction))
        }
    }

    private func introduction(of member: Conversation) -> Introduction? {
        member.carrier.route.introduction(of: member.peer.fingerprint, terms: member.terms)
    }
}
