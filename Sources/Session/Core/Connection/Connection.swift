/// One connection from its dial or first byte to its last: records, the invitation's frames, heartbeats and the goodbye.
///
/// It carries a peer's messages and channels but does not own them: those are `Conversation`. A command does nothing once
/// the connection has ended, since its last event says why.
package final class Connection {
    enum Event: Equatable {
        case handshakeCompleted
        case invited(InviteRequest)
        case context([UInt8])
        case revealed
        case accepted
        case connected
        case resume(Resume)
        /// A run of frames about messages, channels, datagrams or the mesh.
        case conversation([Frame])
        /// The peer has received this many messages.
        case receipt(UInt64)
        /// Comes once in each heartbeat interval.
        case beat(hasPinged: Bool)
        case pinged
        case pong(token: UInt64)
        /// The last event.
        case ended(SessionError)
    }

    let id: ConnectionID
    let role: Role
    /// It is `nil` while the connection is being dialled.
    private(set) var route: OpenRoute?
    private(set) var sessionID: SessionID?
    /// The conversation that it carries, or is an attempt to resume.
    private(set) var conversationID: ConversationID?
    /// It is `nil` until the handshake is complete.
    private(set) var negotiation: Negotiation?

    private let context: CoreContext
    private var settings: ConnectionSettings = ConnectionSettings()
    private var reader: RecordReader = RecordReader()
    private var writer: RecordWriter = RecordWriter()
    private var heartbeat: Heartbeat
    private var writeRetry: Instant?
    // Each message touches these, and no access to them spans a call.
    @exclusivity(unchecked) private var state: ConnectionState
    @exclusivity(unchecked) private var hasAskedToWrite: Bool = false
    @exclusivity(unchecked) private var messagesReceived: UInt64 = 0
    @exclusivity(unchecked) private var conversationFrames: [Frame] = []
    @exclusivity(unchecked) private var events: Queue<Event> = Queue()

    init(_ id: ConnectionID, opening: Opening, context: CoreContext) {
        self.id = id
        self.context = context
        state = .dialling(opening)
        role = opening.role
        heartbeat = Heartbeat(now: context.now)
    }

    var ending: SessionError? { if case .ended(let error, _) = state { error } else { nil } }
    var hasWrittenGoodbye: Bool { if case .ended(_, .goodbyeWritten) = state { true } else { false } }
    var hasBroken: Bool { if case .ended(_, .broken) = state { true } else { false } }
    var peersReason: CloseReason? { if case .ended(_, .closedByPeer(let reason)) = state { reason } else { nil } }
    private var hasEnded: Bool { if case .ended = state { true } else { false } }
    private var isConnected: Bool { if case .connected = state { true } else { false } }
    private var isHeld: Bool { if case .handshaking(_, _, isHeld: true) = state { true } else { false } }

    var peer: PeerID? { negotiation?.peer }
    var peerName: String { peer?.displayName ?? "the peer" }
    var roundTripTime: TimeSpan? { heartbeat.roundTripTime }
    var leastRoundTripTime: TimeSpan? { heartbeat.leastRoundTripTime }
    var lastHeard: Instant { heartbeat.lastHeard }
    /// It is `nil` while the peer owes no answer.
    var lateDeadline: Instant? { heartbeat.lateDeadline(settings) }
    var silenceDeadline: Instant { heartbeat.silenceDeadline(at: context.now, settings) }
    var hasUnsentBytes: Bool { writer.unsentCount > 0 }
    var hasQueuedFrames: Bool { writer.hasQueuedFrames }

    var credentials: PeerCredentials? {
        guard let negotiation, let code = negotiation.comparisonCode else { return nil }
        return route?.credentials(of: negotiation.peer, code: code, isEncrypted: negotiation.isEncrypted)
    }

    /// One that is held writes nothing until `release()`.
    func open(on route: OpenRoute, until deadline: Instant? = nil, isHeld: Bool = false) {
        self.route = route
        guard case .dialling(var opening) = state else { return }
        do { try opening.begin(writingTo: &writer) } catch { return end(because: error) }
        let limit = context.now + ProtocolLimits.handshakeTimeout
        state = .handshaking(opening, deadline: min(limit, deadline ?? limit), isHeld: isHeld)
        if hasUnsentBytes { askToWrite() }
    }

    func release() {
        guard case .handshaking(let opening, let deadline, _) = state else { return }
        state = .handshaking(opening, deadline: deadline, isHeld: false)
        askToWrite()
    }

    func join(_ session: SessionID, settings: ConnectionSettings) {
        sessionID = session
        self.settings = settings
        // A shorter timeout must not apply to silence from before it held.
        heartbeat.noteRecord(at: context.now)
    }

    /// From here on, silence is for the conversation's `Resumption` to judge.
    func carry(_ conversation: ConversationID) { conversationID = conversation }

    /// Sets the count that pongs and the goodbye report.
    func acknowledge(messageCount: UInt64) { messagesReceived = messageCount }

    func pollEvent() -> Event? {
        let event = events.popFirst()
        // Only now have all messages been counted that came before the end.
        if case .ended = event { writeGoodbye() }
        return event
    }

    // MARK: The invitation

    func invite(_ request: InviteRequest, terms: Terms, resumption: ResumptionTerms) {
        send(negotiation?.state(resumption))
        send(negotiation?.invite(request, terms: terms, now: context.now))
    }

    func present(ticketSecret: [UInt8]) { send(negotiation?.present(ticketSecret: ticketSecret)) }

    func sendContext(_ bytes: [UInt8]) { send(negotiation?.sendContext(bytes)) }

    /// Lets the inviter work out the comparison code. Call it when the app is shown the code.
    func revealCode() { send(negotiation?.reveal()) }

    func holdInvitation(until time: Instant) { negotiation?.hold(until: time) }

    func accept(terms: Terms, resumption: ResumptionTerms) {
        send(negotiation?.state(resumption))
        revealCode()
        send(negotiation?.accept(terms: terms, now: context.now))
    }

    /// Gives whether that has connected the two.
    @discardableResult
    func confirm(addresses: [InternetAddress] = []) -> Bool {
        guard !hasEnded, let frame = negotiation?.confirm(addresses: addresses) else { return false }
        send(frame)
        becomeConnected()
        return true
    }

    func sendResume(_ resume: Resume, awaitsAnswer: Bool) {
        send(negotiation?.resume(resume, awaitsAnswer: awaitsAnswer))
        if !awaitsAnswer, !hasEnded { state = .connected }
    }

    func refuseResumption(_ reason: CloseReason) {
        rejectFrame(reason, because: SessionError(.declined, "this side refused to resume a conversation"))
    }

    private func becomeConnected() {
        guard !hasEnded else { return }
        state = .connected
        emit(.connected)
        ping()
    }

    // MARK: Receiving

    func receive(_ bytes: UnsafeMutableRawBufferPointer) {
        guard !hasEnded else { return }
        var input = bytes
        heartbeat.noteBytes(bytes.count, at: context.now)
        do throws(SessionError) {
            guard try receivePreamble(from: &input) else { return }
            while !hasEnded, let record = try reader.nextRecord(from: &input, limit: recordLimit) {
                try record.withBody(receiveRecord)
            }
        } catch {
            close(error.code == .incompatible ? .incompatible : .violation, because: error)
        }
        emitConversationFrames()
        if hasUnsentBytes || hasQueuedFrames { askToWrite() }
    }

    private var recordLimit: Int {
        if case .handshaking = state { ProtocolLimits.handshakeRecordSize } else { ProtocolLimits.recordSize }
    }

    /// Gives whether records may follow.
    private func receivePreamble(from input: inout UnsafeMutableRawBufferPointer) throws(SessionError) -> Bool {
        guard case .handshaking(var opening, let deadline, let isHeld) = state else { return negotiation != nil }
        defer { state = .handshaking(opening, deadline: deadline, isHeld: isHeld) }
        return try opening.receivePreamble(from: &input, writingTo: &writer)
    }

    private func receiveRecord(_ body: UnsafeMutableRawBufferPointer) throws(SessionError) {
        if case .handshaking(var opening, let deadline, let isHeld) = state {
            if let outcome = try opening.receive(Array(body), writingTo: &writer) {
                completeHandshake(outcome, deadline: deadline)
            } else {
                state = .handshaking(opening, deadline: deadline, isHeld: isHeld)
            }
            return
        }
        guard var content = try reader.open(body) else { return end(because: Handshake.keysDiffer) }
        heartbeat.noteRecord(at: context.now)
        while content.remaining > 0, !hasEnded {
            if let frame = try Frame.read(from: &content) { try receive(frame) }
        }
    }

    private func completeHandshake(_ outcome: Opening.Outcome, deadline: Instant) {
        state = .negotiating
        negotiation = Negotiation(outcome, role: role, deadline: deadline)
        heartbeat = Heartbeat(now: context.now)
        reader.noteHandshake(outcome)
        if outcome.isEncrypted { writer.protect(with: outcome.handshake.sending) }
        if let objection = outcome.objection {
            close(.untrusted, because: objection)
        } else {
            emit(.handshakeCompleted)
        }
    }

    private func receive(_ frame: consuming Frame) throws(SessionError) {
        switch frame {
        case .close(let reason, let messagesReceived, let text):
            if isConnected { emit(.receipt(messagesReceived)) }
            let reason: CloseReason = isConnected ? reason.inConversation : reason
            end(.closedByPeer(reason), because: reason.error(from: peerName, text: text))
        case .ping(let token):
            writer.queuePong(token: token)
            if isConnected { emit(.pinged) }
        case .pong(let token, let messagesReceived):
            if isConnected { emit(.receipt(messagesReceived)) }
            if heartbeat.notePong(token: token, at: context.now) { emit(.pong(token: token)) }
        case .resumable, .ticket, .invite, .context, .reveal, .accept, .confirm, .resume:
            guard let event = try negotiation?.receive(frame, now: context.now) else { return }
            if negotiation?.isComplete == true { state = .connected }
            if event == .connected { becomeConnected() } else { emit(event) }
        case _ where !isConnected:
            throw .violation("a frame came out of order")
        default:
            conversationFrames.append(frame)
        }
    }

    /// Finding their conversation once for a whole run is much of what makes small messages cheap.
    private func emitConversationFrames() {
        guard !conversationFrames.isEmpty else { return }
        var frames: [Frame] = []
        swap(&frames, &conversationFrames)
        emit(.conversation(frames))
    }

    private func emit(_ event: consuming Event) {
        emitConversationFrames()
        if events.isEmpty { context.noteEvents(of: self) }
        events.append(event)
    }

    // MARK: Sending

    /// Queues a frame that goes ahead of all payload.
    func send(_ frame: Frame?) {
        guard let frame, !hasEnded else { return }
        guard !writer.isQueueFull else {
            return close(.violation, because: .violation("\(peerName) keeps asking without reading the answers"))
        }
        writer.queue(frame)
        askToWrite()
    }

    /// Gives the token. A pong with this or a higher one shows that the peer was there after the call.
    @discardableResult
    func ping() -> UInt64 {
        let token = heartbeat.nextToken(at: context.now)
        send(.ping(token: token))
        return token
    }

    func askToWrite(_ pace: WritePace = .atOnce) {
        guard !hasAskedToWrite, !isHeld else { return }
        hasAskedToWrite = true
        context.perform(.write(id, pace))
    }

    /// Asks for a write at once, even if an earlier one is being held back.
    func flush() {
        hasAskedToWrite = false
        writeRetry = nil
        askToWrite()
    }

    /// Encodes the next batch, once the last has gone. Encoding late lets urgent frames overtake queued payload.
    func encode(
        batchSize: Int, while hasPayload: () -> Bool = { false },
        payload: (inout [UInt8], _ limit: Int) -> Void = { _, _ in }
    ) {
        guard !hasUnsentBytes else { return }
        while !hasEnded, writer.unsentCount < batchSize, hasQueuedFrames || hasPayload() {
            do { try writer.writeRecord(messagesReceived: messagesReceived, payload: payload) } catch {
                end(because: error)
            }
        }
    }

    /// Hands what is encoded to `sink`, and gives how many bytes it took.
    @discardableResult
    func write(to sink: (UnsafeRawBufferPointer) -> Int) -> Int {
        let count = writer.drain(into: sink)
        hasAskedToWrite = hasUnsentBytes
        // A socket takes bytes again long before it reports room, and on a slow link that is the sign of progress.
        writeRetry = hasUnsentBytes ? context.now + ProtocolLimits.writeRetry : nil
        if let writeRetry { context.wake(by: writeRetry) }
        if hasQueuedFrames, !hasEnded { askToWrite() }
        return count
    }

    // MARK: Time

    var nextDeadline: Instant? {
        switch state {
        case .dialling, .ended: writeRetry
        case .handshaking(_, let deadline, _): deadline
        case .negotiating, .connected:
            [writeRetry, negotiation?.deadline, conversationID == nil ? silenceDeadline : nil, lookDeadline]
                .reduce(heartbeat.nextBeat(settings), Instant.earliest)
        }
    }

    func advance() {
        let now = context.now
        if let writeRetry, writeRetry <= now { flush() }
        if case .handshaking(_, let deadline, let isHeld) = state, deadline <= now {
            end(because: isHeld ? .noPlace : .handshakeTimedOut)
        }
        guard !hasEnded, let negotiation else { return }
        if let deadline = negotiation.deadline, deadline <= now {
            close(.timedOut, because: .invitationTimedOut)
        } else if conversationID == nil, silenceDeadline <= now {
            close(.silence, because: .silence(of: peerName, for: settings))
        } else if heartbeat.nextBeat(settings) <= now {
            beat()
        }
        guard let lookDeadline, lookDeadline <= now else { return }
        heartbeat.noteLook(at: now)
        context.perform(.measureProgress(id))
    }

    func note(_ progress: LinkProgress) { heartbeat.note(progress) }

    private func beat() {
        heartbeat.noteBeat(at: context.now)
        let isDue = !isConnected || heartbeat.wantsPing(at: context.now, isSecond: role == .receiver, settings)
        if isDue { ping() }
        emit(.beat(hasPinged: isDue))
    }

    private var lookDeadline: Instant? { isConnected ? heartbeat.lookDeadline(settings) : nil }

    // MARK: Ending

    /// Tells the peer why, if there is a channel to tell it on.
    func close(_ reason: CloseReason, because error: SessionError) {
        end(negotiation == nil ? .dropped : .goodbyeOwed(reason), because: error)
    }

    /// Closes because of a frame in the event that was polled last. Whatever came after it is void.
    func rejectFrame(_ reason: CloseReason = .violation, because error: SessionError) {
        close(reason, because: error)
        if case .ended(_, let ending) = state { state = .ended(error, ending) }
        events = Queue()
        emit(.ended(error))
    }

    /// Closes without a goodbye, because another connection takes over or is no longer wanted.
    func drop() { end(because: SessionError(.connectionLost, "this side has no more use for the connection")) }

    func transportEnded(cause: String?) {
        let when = negotiation == nil ? " during the handshake" : ""
        let text = "the connection to \(peerName) broke\(when) (\(cause ?? "closed without a goodbye"))"
        end(.broken, because: SessionError(.connectionLost, text))
    }

    func end(_ ending: ConnectionState.Ending = .dropped, because error: SessionError) {
        guard !hasEnded else { return }
        if isHeld { writer = RecordWriter() }
        state = .ended(error, ending)
        reader.dropUnfinishedRecord()
        emit(.ended(error))
    }

    private func writeGoodbye() {
        defer { writer.dropQueuedFrames() }
        guard case .ended(let error, .goodbyeOwed(let reason)) = state else { return }
        let frame = Frame.close(
            reason, messagesReceived: messagesReceived, text: reason == .violation ? error.message : "")
        state = .ended(error, (try? writer.writeGoodbye(frame)) == nil ? .dropped : .goodbyeWritten)
        askToWrite()
    }
}
