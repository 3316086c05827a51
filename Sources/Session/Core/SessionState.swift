/// One session inside the core. It holds the session's parts, and hands each command and notice to the one that it is for.
final class SessionState {
    let id: SessionID
    let peers: PeerTable
    let sends: Sends
    let exchanges: Exchanges
    let mesh: Mesh
    let group: Group?
    private let searches: Searches
    private let context: CoreContext
    private let admission: Admission
    private let closings: Closings
    private var isReleased: Bool = false

    init(
        _ id: SessionID, configuration: PeerSession.Configuration, group rules: GroupRules?,
        admission: Admission, closings: Closings, context: CoreContext
    ) {
        self.id = id
        self.admission = admission
        self.closings = closings
        self.context = context
        let peers = PeerTable(of: id, configuration: configuration, holding: rules?.holding, context: context)
        let capacity = configuration.maximumPeers
        self.peers = peers
        searches = Searches(context: context)
        exchanges = Exchanges(with: peers, settings: configuration.connectionSettings, context: context)
        sends = Sends(to: peers, context: context)
        mesh = Mesh(of: peers, configuration: configuration, admission: admission, context: context)
        group = rules.map {
            Group(
                of: peers, rules: $0, maximumPeers: capacity, admission: admission, context: context)
        }
    }

    /// Whether neither the app nor a peer can reach the session any more.
    var isAbandoned: Bool { isReleased && peers.isEmpty && group?.isSuspended != false }

    var nextDeadline: Instant? {
        let own = [
            sends.nextDeadline, searches.nextDeadline, mesh.nextDeadline, group?.nextDeadline,
            peers.backlogs?.nextDeadline, exchanges.nextDeadline,
        ]
        return (own + peers.allConversations.values.map(\.nextDeadline)).reduce(nil, Instant.earliest)
    }

    func advance() {
        for conversation in peers.allConversations.values { conversation.advance() }
        sends.advance()
        searches.advance()
        mesh.advance()
        group?.advance()
        peers.backlogs?.advance()
        exchanges.advance()
    }

    func handle(_ command: SessionCommand) {
        switch command {
        case .invite(let request, let call):
            admission.invite(request, into: peers, for: .app(call))
        case .search(let peer, let deadline, let call):
            do { try peers.checkIsOpen() } catch { return context.finish(call, failure: error) }
            searches.add(peer, until: deadline, call: call)
        case .accept(let invitation, let call):
            peers.admit(admission[invitation], for: call.map(Caller.app))
        case .acceptEnded(let peer, let error, let call):
            // Invitations that crossed end as duplicates when ours got through first.
            peers.answer(.app(call), whoseConnectionTo: peer.fingerprint, endedWith: error)
        case .send(let message, let timeout, let call):
            sends.send(message, timeout: timeout, call: call)
        case .flush(let peer, let call):
            sends.flush(peer, call: call)
        case .cancel(let call):
            peers.cancel(.app(call))
            sends.cancel(call)
            searches.cancel(call)
        case .disconnect(let peer, let call):
            disconnect(peer, saying: .leaving, call: call)
        case .remove(let peer, let call):
            group?.remove(peer)
            disconnect(peer, saying: .removed, call: call)
        case .disconnectAll(let call):
            searches.end(nil, with: .failure(.disconnectedHere))
            peers.disconnect(nil, saying: group?.isSuspended == true ? .suspended : .leaving, isAwaited: call != nil)
            mesh.close()
            finish(call, afterGoodbyesTo: nil)
        case .close(let call):
            close()
            finish(call, afterGoodbyesTo: nil, failure: sends.unheardLoss)
        case .release:
            isReleased = true
        case .group(let command):
            group?.handle(command)
        }
    }

    func handle(_ notice: Notice) {
        switch notice {
        case .stateChanged(let peer, let state):
            if state == .connected { searches.end(peer, with: .success(peer)) }
            if state == .connected { exchanges.noteReady(peer) }
            mesh.note(state, of: peer.fingerprint)
            group?.note(state, of: peer)
        case .portNeeded: mesh.openPort()
        case .conversationOver(let id, let error):
            if let conversation = peers.allConversations[id] { peers.end(conversation, because: error) }
        case .conversationEnded(let conversation, let error, let loss):
            if loss != nil || conversation.messages.unconfirmedCount > 0 {
                sends.noteLoss(to: conversation.peer, because: error, whileLeaving: conversation.isDraining)
            }
            exchanges.noteEnd(of: conversation, because: error)
            mesh.closePortIfUnused()
            // A peer that has left by itself wanted no more.
            closings.noteEnd(of: conversation, failure: error.code == .peerLeft ? nil : loss)
        case .messagesGivenUp(let peer, let error): sends.noteLoss(to: peer, because: error)
        case .timeKnown(let peer): exchanges.noteReady(peer)
        case .answeredLocally(let number, let reply): exchanges.receiveLocal(reply, to: number)
        case .lossMadeGood(let peer): sends.forgetLoss(of: peer)
        case .introduced(let introduction, let route): mesh.receive(introduction, over: route)
        case .readyToInvite(let candidate): peers.sendInvitation(of: candidate)
        case .codeKnown(let credentials): peers.inbox.report(credentials)
        case .joinRequested(let join): mesh.consider(join)
        case .comparingCode(let candidate): group?.noteComparingCode(of: candidate)
        case .decisionNeeded(let candidate):
            if let group { group.judge(candidate) } else { peers.admit(candidate) }
        case .decisionMade(let candidate, let outcome, let wasAsked):
            group?.noteDecision(on: candidate, outcome, wasAsked: wasAsked)
        case .readyToEnter(let candidate): peers.requestToProceed(candidate)
        case .refusedByApp(let peer): mesh.dismiss(peer)
        case .groupAttemptEnded(let peer, let failure): group?.attemptEnded(at: peer, failure: failure)
        case .waitEnded(let call, let failure): sends.waitEnded(for: call, failure: failure)
        }
    }

    func noteDiscovered(_ peer: PeerID, at routes: [Route]) {
        searches.end(peer, with: .success(nil))
        peers.conversation(with: peer.fingerprint)?.resumption.noteDiscovered(routes)
    }

    func noteTrustChange(of peer: PeerID, isTrusted: Bool) {
        if isTrusted {
            mesh.pardon(peer.fingerprint)
            group?.pardon(peer)
        } else {
            peers.expel(peer)
            mesh.dismiss(peer.fingerprint)
            group?.dismiss(peer)
        }
    }

    func close() {
        searches.end(nil, with: .failure(.sessionClosed))
        peers.close()
        exchanges.close()
        mesh.close()
    }

    private func disconnect(_ peer: PeerID, saying reason: CloseReason, call: CallID?) {
        searches.end(peer, with: .failure(.disconnectedHere))
        mesh.dismiss(peer.fingerprint)
        peers.disconnect(peer.fingerprint, saying: reason, isAwaited: call != nil)
        finish(call, afterGoodbyesTo: peer)
    }

    /// Goodbyes that an earlier call began count too.
    private func finish(_ call: CallID?, afterGoodbyesTo peer: PeerID?, failure: SessionError? = nil) {
        // A member that was away may have been given up.
        exchanges.advance()
        guard let call else { return }
        let leaving = context.connections.values.filter {
            $0.sessionID == id && (peer == nil || $0.peer == peer) && $0.ending?.isOwnLeaving == true
        }
        closings.finish(
            call, whenClosed: leaving, and: peers.allConversations.values.filter { peer == nil || $0.peer == peer },
            failure: failure)
    }
}
