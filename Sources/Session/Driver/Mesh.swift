/// Introduces a session's members to each other, and takes the joins that follow. It belongs to the loop's lock.
final class Mesh: @unchecked Sendable {
    var introductions: Introductions
    private let session: SessionDriver
    private let acceptor: Acceptor
    private var timer: LoopTimer?
    /// Joins that wait for their introduction, or for the app's `verifyPeer`.
    private var joins: FairShare<Link> = FairShare(capacity: ProtocolLimits.unfinishedHandshakes)
    private var unintroduced: [Link] = []

    /// Gives `nil` if there can be no listener, which leaves the session out of the mesh.
    init?(for session: SessionDriver) {
        do { acceptor = try Acceptor(session.localPeer, port: 0) } catch {
            session.localPeer.note(.warning, "this session stays out of the mesh: \(error)")
            return nil
        }
        self.session = session
        let capacity: Int = 2 * min(max(session.configuration.maximumPeers, 1), 4096)
        introductions = Introductions(ownFingerprint: session.localPeer.id.fingerprint, capacity: capacity)
        acceptor.onInvite = { self.receiveJoin($0, request: $1) }
        timer = LoopTimer(on: session.loop) { self.advance() }
    }

    var port: UInt16 { acceptor.port }

    static var ownAddresses: [InternetAddress] {
        ((try? NetworkInterface.all()) ?? []).filter { $0.isUp && !$0.isLoopback }.flatMap {
            $0.addresses.map(\.address)
        }
    }

    func close() {
        acceptor.close()
        timer.take()?.deadline = nil
        for link in joins.members { link.close(.leaving, because: .disconnectedHere) }
    }

    func turnAway(_ peer: Fingerprint) {
        introductions.forget(peer)
        for link in joins.members where link.connection.remote?.peer.fingerprint == peer {
            forget(link)
            link.close(.leaving, because: .disconnectedHere)
        }
    }

    func welcome(_ newcomer: Link, among members: [Link]) {
        if let peer = newcomer.connection.remote?.peer { introductions.forget(peer.fingerprint) }
        guard let introduction = newcomer.introduction else { return }
        for member in members {
            guard let counterpart = member.introduction else { continue }
            newcomer.connection.send(.introduce(counterpart))
            member.connection.send(.introduce(introduction))
            session.loop.soon { member.pump() }
        }
    }

    func receive(_ introduction: Introduction, over link: Link) {
        let peer: Fingerprint = introduction.fingerprint
        guard !session.dismissals.contains(peer), session.localPeer.security.pinnedFingerprints?.contains(peer) ?? true
        else {
            return
        }
        introductions.add(
            introduction, from: link.endpoint.host, interfaceIndex: link.interfaceIndex, now: SystemClock.now)
        timer?.deadline = introductions.nextDeadline
        for join in unintroduced where join.connection.remote?.peer.fingerprint == peer { admitIfIntroduced(join) }
    }

    private func advance() {
        let now: Instant = SystemClock.now
        for (peer, endpoints) in introductions.advance(to: now) {
            let isUnderWay: Bool =
                session.roster.state(of: peer) != nil
                || joins.members.contains { $0.connection.remote?.peer.fingerprint == peer }
            guard !isUnderWay, session.roster.hasRoom(for: peer), !session.inbox.isOverdue else {
                // What is in the way may be a dead connection, or an invitation that will fail.
                introductions.postpone(peer, until: now + ProtocolLimits.secondDialDelay)
                continue
            }
            // A dial can hold a socket for each address that the introducer named.
            guard
                session.candidates.values.count(where: { $0.dialer != nil && $0.request?.isMeshJoin == true })
                    < ProtocolLimits.meshDials
            else {
                introductions.postpone(peer, until: now + ProtocolLimits.meshDialPause)
                continue
            }
            let deadline: Instant = now + ProtocolLimits.joinTimeout
            let request: Candidate.Request = Candidate.Request(
                endpoints: endpoints, expected: peer, deadline: deadline, dialDeadline: deadline, isMeshJoin: true)
            try? session.invite(request, known: nil, waiter: nil)
        }
        timer?.deadline = introductions.nextDeadline
    }

    private func receiveJoin(_ link: Link, request: InviteRequest) {
        guard request.isMeshJoin else {
            return link.close(.declined, because: SessionError(.declined, "a mesh port takes only introduced peers"))
        }
        link.onEvent = { event in
            switch event {
            case .context: self.admitIfIntroduced(link)
            case .ended: self.forget(link)
            default: break
            }
        }
        joins.insert(link, from: link.endpoint.host.address)?.close(.busy, because: .pushedOut)
        unintroduced.append(link)
        link.connection.phaseDeadline = SystemClock.now + min(request.timeout, ProtocolLimits.introductionLifetime)
        admitIfIntroduced(link)
    }

    /// Runs whenever one of the three conditions may have come true: the introduction, the verdict and the context.
    private func admitIfIntroduced(_ link: Link) {
        guard let peer = link.connection.remote?.peer else { return }
        if unintroduced.contains(link) {
            guard introductions.expects(peer.fingerprint) || session.members[peer.fingerprint] != nil else { return }
            unintroduced.removeAll { $0 == link }
            link.connection.phaseDeadline = SystemClock.now + ProtocolLimits.joinTimeout
            link.revealCode()
            link.whenVerified { self.admitIfIntroduced(link) }
        } else if !link.isVerifying, link.connection.phase == .readyToAccept, joins.members.contains(link) {
            forget(link)
            session.admit(link, from: peer, waiter: nil)
        }
    }

    private func forget(_ link: Link) {
        joins.remove(link)
        unintroduced.removeAll { $0 == link }
        if link.wasRefusedByApp, let peer = link.connection.remote?.peer { session.dismiss(peer.fingerprint) }
    }
}

extension Link {
    /// How others reach this link's peer, if it takes part in a mesh.
    fileprivate var introduction: Introduction? {
        guard let peer = connection.remote?.peer, let terms = connection.remoteTerms, terms.meshPort != 0 else {
            return nil
        }
        let addresses: [InternetAddress] =
            [endpoint.host.address] + terms.addresses.filter { $0 != endpoint.host.address }
        return Introduction(fingerprint: peer.fingerprint, port: terms.meshPort, addresses: addresses)
    }

    func findInterfaceIndex() -> UInt32 {
        guard endpoint.host.interfaceIndex == 0, let own = socket.localEndpoint?.host.address else {
            return endpoint.host.interfaceIndex
        }
        return (try? NetworkInterface.all())?.first { $0.addresses.contains { $0.address == own } }?.index ?? 0
    }
}
