extension SessionDriver {
    func handle(_ event: Connection.Event, on link: Link, of candidate: Candidate) {
        guard !candidate.hasEnded else { return }
        switch event {
        case .message(let bytes):
            inbox.appendMessage(bytes, from: candidate, isDatagram: false)
        case .handshakeCompleted:
            sendInvitation(of: candidate, on: link)
        case .revealed:
            showCode(of: candidate, on: link)
        case .accepted:
            requestToProceed(candidate)
        case .connected:
            establish(candidate, on: link)
            link.datagrams?.onMessage = { self.inbox.appendMessage($0, from: candidate, isDatagram: true) }
        case .channel(let id, .opened(let header)):
            inbox.appendChannel(id, header: header, from: candidate, limit: link.connection.settings.maximumChannels)
        case .pong(let token):
            guard let probe = candidate.probeToken, token >= probe, let peer = candidate.peer else { return }
            candidate.probeToken = nil
            roster.incumbentAnswered(for: peer.fingerprint)
            applyRosterActions()
        case .introduction(let introduction):
            mesh?.receive(introduction, over: link)
        case .ended(let error):
            if !redial(candidate, after: error) { settle(candidate, because: error) }
        default:
            break
        }
    }

    func requestToProceed(_ candidate: Candidate) {
        guard let peer = candidate.peer else { return }
        roster.requestToProceed(candidate.id, to: peer.fingerprint)
        applyRosterActions()
    }

    func establish(_ candidate: Candidate, on link: Link) {
        guard let peer = link.connection.remote?.peer, members[peer.fingerprint] !== candidate else { return }
        // The name from the handshake replaces the one from the TXT record, which anyone could have written.
        (candidate.peer, candidate.request) = (peer, nil)
        let others: [Link] = members.values.compactMap(\.link)
        members[peer.fingerprint] = candidate
        dismissals.remove(peer.fingerprint)
        roster.established(candidate.id, to: peer)
        candidate.waiter.take()?.resume(returning: peer)
        mesh?.welcome(link, among: others)
        applyRosterActions()
    }
}
