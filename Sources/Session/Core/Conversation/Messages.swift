/// The messages to and from one peer: their queue, their credit, and the calls that wait for room or for a receipt.
final class Messages {
    private struct WaitingSend {
        let message: QueuedMessage
        let call: CallID
        /// Whether the call also sends to other peers, whose next messages wait with it.
        let isShared: Bool
        let isFromEventLoop: Bool
    }

    private let context: CoreContext
    private let carrier: Carrier
    private let inbox: Inbox
    private let settings: ConnectionSettings
    // Each message touches these, and no access to them spans a call that could come back here.
    @exclusivity(unchecked) private var sender: MessageSender
    @exclusivity(unchecked) private var receiver: MessageReceiver = MessageReceiver()
    @exclusivity(unchecked) private var waitingSends: Queue<WaitingSend> = Queue()
    /// Where the peer's series stands, and the number in it of the next message to arrive.
    @exclusivity(unchecked) private var incoming: (position: SeriesMemory.Position, number: UInt64)?
    @exclusivity(unchecked) private var hasReceivedMessage: Bool = false
    private var missedCount: Int = 0
    private var outgoing: Leftovers.Numbering?
    private var waitingReceipts: [(count: UInt64, call: CallID)] = []
    /// Once this many messages are written, a ping asks for the peer's count.
    private var receiptTarget: UInt64?
    private var sharedSendCount: Int = 0
    /// Set while other peers wait for this one to take messages.
    private var stallDeadline: Instant?
    /// Set while calls wait for the peer to read, and nothing moves in either direction.
    private var standoff: (since: Instant, takenCount: UInt64)?

    init(over carrier: Carrier, settings: ConnectionSettings, inbox: Inbox, context: CoreContext) {
        self.inbox = inbox
        self.carrier = carrier
        self.settings = settings
        self.context = context
        sender = MessageSender(keepsSent: settings.keepsMessages)
    }

    var hasRoom: Bool { sender.hasRoom && waitingSends.isEmpty }
    var isBelowQueueLimit: Bool { sender.queuedCost < settings.maximumQueuedBytes }
    var canWrite: Bool { sender.canWrite }
    var isDrained: Bool { sender.isDrained }
    var awaitsReceipt: Bool { !waitingReceipts.isEmpty }
    var unconfirmedCount: Int { sender.unconfirmedReliableCount }

    // MARK: Across conversations

    /// Starts with what an earlier conversation left, or a new series.
    func takeOver(_ leftovers: Leftovers, peerInstance: [UInt8]) {
        let series = UInt64(bigEndianBytes: context.randomBytes(8))
        let numbering = leftovers.numbering ?? Leftovers.Numbering(series: series, first: 0, peerInstance: peerInstance)
        (outgoing, missedCount) = (numbering, leftovers.missedCount)
        carrier.send(.series(numbering.series, first: numbering.first, missed: UInt64(leftovers.missedCount)))
        for message in leftovers.messages { enqueue(message) }
    }

    var leftovers: Leftovers {
        Leftovers(
            messages: sender.unconfirmed,
            numbering: outgoing.map {
                Leftovers.Numbering(
                    series: $0.series, first: $0.first + sender.confirmedCount, peerInstance: $0.peerInstance)
            },
            // The count went in the conversation's first frame.
            missedCount: carrier.hasConfirmed(frameCount: 1) ? 0 : missedCount)
    }

    /// Gives how many messages the series has skipped: those that were sent, never arrived, and will not come again.
    func beginSeries(at first: UInt64, position: @autoclosure () -> SeriesMemory.Position) throws(SessionError)
        -> UInt64
    {
        guard incoming == nil, !hasReceivedMessage else { throw .violation("a series came out of order") }
        let position = position()
        incoming = (position, first)
        defer { position.next = max(position.next, first) }
        return first - min(first, position.next)
    }

    /// Counts a message that has arrived, and gives `false` if an earlier conversation has brought it already.
    func takeIfNew() -> Bool {
        hasReceivedMessage = true
        guard let (position, number) = incoming else { return true }
        incoming = (position, number &+ 1)
        guard number >= position.next else { return false }
        position.next = number &+ 1
        return true
    }

    // MARK: Sending

    func enqueue(_ message: consuming QueuedMessage) {
        sender.enqueue(message)
        carrier.askToWrite(.batched)
    }

    func enqueueWhenThereIsRoom(_ message: QueuedMessage, for call: CallID, isShared: Bool, isFromEventLoop: Bool) {
        waitingSends.append(
            WaitingSend(message: message, call: call, isShared: isShared, isFromEventLoop: isFromEventLoop))
        if isShared { sharedSendCount += 1 }
        admitWaitingSends()
        admitAnswers()
    }

    /// Gives `false` if the peer has confirmed everything already.
    func awaitReceipt(for call: CallID) -> Bool {
        guard sender.confirmedCount < sender.queuedCount else { return false }
        waitingReceipts.append((sender.queuedCount, call))
        receiptTarget = sender.queuedCount
        askForReceiptIfDue()
        return true
    }

    func isWaiting(for call: CallID) -> Bool { waitingSends.contains { $0.call == call } }

    func withdraw(_ call: CallID) {
        waitingSends.removeAll { send in
            if send.call == call, send.isShared { sharedSendCount -= 1 }
            return send.call == call
        }
        waitingReceipts.removeAll { $0.call == call }
        admitWaitingSends()
    }

    func write(to output: inout [UInt8], limit: Int, log: inout FrameLog) {
        sender.write(to: &output, limit: limit, log: &log)
    }

    func didEncode() {
        admitWaitingSends()
        askForReceiptIfDue()
    }

    /// The peer is taking messages, however slowly.
    func noteProgress() {
        standoff = nil
        if stallDeadline != nil { stallDeadline = context.now + settings.stallTimeout }
    }

    /// Gives whether it shows the peer reading towards a message that waits. A byte at a time could go on for ever.
    func addCredit(_ amount: UInt32) -> Bool {
        defer { sender.addCredit(amount) }
        return !sender.isDrained && !sender.canWrite && amount >= ProtocolLimits.messageOverhead
    }

    func noteReceipt(_ count: UInt64) {
        sender.confirm(count)
        let confirmedCount = sender.confirmedCount
        for receipt in waitingReceipts where receipt.count <= confirmedCount { endWait(of: receipt.call, failure: nil) }
        waitingReceipts.removeAll { $0.count <= confirmedCount }
    }

    /// In a group, a reliable message joins the queue instead: it will be kept or reported with the rest.
    func failWaitingSends(_ error: SessionError) {
        while let send = waitingSends.popFirst() {
            let isKept = settings.keepsMessages && send.message.isReliable && error.code != .deadlock
            if isKept { sender.enqueue(send.message) }
            endWait(of: send.call, failure: isKept ? nil : error)
        }
        sharedSendCount = 0
        stallDeadline = nil
    }

    func failWaitingReceipts(_ error: SessionError) {
        for receipt in waitingReceipts { endWait(of: receipt.call, failure: error) }
        waitingReceipts = []
    }

    /// A message that does not wait must not overtake them, so it takes them along `whateverTheRoom`.
    func admitWaitingSends(whateverTheRoom: Bool = false) {
        while sender.hasRoom || whateverTheRoom, let send = waitingSends.popFirst() { admit(send) }
        watchForStall()
    }

    /// A loop over events that waits here reads nothing, and the peer may be waiting in the same way. So once unread
    /// messages pile up, that loop's sends overtake those of producers, and use the room that `enqueue` has.
    func admitAnswers() {
        guard !waitingSends.isEmpty, inbox.isFillingUp, isBelowQueueLimit else { return }
        for answer in waitingSends.extractAll(where: \.isFromEventLoop) { admit(answer) }
        watchForStall()
    }

    /// Call it when the peer has just been heard from, since an outage is no stall.
    var hasStalled: Bool { stallDeadline.map { $0 <= context.now } ?? false }

    /// Call it on each beat. Gives whether, for a whole timeout, this app has waited for the peer to read and has left
    /// the peer's messages unread itself. If the unread ones are another peer's, only a ring of apps can be waiting
    /// for each other, so a slow reader is given longer.
    func isDeadlocked(isPeerHeldUp: Bool) -> Bool {
        guard !waitingSends.isEmpty || awaitsReceipt, !isDrained, !canWrite, inbox.isFillingUp else {
            standoff = nil
            return false
        }
        guard let standoff, standoff.takenCount == inbox.takenCount else {
            standoff = (context.now, inbox.takenCount)
            return false
        }
        return context.now - standoff.since >= settings.heartbeatTimeout * (isPeerHeldUp ? 1 : 10)
    }

    private func admit(_ send: WaitingSend) {
        enqueue(send.message)
        if send.isShared { sharedSendCount -= 1 }
        endWait(of: send.call, failure: nil)
    }

    private func watchForStall() {
        stallDeadline = sharedSendCount > 0 ? stallDeadline ?? context.now + settings.stallTimeout : nil
    }

    private func askForReceiptIfDue() {
        guard let target = receiptTarget, target <= sender.writtenCount else { return }
        receiptTarget = nil
        carrier.askForReceipt()
    }

    private func endWait(of call: CallID, failure: SessionError?) {
        context.post(.waitEnded(call, failure: failure), to: carrier.session)
    }

    // MARK: Receiving

    /// Gives the message if this frame holds all of it.
    func begin(size: UInt32, bytes: ArraySlice<UInt8>) throws(SessionError) -> [UInt8]? {
        try receiver.begin(size: size, bytes: bytes, limit: settings.maximumMessageSize)
    }

    /// Gives the message once it is whole.
    func extend(with bytes: ArraySlice<UInt8>) throws(SessionError) -> [UInt8]? { try receiver.extend(with: bytes) }

    func didConsume(cost: Int) { grant(receiver.didConsume(cost: cost)) }

    /// A slow app would otherwise look like one that has stopped reading.
    func grantOwedCredit() { grant(receiver.takeOwedCredit()) }

    /// An app that is leaving may read no more, and the peer must not wait for that to finish leaving too.
    func writeOffUnread() { receiver.writeOffUnread() }

    private func grant(_ amount: UInt32?) {
        if let amount { carrier.send(.credit(channel: Frame.messageChannel, amount: amount)) }
    }
}
