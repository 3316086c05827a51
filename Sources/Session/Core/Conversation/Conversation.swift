/// One conversation: all that flows to and from a connected peer, apart from the connections that carry it.
final class Conversation {
    private struct Leaving {
        let goodbye: CloseReason
        var lastProgress: Instant
        /// Set once the task that waits has been cancelled.
        var limit: Instant?
        var hasAskedForLastReceipt: Bool = false
    }

    let id: ConversationID
    let peer: PeerID
    let terms: Terms
    let carrier: Carrier
    let resumption: Resumption
    let messages: Messages
    let channels: Channels
    let parcels: ParcelSender
    /// Whether the peer knows calls and topics.
    let takesParcels: Bool
    private(set) var clock: ConversationClock
    /// The largest message that both sides allow.
    let maximumMessageSize: Int
    private let context: CoreContext
    private let inbox: Inbox
    private let firstCredentials: PeerCredentials
    private var arrivingParcels: ParcelReceiver
    private let patience: TimeSpan
    /// Set once the app has said goodbye, and what is queued is on its way out.
    @exclusivity(unchecked) private var leaving: Leaving?
    /// The messages in the run of frames that is being applied.
    @exclusivity(unchecked) private var uncountedMessages: UInt64 = 0
    private var outputHoldsMessages: Bool = false
    private var outputHoldsOtherPayload: Bool = false

    /// Gives `nil` for a connection that has not got through its invitation.
    init?(over connection: Connection, settings: ConnectionSettings, inbox: Inbox, context: CoreContext) {
        guard let credentials = connection.credentials, let route = connection.route,
            let negotiation = connection.negotiation, let terms = negotiation.peerTerms,
            let resumability = negotiation.resumability
        else { return nil }
        // Peers are listed in the order in which they were invited or accepted.
        id = ConversationID(number: connection.id.number)
        peer = credentials.peer
        firstCredentials = credentials
        self.terms = terms
        self.context = context
        self.inbox = inbox
        patience = max(settings.heartbeatTimeout, ProtocolLimits.drainTimeout)
        maximumMessageSize = Int(min(settings.maximumMessageSize, terms.maximumMessageSize))
        carrier = Carrier(
            for: id, in: inbox.sessionID, over: connection, on: route, probeInterval: settings.heartbeatInterval,
            context: context)
        resumption = Resumption(
            of: carrier, after: negotiation, terms: resumability, isLeader: connection.role == .inviter,
            settings: settings, inbox: inbox, context: context)
        messages = Messages(over: carrier, settings: settings, inbox: inbox, context: context)
        channels = Channels(
            with: peer, over: carrier, role: connection.role, settings: settings, inbox: inbox, context: context)
        parcels = ParcelSender(over: carrier)
        arrivingParcels = ParcelReceiver(maximumSize: settings.maximumMessageSize)
        takesParcels = resumability.own.takesParcels && resumability.theirs.takesParcels
        clock = ConversationClock(now: context.now)
        inbox.openAccount(for: id)
        tellTime()
    }

    /// The code stays the one that people may have compared.
    var credentials: PeerCredentials {
        carrier.route.credentials(
            of: peer, code: firstCredentials.comparisonCode, isEncrypted: firstCredentials.isEncrypted)
    }

    var isDraining: Bool { leaving != nil }

    /// Whether the peer may lack a reliable message, or bytes of a stream or file.
    var owesDelivery: Bool {
        messages.unconfirmedCount > 0 || !channels.isDrained || !carrier.isConfirmed && !channels.isEmpty
            || parcels.owesDelivery
    }

    // MARK: From the app

    func checkSize(of message: [UInt8]) throws(SessionError) {
        guard message.count > maximumMessageSize else { return }
        throw SessionError(
            .messageTooLarge,
            "a message to \(peer.displayName) has at most \(maximumMessageSize) bytes, "
                + "and this one has \(message.count); use a stream or a file")
    }

    /// Whether the message would go into the peer's queue, instead of by datagram or nowhere.
    func queues(_ message: OutgoingMessage) -> Bool {
        guard message.delivery != .reliable else { return true }
        return !goesByDatagram(message) && (message.delivery != .bestEffort || messages.hasRoom && !isInterrupted)
    }

    /// The usual case, in few steps. Gives `false`, and does nothing, if the message is too large or has to wait.
    func sendReliableIfSimple(_ bytes: [UInt8]) -> Bool {
        guard bytes.count <= maximumMessageSize, messages.hasRoom else { return false }
        messages.enqueue(QueuedMessage(bytes: bytes, isReliable: true))
        return true
    }

    /// The caller has checked the size and the room.
    func send(_ message: OutgoingMessage) {
        if queues(message) {
            messages.enqueue(message.queued)
        } else if goesByDatagram(message) {
            carrier.datagrams?.send(message.bytes)
        }
    }

    func stream(_ bytes: [UInt8], layer: String) {
        guard takesParcels else { return }
        guard parcels.layerLane.reliableCost < ProtocolLimits.waitingLayerBytes else {
            return carrier.close(.tooSlow, because: SessionError(.tooSlow, "\(peer.displayName) is too far behind"))
        }
        let size = min(max(maximumMessageSize, ProtocolLimits.reasonTextSize), ProtocolLimits.layerPieceSize)
        for start in stride(from: 0, to: bytes.count, by: size) {
            let piece = Array(bytes[start..<min(start + size, bytes.count)])
            parcels.send(Parcel(.layer, 0, name: layer, body: Body(piece, isRaw: true)), in: parcels.layerLane)
        }
    }

    /// The app has taken messages.
    func didConsume(cost: Int) {
        if !isDraining { messages.didConsume(cost: cost) }
    }

    /// Closes in good order after what is queued has gone, or with an error once the peer has stopped taking it.
    func drain(saying reason: CloseReason = .leaving) {
        leaving = Leaving(goodbye: reason, lastProgress: context.now)
        messages.admitWaitingSends(whateverTheRoom: true)
        channels.stopTaking(because: .disconnectedHere)
        inbox.noteDeparture(of: id)
        carrier.askToWrite()
        leaveIfDrained()
    }

    /// Leaves time for what can go at once.
    func hurry() { leaving?.limit = context.now + ProtocolLimits.hurriedGoodbye / 2 }

    /// Drops what is still queued. The peer then gets no orderly goodbye, unless that says more: a group that suspends
    /// keeps its messages, and a peer that is removed has to know.
    func leaveNow() {
        let goodbye = leaving?.goodbye ?? .leaving
        let isAllOut =
            messages.isDrained && channels.isDrained && parcels.hasWrittenAllReliable && carrier.hasWrittenAll
        let isCutShort = owesDelivery && !isAllOut && goodbye == .leaving
        carrier.close(isCutShort ? .tooSlow : goodbye, because: outcomeOfLeaving)
    }

    /// What leaving at this moment comes to, for this side's app.
    var outcomeOfLeaving: SessionError {
        // A peer that has answered the last ping and still confirms less is leaving too.
        let hasAnswered = leaving?.hasAskedForLastReceipt == true && !carrier.awaitsReceipt
        guard owesDelivery, !hasAnswered, leaving?.goodbye != .suspended else { return .disconnectedHere }
        return SessionError(.tooSlow, "this side left before \(peer.displayName) had taken all that was sent to it")
    }

    private var isInterrupted: Bool { resumption.isInterrupted }

    private func goesByDatagram(_ message: OutgoingMessage) -> Bool {
        carrier.datagrams?.carries(messageOfSize: message.bytes.count) == true
    }

    // MARK: From the connection

    func receive(_ frames: [Frame]) {
        if isInterrupted { resumption.noteSignOfLife() }
        var (count, cost) = (UInt64(0), 0)
        defer {
            carrier.noteArrival(frames: count, cost: cost, messages: uncountedMessages)
            uncountedMessages = 0
            messages.admitAnswers()
        }
        for frame in frames {
            if let size = frame.numberedPayloadSize {
                count += 1
                cost += ProtocolLimits.cost(ofMessageSize: size)
            }
            do { try apply(frame) } catch {
                carrier.connection?.rejectFrame(because: error)
                return
            }
        }
    }

    func receive(datagram: UnsafeRawBufferPointer) {
        guard let content = carrier.datagrams?.receive(datagram) else { return }
        resumption.notePeerIsThere()
        if case .message(let bytes) = content, !isDraining { inbox.deliver(datagram: bytes, from: peer, by: id) }
    }

    func notePing() {
        resumption.noteSignOfLife()
        carrier.sendReceipt()
        tellTime()
    }

    func takeParcel() -> Parcel? { arrivingParcels.takeArrived() }

    /// It goes with each ping and pong, so it costs no packet.
    private func tellTime() {
        if takesParcels { carrier.connection?.send(.clock(clock.reading(at: context.now))) }
    }

    func noteReceipt(messageCount: UInt64) {
        resumption.noteSignOfLife()
        messages.noteReceipt(messageCount)
        if hasPayload { carrier.askToWrite() } else { leaveIfDrained() }
    }

    func notePong(token: UInt64) {
        carrier.notePong(token: token)
        resumption.notePong(token: token)
        guard messages.hasStalled, !isInterrupted else { return leaveIfDrained() }
        let text = "\(peer.displayName) stopped reading messages while others waited"
        carrier.close(.tooSlow, because: SessionError(.tooSlow, text))
    }

    /// While anything moves or waits, each beat asks the peer, so that an outage shows soon after a send.
    func beat(hasPinged: Bool) {
        if isDraining { messages.writeOffUnread() }
        messages.grantOwedCredit()
        messages.admitAnswers()
        if messages.isDeadlocked(isPeerHeldUp: inbox.isFillingUp(by: id)) { breakDeadlock() }
        if hasPinged { tellTime() }
        let isWaiting = isDraining || !messages.isDrained
        guard carrier.takeActivity() || isWaiting, let connection = carrier.connection else { return }
        if !hasPinged { connection.ping() }
        carrier.datagrams?.probe()
        // On a link that has become slow, seconds can pass before the socket takes more.
        if isWaiting { context.perform(.measureProgress(connection.id)) }
    }

    private func breakDeadlock() {
        let error = SessionError(
            .deadlock,
            "\(peer.displayName) reads nothing, and nothing here reads its messages either, so each app may be waiting "
                + "for the other; keep a loop over the session's events running while you send")
        messages.failWaitingSends(error)
        messages.failWaitingReceipts(error)
    }

    func note(_ progress: LinkProgress) {
        resumption.noteSignOfLife()
        if progress.isSending { noteProgress(ofMessages: messages.canWrite) }
    }

    func end(because error: SessionError) {
        carrier.noteEnd()
        resumption.end()
        messages.failWaitingSends(error)
        messages.failWaitingReceipts(error)
        channels.breakAll(because: error)
        inbox.noteDeparture(of: id)
    }

    private func apply(_ frame: Frame) throws(SessionError) {
        switch frame {
        case .message(let size, let bytes): deliver(try messages.begin(size: size, bytes: bytes))
        case .more(let bytes): deliver(try messages.extend(with: bytes))
        case .credit(let channel, let amount):
            if channel != Frame.messageChannel {
                channels.addCredit(amount, to: channel)
            } else if messages.addCredit(amount) {
                noteProgress(ofMessages: true)
            }
            if hasPayload { carrier.askToWrite() }
        case .open(let channel, let header): try channels.receiveOpen(channel, header: header)
        case .data(let channel, let bytes): try channels.receiveData(bytes, on: channel)
        case .finish(let channel): try channels.receiveFinish(on: channel)
        case .finishSeen(let channel): channels.receiveFinishSeen(on: channel)
        case .reset(let channel, let reason, let text):
            channels.receiveReset(reason, text: text, on: channel)
            leaveIfDrained()
        case .receipt(let frames, let messageCount):
            try carrier.confirm(frameCount: frames)
            noteReceipt(messageCount: messageCount)
        case .series(let series, let first, let missed):
            let skipped = try messages.beginSeries(at: first, position: inbox.seriesPosition(of: peer, in: series))
            let count = Int(Int32(clamping: skipped)) + Int(Int32(clamping: missed))
            if count > 0, !isDraining { inbox.reportMissed(count, from: peer) }
        case .introduce(let introduction):
            if !isDraining { context.post(.introduced(introduction, over: carrier.route), to: carrier.session) }
        case .datagramKey(let port, let key): try carrier.datagrams?.receiveKey(key, port: port)
        case .parcel where !takesParcels: throw .violation("a parcel came from a peer that said it knows none")
        case .parcel(let number, let size, let head, let bytes):
            try arrivingParcels.begin(number, size: size, head: head, bytes: bytes)
        case .parcelMore(let number, let bytes): try arrivingParcels.extend(number, with: bytes)
        case .parcelDrop(let number): arrivingParcels.drop(number)
        case .clock(let reading):
            if !clock.knowsPeersTime { context.post(.timeKnown(peer), to: carrier.session) }
            clock.notePeersReading(reading, at: context.now)
        case .probeSeen: carrier.datagrams?.noteProbeSeen()
        case .close, .ping, .pong, .invite, .context, .reveal, .accept, .confirm, .resumable, .resume, .ticket:
            assertionFailure("The connection handles this frame itself")
        }
    }

    private func deliver(_ message: [UInt8]?) {
        guard let message else { return }
        // After our app has said goodbye, a message is neither shown nor counted as received.
        guard !isDraining else { return messages.didConsume(cost: ProtocolLimits.cost(ofMessageSize: message.count)) }
        uncountedMessages += 1
        if messages.takeIfNew() {
            inbox.deliver(message, from: peer, by: id)
        } else {
            messages.didConsume(cost: ProtocolLimits.cost(ofMessageSize: message.count))
        }
    }

    // MARK: To the connection

    private var hasPayload: Bool {
        carrier.hasFrames || (messages.canWrite || channels.canWrite || canWriteParcels) && carrier.hasRoomForPayload
    }

    /// A call that stays here during an outage can still be withdrawn.
    private var canWriteParcels: Bool { parcels.canWrite && !isInterrupted }

    /// Encodes about `batchSize` bytes, which is all that the next urgent frame will have to wait for.
    func write(batchSize: Int, to sink: (UnsafeRawBufferPointer) -> Int) {
        guard let connection = carrier.connection else { return }
        func fillRecord(_ output: inout [UInt8], limit: Int) {
            let goal = min(limit, output.count + batchSize)
            carrier.write(to: &output, goal: goal, limit: limit) { writePayload(to: &$0, limit: goal, log: &$1) }
        }
        connection.encode(batchSize: batchSize, while: { hasPayload }, payload: fillRecord)
        if connection.write(to: sink) > 0, outputHoldsMessages || outputHoldsOtherPayload {
            // Messages that have credit wait only for the wire, so any payload ahead of them brings them nearer.
            noteProgress(ofMessages: outputHoldsMessages || messages.canWrite)
        }
        if !connection.hasUnsentBytes {
            outputHoldsMessages = false
            outputHoldsOtherPayload = false
        }
        carrier.didWrite()
        messages.didEncode()
        channels.admitWaitingWrites()
        channels.resetAbandoned()
        if hasPayload { connection.askToWrite() } else { leaveIfDrained() }
    }

    private func writePayload(to output: inout [UInt8], limit: Int, log: inout FrameLog) {
        var isUrgent = false
        // Parcels go first and then messages, but each leaves an equal part of the record to those that follow.
        if canWriteParcels {
            let parts = 1 + (messages.canWrite ? 1 : 0) + (channels.canWrite ? 1 : 0)
            isUrgent = parcels.write(to: &output, limit: output.count + (limit - output.count) / parts, log: &log)
            outputHoldsOtherPayload = true
        }
        let start = output.count
        messages.write(to: &output, limit: channels.canWrite ? (start + limit) / 2 : limit, log: &log)
        let middle = output.count
        channels.write(to: &output, limit: limit, log: &log)
        if middle > start { (outputHoldsMessages, isUrgent) = (true, true) }
        if output.count > middle { outputHoldsOtherPayload = true }
        if isUrgent, output.count > middle || parcels.hasUnfinished, let connection = carrier.connection {
            context.perform(.noteMessageBesideBulk(on: connection.id))
        }
    }

    private func noteProgress(ofMessages: Bool) {
        if ofMessages { messages.noteProgress() }
        leaving?.lastProgress = context.now
    }

    private func leaveIfDrained() {
        guard isDraining, messages.isDrained, !messages.awaitsReceipt, channels.isDrained, parcels.isDrained else {
            return
        }
        guard let connection = carrier.connection, !carrier.hasFrames, !connection.hasQueuedFrames else { return }
        // The goodbye could not be repeated, so it waits for the peer's word that it has everything.
        let hasAsked = leaving?.hasAskedForLastReceipt == true
        if !hasAsked, !carrier.isConfirmed || messages.unconfirmedCount > 0 {
            leaving?.hasAskedForLastReceipt = true
            carrier.askForReceipt()
        } else if !hasAsked || !carrier.awaitsReceipt {
            leaveNow()
        }
    }

    // MARK: Time

    var nextDeadline: Instant? {
        guard !carrier.hasEnded else { return nil }
        return [leavingDeadline, channels.nextDeadline].reduce(resumption.nextDeadline, Instant.earliest)
    }

    private var leavingDeadline: Instant? {
        guard let leaving else { return nil }
        return .earliest(leaving.limit, leaving.lastProgress + (owesDelivery ? patience : ProtocolLimits.drainTimeout))
    }

    func advance() {
        // An outage is no fault of the peer's app. How long it may last is for the heartbeat timeout to say.
        if isInterrupted, owesDelivery { noteProgress(ofMessages: true) }
        if let leavingDeadline, leavingDeadline <= context.now { return leaveNow() }
        resumption.advance()
        if isInterrupted { channels.postponeTimeouts() }
        channels.advance()
    }
}
