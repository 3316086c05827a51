extension SessionDriver {
    /// Dials and invites. With `known`, the peer counts as connecting from now; without, from the handshake.
    func invite(_ request: Candidate.Request, known: PeerID?, waiter: Waiter<PeerID>?) throws(SessionError) {
        guard !isClosed else { throw .sessionClosed }
        guard request.context.count <= ProtocolLimits.contextSize else {
            throw SessionError(
                .invalidArgument,
                "a context has at most \(ProtocolLimits.contextSize) bytes, and this one has \(request.context.count)")
        }
        guard request.expected != localPeer.id.fingerprint else {
            throw SessionError(.invalidArgument, "a peer cannot invite itself")
        }
        if let member = request.expected.flatMap({ members[$0]?.peer }) {
            waiter?.resume(returning: member)
            return
        }
        guard !inbox.isOverdue else { throw SessionInbox.overdue }
        do { try loop.start() } catch { throw SessionError(.network, "cannot start the network thread: \(error)") }
        let candidate: Candidate = makeCandidate(waiter: waiter)
        candidate.request = request
        do { if let known { try enrol(candidate, as: known) } } catch { return settle(candidate, because: error) }
        dial(for: candidate)
    }

    /// Takes over a link whose invitation the app, or the mesh, has accepted.
    func admit(_ link: Link, from peer: PeerID, waiter: Waiter<PeerID>?) {
        let candidate: Candidate = makeCandidate(waiter: waiter)
        attach(link, to: candidate)
        guard !isClosed else { return abandon(candidate, .leaving, because: .sessionClosed) }
        guard !inbox.isOverdue else { return abandon(candidate, .busy, because: SessionInbox.overdue) }
        guard roster.pendingCount(for: peer.fingerprint) < ProtocolLimits.pendingConnectionsPerPeer else {
            return abandon(candidate, .busy, because: SessionError(.busy, "\(peer) has too many connections under way"))
        }
        do { try enrol(candidate, as: peer) } catch { return abandon(candidate, .full, because: error) }
        requestToProceed(candidate)
    }

    func sendInvitation(of candidate: Candidate, on link: Link) {
        guard let request = candidate.request, let peer = link.connection.remote?.peer else { return }
        do { try enrol(candidate, as: peer) } catch { return abandon(candidate, .full, because: error) }

        let now: Instant = SystemClock.now
        let holdsContext: Bool = localPeer.security.verifyPeer != nil
        let invite: InviteRequest = InviteRequest(
            holdsContext: holdsContext, isMeshJoin: request.isMeshJoin, timeout: request.deadline - now)
        link.connection.invite(invite, terms: makeTerms(for: link), now: now)
        if !holdsContext { link.connection.sendContext(request.context) }
    }

    func showCode(of candidate: Candidate, on link: Link) {
        guard let request = candidate.request, let credentials = link.credentials else { return }
        if !request.isMeshJoin { inbox.append(.handshake(credentials)) }
        link.whenVerified {
            link.connection.sendContext(request.context)
            link.pump()
        }
    }

    /// Tries the other addresses when one led somewhere else: a private address can exist on both machines.
    func redial(_ candidate: Candidate, after error: SessionError) -> Bool {
        guard let link = candidate.link, link.connection.remote == nil, var request = candidate.request,
            [.wrongPeer, .incompatible, .connectionLost, .protocolViolation, .unreachable].contains(error.code)
        else { return false }
        request.endpoints.removeAll { $0 == link.endpoint }
        guard !request.endpoints.isEmpty, SystemClock.now < request.dialDeadline else { return false }
        request.earlierFailure = request.earlierFailure ?? error
        (candidate.request, candidate.link) = (request, nil)
        dial(for: candidate)
        return true
    }

    func makeTerms(for link: Link) -> Terms {
        if mesh == nil, configuration.topology == .mesh { mesh = Mesh(for: self) }
        // A peer on this machine introduces us under its own address, so it needs none of ours.
        let addresses: [InternetAddress] = mesh == nil || link.endpoint.host.address.isLoopback ? [] : Mesh.ownAddresses
        let size: UInt32 = configuration.connectionSettings.maximumMessageSize
        return Terms(maximumMessageSize: size, meshPort: mesh?.port ?? 0, addresses: addresses)
    }

    private func dial(for candidate: Candidate) {
        guard let request = candidate.request else { return }
        localPeer.note(.debug, "dialling \(request.endpoints.map(\.description).joined(separator: ", "))")
        let dialer: Dialer = Dialer(request.endpoints, deadline: request.dialDeadline) { result in
            candidate.dialer = nil
            do throws(SessionError) {
                let (socket, endpoint) = try result.get()
                let link: Link = try self.localPeer.makeLink(
                    .inviter, on: socket, to: endpoint, expecting: request.expected)
                link.connection.phaseDeadline = .earliest(link.connection.phaseDeadline, request.deadline)
                self.attach(link, to: candidate)
                if link.chargeAttempt() { link.pump() }
            } catch {
                self.settle(candidate, because: request.earlierFailure ?? error)
            }
        }
        candidate.dialer = dialer
        dialer.start()
    }
}
