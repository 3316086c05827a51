/// Who waits for the outcome of an invitation.
enum Caller: Equatable {
    case app(CallID)
    case group(PeerID)

    var isApp: Bool { if case .app = self { true } else { false } }
}

/// The one table of who is in a session, and of the connections that are under way to them.
///
/// Two peers can have several connections under way: crossed invitations, repeated ones, a mesh join. The table lets
/// exactly one through, and reports each peer's state once however many there were.
final class PeerTable {
    enum PortState: Equatable {
        case closed, opening
        case open(UInt16)
    }

    private struct Entry {
        var peer: PeerID
        /// The peer is connected if, and only if, this is set.
        var conversation: Conversation?
        /// Why a candidate failed while others were left. It says more than "duplicate".
        var failure: SessionError?
        /// Callers whose own connection was a duplicate, and who share the outcome of the one that remains.
        var followers: [Caller] = []
    }

    let inbox: Inbox
    /// Only a group has these.
    let backlogs: Backlogs?
    /// The connected peers, in the order in which they were invited or accepted.
    private(set) var members: [Conversation] = []
    private let context: CoreContext
    private let configuration: PeerSession.Configuration
    private let settings: ConnectionSettings
    @exclusivity(unchecked) private var entries: [Fingerprint: Entry] = [:]
    /// The invitations that belong to the session and have not connected yet.
    private var candidates: [Candidate] = []
    /// That of the members, and of former ones whose last messages are still leaving.
    @exclusivity(unchecked) private(set) var allConversations: SerialTable<Conversation, Conversation> = SerialTable()
    /// The session's own port, for mesh joins and resumptions.
    private var port: PortState = .closed
    private var isClosed: Bool = false
    /// Former members whose `notConnected` waits until it is known whether they have all that was sent to them.
    private var unreportedDepartures: Set<Fingerprint> = []
    private var sessionMarks: RecentPeers<SessionMark> = RecentPeers()

    init(
        of session: SessionID, configuration: PeerSession.Configuration, holding: Backlogs.Limits?, context: CoreContext
    ) {
        var settings = configuration.connectionSettings
        settings.keepsMessages = holding != nil
        self.settings = settings
        self.configuration = configuration
        self.context = context
        inbox = Inbox(of: session, context: context)
        backlogs = holding.map { [inbox] in
            Backlogs(of: inbox, limits: $0, settings: settings, context: context)
        }
    }

    var isEmpty: Bool { candidates.isEmpty && allConversations.isEmpty }
    /// Whether a peer is connected, still draining, or needs only to confirm.
    var hasAdmittedAnyone: Bool { !allConversations.isEmpty || candidates.contains { $0.state == .awaitingConfirm } }

    func conversation(with peer: Fingerprint) -> Conversation? { entries[peer]?.conversation }
    func state(of peer: Fingerprint) -> PeerState? {
        entries[peer].map { $0.conversation == nil ? .connecting : .connected }
    }
    func isAway(_ peer: PeerID) -> Bool { backlogs?.awayPeers.contains(peer) == true }
    func hasRoom(for peer: Fingerprint) -> Bool { entries[peer] != nil || entries.count < configuration.maximumPeers }
    func isInvitedByApp(_ peer: Fingerprint) -> Bool { candidates.contains { $0.isInvitedByApp && $0.key == peer } }

    var states: [PeerStateChange] {
        entries.values.map { PeerStateChange(peer: $0.peer, state: $0.conversation == nil ? .connecting : .connected) }
    }

    func member(_ peer: PeerID) throws(SessionError) -> Conversation {
        if let conversation = conversation(with: peer.fingerprint) { return conversation }
        try checkIsOpen()
        throw SessionError(.notConnected, "\(peer) is not connected to this session")
    }

    func checkCanPublish(size: Int) throws(SessionError) {
        try checkIsOpen()
        guard size > settings.maximumMessageSize else { return }
        throw SessionError(
            .messageTooLarge, "a value has at most \(settings.maximumMessageSize) bytes, and this one has \(size)")
    }

    func checkIsOpen() throws(SessionError) {
        if isClosed { throw .sessionClosed }
    }

    private func terms(naming addresses: [InternetAddress]) -> Terms {
        Terms(
            maximumMessageSize: settings.maximumMessageSize, meshPort: configuration.topology == .mesh ? portNumber : 0,
            addresses: portNumber == 0 ? [] : addresses)
    }

    private func makeResumptionTerms() -> ResumptionTerms {
        ResumptionTerms(
            port: portNumber, token: context.randomBytes(ResumptionTerms.tokenSize), instance: inbox.instance,
            refusesWhileSuspended: configuration.losesSocketsWhileSuspended, takesParcels: true)
    }

    private var portNumber: UInt16 { if case .open(let number) = port { number } else { 0 } }

    func setPort(_ port: PortState) {
        self.port = port
        for peer in candidates.compactMap(\.countedPeer) { releaseParked(for: peer.fingerprint) }
    }

    // MARK: Joining

    func makeConnection(for request: InvitationRequest) throws(SessionError) -> Connection {
        try context.makeConnection(
            context.makeSerial(), role: .inviter, expecting: request.expected, encryption: configuration.encryption)
    }

    /// Gives `false` if the session cannot take the candidate, which it then closes.
    func add(_ candidate: Candidate, as peer: PeerID?) -> Bool {
        bind(candidate)
        candidates.append(candidate)
        if isClosed {
            abandon(candidate, .leaving, because: .sessionClosed)
        } else if inbox.isOverdue {
            let text = "this session takes no more peers until the app reads its events"
            abandon(candidate, .busy, because: SessionError(.busy, text))
        } else if let peer, !candidate.isOutgoing,
            candidates(of: peer.fingerprint).count >= ProtocolLimits.pendingConnectionsPerPeer
        {
            abandon(candidate, .busy, because: SessionError(.busy, "\(peer) has too many connections under way"))
        } else if let peer, identify(candidate, as: peer), let error = encryptionMismatch(on: candidate.connection) {
            abandon(candidate, .encryptionMismatch, because: error)
        }
        guard candidate.state != .over else { return false }
        if port == .closed {
            port = .opening
            context.post(.portNeeded, to: inbox.sessionID)
        }
        return true
    }

    /// Gives the candidate's connection the session's settings.
    func bind(_ candidate: Candidate) {
        candidate.join(inbox.sessionID, settings: settings, needsApproval: configuration.approvePeer != nil)
    }

    func sendInvitation(of candidate: Candidate) {
        guard candidate.state == .awaitingReveal, let peer = candidate.connection.peer, identify(candidate, as: peer)
        else { return }
        // Nobody has accepted anybody yet, so the addresses wait for `confirm`.
        candidate.sendInvitation(terms: terms(naming: []), resumption: makeResumptionTerms())
    }

    /// The app or its policy says yes to the candidate.
    func admit(_ candidate: Candidate?, for caller: Caller? = nil) {
        guard let candidate, candidate.state == .deciding || candidate.isAsking else {
            return answer(caller, with: .failure(SessionError(.cancelled, "the invitation has ended")))
        }
        if let caller { candidate.callers.append(caller) }
        candidate.admit { add(candidate, as: candidate.connection.peer) }
    }

    /// This side would now send `accept` or `confirm`.
    func requestToProceed(_ candidate: Candidate) {
        guard candidate.state == .parked, let peer = candidate.key else { return }
        // A peer that restarted looks just like one that invites twice, until its old connection answers or fails.
        guard let incumbent = conversation(with: peer) else { return releaseParked(for: peer) }
        incumbent.carrier.challenge()
    }

    /// Makes the candidate count towards the peer's state. Gives `false` if the session has no place for the peer.
    private func identify(_ candidate: Candidate, as peer: PeerID) -> Bool {
        guard candidate.countedPeer == nil else { return true }
        guard hasRoom(for: peer.fingerprint) else {
            abandon(candidate, .full, because: .sessionFull(configuration.maximumPeers))
            return false
        }
        candidate.countedPeer = peer
        if entries[peer.fingerprint] == nil {
            let leaving = allConversations.values.first { $0.peer == peer }
            reportDeparture(of: peer, because: leaving?.outcomeOfLeaving ?? .disconnectedHere)
            entries[peer.fingerprint] = Entry(peer: peer)
            report(peer, .connecting)
        }
        return true
    }

    /// A port answers the handshake before anyone knows which session the connection is for.
    private func encryptionMismatch(on connection: Connection) -> SessionError? {
        guard let negotiation = connection.negotiation else { return nil }
        let own = context.policy.preferring(configuration.encryption).effectiveEncryption
        let theirs = negotiation.isEncrypted ? negotiation.peerEncryption : .none
        do { _ = try own.combined(with: theirs, of: negotiation.peer) } catch { return error }
        return nil
    }

    func notePong(token: UInt64, from incumbent: Conversation) {
        let peer = incumbent.peer
        guard incumbent.carrier.answersChallenge(token), conversation(with: peer.fingerprint) === incumbent else {
            return
        }
        for candidate in candidates(of: peer.fingerprint) where candidate.state == .parked {
            abandon(candidate, .duplicate, because: .alreadyConnected(to: peer.displayName))
        }
    }

    /// `confirm` was sent or has arrived.
    func establish(_ connection: Connection) {
        guard let candidate = takeCandidate(on: connection),
            let conversation = Conversation(over: connection, settings: settings, inbox: inbox, context: context)
        else { return }
        // The name from the handshake replaces the one from the TXT record, which anyone could have written.
        let peer = conversation.peer
        // The peer has finished with a conversation that is still draining here.
        for old in allConversations.values where old.peer == peer {
            old.leaveNow()
            end(old, because: old.outcomeOfLeaving)
        }
        sendBacklog(over: conversation)
        let followers = entries[peer.fingerprint]?.followers ?? []
        allConversations[conversation.id] = conversation
        entries[peer.fingerprint] = Entry(peer: peer, conversation: conversation)
        let mark = conversation.resumption.peerMark
        if let earlier = sessionMarks[peer], earlier != mark { inbox.reportRestart(of: peer) }
        sessionMarks[peer] = mark
        report(peer, .connected)
        for caller in candidate.callers + followers { answer(caller, with: .success(peer)) }
        for other in candidates(of: peer.fingerprint) {
            abandon(other, .duplicate, because: .alreadyConnected(to: peer.displayName))
        }
    }

    /// Answers a caller whose connection has ended. If that was a duplicate, the other one decides.
    func answer(_ caller: Caller?, whoseConnectionTo peer: Fingerprint, endedWith error: SessionError) {
        guard let caller, error.code == .alreadyConnected, let entry = entries[peer] else {
            return answer(caller, with: .failure(error))
        }
        if entry.conversation == nil {
            entries[peer]?.followers.append(caller)
        } else {
            answer(caller, with: .success(entry.peer))
        }
    }

    func answer(_ caller: Caller?, with result: Result<PeerID, SessionError>) {
        switch (caller, result) {
        case (.app(let call), _): context.emit(.callEnded(call, result.map { $0 }))
        case (.group(let peer), .success): context.post(.groupAttemptEnded(peer, failure: nil), to: inbox.sessionID)
        case (.group(let peer), .failure(let error)):
            context.post(.groupAttemptEnded(peer, failure: error), to: inbox.sessionID)
        case (nil, _): break
        }
    }

    /// One connection proceeds at a time, since two programs with one key would each confirm theirs. But the higher
    /// fingerprint confirms its own invitation without waiting, or both sides could wait.
    private func releaseParked(for peer: Fingerprint) {
        while port != .opening, conversation(with: peer) == nil, case let all = candidates(of: peer),
            case let isFree = !all.contains(where: { $0.state == .awaitingConfirm }),
            let next = all.first(where: {
                $0.state == .parked && (isFree || $0.connection.role == .inviter && peer < context.ownFingerprint)
            })
        {
            let terms = terms(naming: next.connection.route?.ownAddresses ?? [])
            if next.proceed(terms: terms, resumption: makeResumptionTerms()) { establish(next.connection) }
        }
    }

    private func sendBacklog(over conversation: Conversation) {
        let instance = conversation.resumption.peerInstance
        guard
            let leftovers = backlogs?.take(
                for: conversation.peer, instance: instance, maximumSize: conversation.maximumMessageSize)
        else { return }
        conversation.messages.takeOver(leftovers, peerInstance: instance)
        if leftovers.numbering != nil, leftovers.isComplete {
            context.post(.lossMadeGood(conversation.peer), to: inbox.sessionID)
        }
    }

    // MARK: Leaving

    func connectionEnded(_ connection: Connection, because error: SessionError) {
        removeCandidate(connection, because: error)
        guard let conversation = connection.conversationID.flatMap({ allConversations[$0] }) else { return }
        if conversation.carrier.connection !== connection {
            conversation.resumption.attemptEnded(connection, because: error)
        } else if connection.hasBroken, !conversation.carrier.hasEnded {
            conversation.resumption.noteBreak(of: connection, because: error)
        } else {
            end(conversation, because: error)
        }
    }

    func end(_ conversation: Conversation, because cause: SessionError) {
        guard allConversations.remove(conversation.id) != nil else { return }
        let peer = conversation.peer
        let isMember = self.conversation(with: peer.fingerprint) === conversation
        let isLoss = conversation.owesDelivery && cause.code != .disconnected
        let reason = SessionError(cause, unconfirmedMessageCount: conversation.messages.unconfirmedCount)
        // A flush that is waiting must find the loss noted when its wait ends.
        context.post(.conversationEnded(conversation, cause, loss: isLoss ? reason : nil), to: inbox.sessionID)
        conversation.end(because: cause)
        keepLeftovers(of: conversation, wasMember: isMember, because: cause)
        guard isMember else { return reportDeparture(of: peer, because: isLoss ? reason : .disconnectedHere) }
        removeEntry(of: peer.fingerprint, because: reason)
        if !candidates(of: peer.fingerprint).isEmpty {
            entries[peer.fingerprint] = Entry(peer: peer)
            report(peer, .connecting)
            releaseParked(for: peer.fingerprint)
        }
    }

    private func keepLeftovers(of conversation: Conversation, wasMember: Bool, because error: SessionError) {
        guard let backlogs else { return }
        // After a protocol error, sending the same messages again could only repeat it.
        let isFinal = [.peerLeft, .untrusted, .declined, .protocolViolation].contains(error.code)
        if wasMember, !isFinal || conversation.carrier.connection?.peersReason == .suspended {
            backlogs.noteAway(conversation.peer)
        }
        backlogs.keep(conversation.messages.leftovers, for: conversation.peer, endedBy: error)
    }

    func cancel(_ caller: Caller) {
        if let candidate = candidates.first(where: { $0.callers.contains(caller) }) {
            let error = SessionError(.cancelled, "the invitation was cancelled here")
            abandon(candidate, .cancelled, because: error)
        } else if let peer = entries.first(where: { $0.value.followers.contains(caller) })?.key {
            entries[peer]?.followers.removeAll { $0 == caller }
            answer(caller, with: .failure(.cancelledHere))
        }
    }

    /// Ends all that has to do with a peer, or with every peer. An app that waits for that learns how it went.
    func disconnect(_ peer: Fingerprint?, saying reason: CloseReason = .leaving, isAwaited: Bool) {
        if reason == .suspended {
            for member in members { backlogs?.noteAway(member.peer) }
        } else {
            for away in backlogs?.awayPeers ?? [] where peer == nil || away.fingerprint == peer {
                backlogs?.giveUp(away, because: "this side left before \(away.displayName) was back")
            }
        }
        // The entries go first, or a parked connection would take the place of each one that is closed.
        for fingerprint in peer.map({ [$0] }) ?? entries.keys.sorted() {
            let conversation = conversation(with: fingerprint)
            conversation?.drain(saying: reason)
            guard let conversation, isAwaited, conversation.owesDelivery, reason != .suspended else {
                removeEntry(of: fingerprint, because: .disconnectedHere)
                continue
            }
            entries[fingerprint] = nil
            unreportedDepartures.insert(fingerprint)
            noteChange(of: conversation.peer, to: .notConnected(.disconnectedHere))
        }
        for candidate in candidates where peer == nil || candidate.key == peer {
            takeCandidate(on: candidate.connection)
            for caller in candidate.callers { answer(caller, with: .failure(.disconnectedHere)) }
            candidate.close(candidate.isOutgoing ? .cancelled : reason, because: .disconnectedHere)
        }
    }

    /// Unlike a disconnect, it sends nothing more of what is queued.
    func expel(_ peer: PeerID) {
        backlogs?.giveUp(peer, because: "\(peer.displayName) is no longer trusted")
        for conversation in allConversations.values where conversation.peer == peer {
            conversation.carrier.close(.untrusted, because: .forgotten(peer))
        }
    }

    func close() {
        isClosed = true
        disconnect(nil, isAwaited: true)
        endEventsIfDone()
    }

    private func abandon(_ candidate: Candidate, _ reason: CloseReason, because error: SessionError) {
        candidate.close(reason, because: error)
        removeCandidate(candidate.connection, because: candidate.connection.ending ?? error)
    }

    @discardableResult
    private func takeCandidate(on connection: Connection) -> Candidate? {
        candidates.firstIndex { $0.connection === connection }.map { candidates.remove(at: $0) }
    }

    private func removeCandidate(_ connection: Connection, because error: SessionError) {
        guard let candidate = takeCandidate(on: connection) else { return }
        guard let peer = candidate.countedPeer?.fingerprint else {
            for caller in candidate.callers { answer(caller, with: .failure(error)) }
            return
        }
        if conversation(with: peer) == nil {
            if error.code != .alreadyConnected { entries[peer]?.failure = error }
            if candidates(of: peer).isEmpty { removeEntry(of: peer, because: entries[peer]?.failure ?? error) }
        }
        if !candidates(of: peer).contains(where: { $0.state == .parked }) {
            conversation(with: peer)?.carrier.withdrawChallenge()
        }
        for caller in candidate.callers { answer(caller, whoseConnectionTo: peer, endedWith: error) }
        releaseParked(for: peer)
    }

    private func removeEntry(of peer: Fingerprint, because error: SessionError) {
        guard let entry = entries.removeValue(forKey: peer) else { return }
        report(entry.peer, .notConnected(error))
        for caller in entry.followers { answer(caller, with: .failure(error)) }
    }

    private func candidates(of peer: Fingerprint) -> [Candidate] {
        candidates.filter { $0.countedPeer?.fingerprint == peer }
    }

    private func report(_ peer: PeerID, _ state: PeerState) {
        inbox.report(peer, state)
        noteChange(of: peer, to: state)
    }

    private func noteChange(of peer: PeerID, to state: PeerState) {
        members = allConversations.values.filter { conversation(with: $0.peer.fingerprint) === $0 }
        context.log(.info, "\(peer): \(state)")
        context.post(.stateChanged(peer, state), to: inbox.sessionID)
    }

    private func reportDeparture(of peer: PeerID, because reason: SessionError) {
        guard unreportedDepartures.remove(peer.fingerprint) != nil else { return }
        inbox.report(peer, .notConnected(reason))
        endEventsIfDone()
    }

    private func endEventsIfDone() {
        if isClosed, unreportedDepartures.isEmpty { context.emit(.sessionEnded(inbox.sessionID)) }
    }
}
