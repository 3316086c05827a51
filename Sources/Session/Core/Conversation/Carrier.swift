/// Whichever connection carries one peer's numbered frames just now, and the counts that let another take over.
final class Carrier {
    let conversation: ConversationID
    let session: SessionID
    /// It is `nil` between a break and a resumption.
    @exclusivity(unchecked) private(set) var connection: Connection?
    /// That of the latest connection.
    private(set) var route: OpenRoute
    private(set) var datagrams: Datagrams?
    /// Since when a newer connection has been waiting to learn whether this conversation is alive.
    private(set) var challengedAt: Instant?
    private(set) var hasEnded: Bool = false

    private let context: CoreContext
    private let peerName: String
    private let probeInterval: TimeSpan
    private var challengeToken: UInt64?
    private var framesAtLastBeat: UInt64 = 0
    private var wantsReceipt: Bool = false
    /// The ping that asks for it.
    private var receiptToken: UInt64?
    // Each message touches these, and no access to them spans a call that could come back here.
    @exclusivity(unchecked) private var log: FrameLog = FrameLog()
    @exclusivity(unchecked) private var queued: Queue<Frame> = Queue()
    @exclusivity(unchecked) private(set) var framesReceived: UInt64 = 0
    @exclusivity(unchecked) private var messagesReceived: UInt64 = 0
    /// The cost of what has arrived since the last receipt.
    @exclusivity(unchecked) private var unreportedCost: Int = 0
    @exclusivity(unchecked) private var owesReceipt: Bool = false

    init(
        for conversation: ConversationID, in session: SessionID, over connection: Connection, on route: OpenRoute,
        probeInterval: TimeSpan, context: CoreContext
    ) {
        self.conversation = conversation
        self.session = session
        self.route = route
        self.probeInterval = probeInterval
        self.context = context
        peerName = connection.peerName
        use(connection)
    }

    // MARK: Connections

    /// Goes on over a new connection, after the frames that the peer says it has.
    func attach(_ connection: Connection, peerHas count: UInt64) throws(SessionError) {
        try log.rewind(to: count)
        detach()
        use(connection)
        unreportedCost = 0
        // Whoever waited for an answer on the old connection would wait for a heartbeat otherwise.
        wantsReceipt = true
        if challengedAt != nil { challengeToken = connection.ping() }
        connection.askToWrite()
    }

    /// Stops using the connection, and closes it without a goodbye.
    func detach() {
        connection.take()?.drop()
        datagrams = nil
        challengeToken = nil
    }

    /// Ends the conversation, with a goodbye if there is a connection to say it on.
    func close(_ reason: CloseReason, because error: SessionError) {
        guard !hasEnded else { return }
        hasEnded = true
        guard let connection else { return context.post(.conversationOver(conversation, error), to: session) }
        connection.close(reason, because: error)
    }

    func closeForUnreadAnswers() {
        close(.violation, because: .violation("\(peerName) keeps asking without reading the answers"))
    }

    func noteEnd() { hasEnded = true }

    func check(framesReceivedByPeer count: UInt64, mayBeOld: Bool) throws(SessionError) {
        try log.check(count, mayBeOld: mayBeOld)
    }

    private func use(_ connection: Connection) {
        self.connection = connection
        route = connection.route ?? route
        connection.carry(conversation)
        connection.acknowledge(messageCount: messagesReceived)
        datagrams = Datagrams(beside: connection, probeInterval: probeInterval, context: context)
    }

    // MARK: Signs of life

    /// Whether anything has moved since the last call, in either direction, or is still unconfirmed.
    func takeActivity() -> Bool {
        let frames = log.sentCount &+ framesReceived
        defer { framesAtLastBeat = frames }
        return datagrams?.takeActivity() == true || frames != framesAtLastBeat || !isConfirmed
    }

    func challenge() {
        challengedAt = challengedAt ?? context.now
        challengeToken = connection?.ping()
    }

    func withdrawChallenge() { (challengedAt, challengeToken) = (nil, nil) }

    func answersChallenge(_ token: UInt64) -> Bool { challengeToken.map { token >= $0 } ?? false }

    // MARK: Receiving

    func noteArrival(frames: UInt64, cost: Int, messages: UInt64) {
        messagesReceived += messages
        connection?.acknowledge(messageCount: messagesReceived)
        framesReceived += frames
        unreportedCost += cost
        if unreportedCost >= ProtocolLimits.receiptBatch { sendReceipt() }
    }

    func sendReceipt() {
        guard unreportedCost > 0, !owesReceipt else { return }
        owesReceipt = true
        askToWrite()
    }

    func confirm(frameCount: UInt64) throws(SessionError) { try log.confirm(frameCount) }

    // MARK: Sending

    var hasFrames: Bool { owesReceipt || log.isReplaying || !queued.isEmpty }
    var hasWrittenAll: Bool { connection != nil && !log.isReplaying }
    var awaitsReceipt: Bool { wantsReceipt || receiptToken != nil }
    var isConfirmed: Bool { log.isEmpty }
    func hasConfirmed(frameCount: UInt64) -> Bool { log.confirmedCount >= frameCount }
    var hasRoomForPayload: Bool { log.cost < ProtocolLimits.unconfirmedBytes }

    /// Queues a numbered frame that goes ahead of all payload.
    func send(_ frame: Frame) {
        guard queued.count < ProtocolLimits.controlQueueLength, log.cost < 2 * ProtocolLimits.unconfirmedBytes else {
            return closeForUnreadAnswers()
        }
        queued.append(frame)
        askToWrite()
    }

    func askToWrite(_ pace: WritePace = .atOnce) { connection?.askToWrite(pace) }

    /// Has the peer say what it has received, once all that was written so far is on its way.
    func askForReceipt() {
        wantsReceipt = true
        didWrite()
    }

    /// Appends what is owed, and then lets `payload` fill the record to `goal` bytes. No record passes `limit`.
    func write(to output: inout [UInt8], goal: Int, limit: Int, payload: (inout [UInt8], inout FrameLog) -> Void) {
        // One that goes along with credit saves a write.
        if owesReceipt || !queued.isEmpty && unreportedCost >= ProtocolLimits.creditBatch / 2,
            output.count + Frame.controlSizeBound <= limit
        {
            Frame.receipt(frames: framesReceived, messages: messagesReceived).write(to: &output)
            (owesReceipt, unreportedCost) = (false, 0)
        }
        log.replay(to: &output, goal: goal, limit: limit)
        guard !log.isReplaying else { return }
        while output.count + Frame.controlSizeBound <= limit, let frame = queued.popFirst() {
            log.write(frame, to: &output)
        }
        // Payload must not overtake the `open` that makes it legal.
        guard queued.isEmpty, hasRoomForPayload else { return }
        payload(&output, &log)
        if !hasRoomForPayload { wantsReceipt = true }
    }

    func didWrite() {
        guard wantsReceipt, !log.isReplaying, let connection else { return }
        wantsReceipt = false
        receiptToken = connection.ping()
    }

    func notePong(token: UInt64) {
        if let asked = receiptToken, token >= asked { receiptToken = nil }
    }
}
