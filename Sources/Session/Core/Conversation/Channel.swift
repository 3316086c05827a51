/// Both directions of one stream or file.
struct Channel {
    private var waiting: Queue<[UInt8]> = Queue()
    private var current: ArraySlice<UInt8> = []
    private var queuedCost: Int = 0
    private var sendCredit: Int = ProtocolLimits.initialChannelWindow
    private var wantsFinish: Bool = false
    private var hasSentFinish: Bool = false
    private var isDelivered: Bool = false
    /// Whether the channel is in its table's rotation.
    var isScheduled: Bool = false

    private(set) var window: ReceiveWindow = ReceiveWindow()
    private var hasReceivedFinish: Bool = false
    /// Whether the peer's `finish` is answered only when the app has read up to it.
    private var withholdsReceipt: Bool

    /// What has arrived and the app has not read.
    private(set) var unreadCount: Int = 0
    private(set) var hasWritten: Bool = false
    /// Whether the app has let go of it, so that nobody will read any more.
    var isReleased: Bool = false

    /// Files have rules of their own for an app that lets go.
    let isStream: Bool

    init(isStream: Bool, withholdsReceipt: Bool) {
        self.isStream = isStream
        self.withholdsReceipt = withholdsReceipt
    }

    var hasRoom: Bool { queuedCost < ProtocolLimits.sendQueueSize }
    var isDrained: Bool { queuedCost == 0 && wantsFinish == hasSentFinish }
    /// Whether all is out that an app wrote before it let go without finishing.
    var isCutShort: Bool { isReleased && !wantsFinish && queuedCost == 0 }
    var isOver: Bool { isDelivered && hasReceivedFinish && !withholdsReceipt }
    var canWrite: Bool { queuedCost > 0 ? sendCredit > 0 : wantsFinish && !hasSentFinish }

    mutating func enqueue(_ bytes: [UInt8]) {
        guard !bytes.isEmpty, !wantsFinish else { return }
        hasWritten = true
        waiting.append(bytes)
        queuedCost += bytes.count + ProtocolLimits.messageOverhead
    }

    mutating func finish() { wantsFinish = true }

    mutating func addCredit(_ amount: UInt32) {
        sendCredit = ProtocolLimits.credit(sendCredit, adding: amount)
    }

    /// Appends frames until `output` is `limit` bytes long or nothing more may go.
    mutating func write(id: UInt32, to output: inout [UInt8], limit: Int, log: inout FrameLog) {
        while canWrite, limit - output.count > Frame.payloadOverhead {
            if current.isEmpty, let next = waiting.popFirst() { current = next[...] }
            guard !current.isEmpty else {
                hasSentFinish = true
                return log.write(.finish(channel: id), to: &output)
            }
            let size: Int = min(current.count, sendCredit, limit - output.count - Frame.payloadOverhead)
            log.write(.data, number: id, current.prefix(size), to: &output)
            current = size < current.count ? current.dropFirst(size) : []
            sendCredit -= size
            queuedCost -= size + (current.isEmpty ? ProtocolLimits.messageOverhead : 0)
        }
    }

    mutating func receive(byteCount: Int) throws(SessionError) {
        guard !hasReceivedFinish else { throw .violation("a channel carried data after its end") }
        guard byteCount <= window.credit else { throw .violation("a channel carried data beyond its credit") }
        window.spend(byteCount)
        unreadCount += byteCount
    }

    /// Gives whether to answer now.
    mutating func receiveFinish() throws(SessionError) -> Bool {
        guard !hasReceivedFinish else { throw .violation("a channel finished twice") }
        hasReceivedFinish = true
        return !withholdsReceipt
    }

    /// The app has read to the end. Gives whether that is what the answer was waiting for.
    mutating func releaseReceipt() -> Bool {
        guard withholdsReceipt, hasReceivedFinish else { return false }
        withholdsReceipt = false
        return true
    }

    /// Gives `false` for a receipt that is early or repeated.
    mutating func receiveFinishSeen() -> Bool {
        guard hasSentFinish, !isDelivered else { return false }
        isDelivered = true
        return true
    }

    /// Gives the credit to send, if it is time.
    mutating func didConsume(_ byteCount: Int, at now: Instant, roundTrip: TimeSpan, spare: Int) -> UInt32? {
        unreadCount -= byteCount
        return hasReceivedFinish ? nil : window.didConsume(byteCount, at: now, roundTrip: roundTrip, spare: spare)
    }
}
