/// A message that goes by TCP.
struct QueuedMessage {
    let bytes: [UInt8]
    let isReliable: Bool
    /// Whether the peer may have it already.
    var wasSent: Bool = false

    var cost: Int { ProtocolLimits.cost(ofMessageSize: bytes.count) }
}

/// The queue of messages for one peer, the credit that lets them go, and what the peer has confirmed of them.
struct MessageSender {
    private static let mostUnreliableRuns: Int = 4096

    /// Whether messages stay until they are confirmed, so that a later conversation can send them again.
    private let keepsSent: Bool
    private var waiting: Queue<QueuedMessage> = Queue()
    private var sent: Queue<QueuedMessage> = Queue()
    private var sentCost: Int = 0
    /// The numbers of the unconfirmed messages that nobody will miss.
    private var unreliableRuns: [Range<UInt64>] = []
    /// What is left of a message that did not fit one frame.
    private var remainder: ArraySlice<UInt8> = []
    private var credit: Int = ProtocolLimits.messageWindow
    private(set) var queuedCost: Int = 0
    private(set) var queuedCount: UInt64 = 0
    private(set) var writtenCount: UInt64 = 0
    private(set) var confirmedCount: UInt64 = 0

    init(keepsSent: Bool) { self.keepsSent = keepsSent }

    var hasRoom: Bool { queuedCost < ProtocolLimits.sendQueueSize }
    var isDrained: Bool { writtenCount == queuedCount }

    var canWrite: Bool {
        !remainder.isEmpty || credit > 0 && !waiting.isEmpty && sentCost < ProtocolLimits.unconfirmedBytes
    }

    var unconfirmedReliableCount: Int {
        Int(clamping: unreliableRuns.reduce(queuedCount - confirmedCount) { $0 - UInt64($1.count) })
    }

    /// The messages that are still here, oldest first.
    var unconfirmed: [QueuedMessage] { sent.elements + waiting.elements }

    mutating func enqueue(_ message: consuming QueuedMessage) {
        if !message.isReliable { noteUnreliable() }
        queuedCost += message.cost
        queuedCount += 1
        waiting.append(message)
    }

    mutating func addCredit(_ amount: UInt32) {
        credit = ProtocolLimits.credit(credit, adding: amount)
    }

    mutating func confirm(_ count: UInt64) {
        let count = min(count, writtenCount)
        guard count > confirmedCount else { return }
        if keepsSent { for _ in confirmedCount..<count { sentCost -= sent.popFirst()?.cost ?? 0 } }
        confirmedCount = count
        unreliableRuns.removeAll { $0.upperBound <= count }
        if let first = unreliableRuns.first { unreliableRuns[0] = max(first.lowerBound, count)..<first.upperBound }
    }

    /// Appends frames until `output` is `limit` bytes long or nothing more may go.
    mutating func write(to output: inout [UInt8], limit: Int, log: inout FrameLog) {
        while canWrite, limit - output.count > Frame.payloadOverhead {
            let room = limit - output.count - Frame.payloadOverhead
            if !remainder.isEmpty {
                let part = remainder.prefix(room)
                log.write(.more(part), to: &output)
                queuedCost -= part.count
                remainder = remainder.count > room ? remainder.dropFirst(room) : []
            } else if let message = waiting.popFirst() {
                let size = min(message.bytes.count, room)
                log.write(.message, number: UInt32(message.bytes.count), message.bytes[..<size], to: &output)
                credit -= message.cost
                queuedCost -= size + ProtocolLimits.messageOverhead
                if size < message.bytes.count { remainder = message.bytes[size...] }
                if keepsSent {
                    sent.append(QueuedMessage(bytes: message.bytes, isReliable: message.isReliable, wasSent: true))
                    sentCost += message.cost
                }
            }
            if remainder.isEmpty { writtenCount += 1 }
        }
    }

    private mutating func noteUnreliable() {
        if let last = unreliableRuns.last, last.upperBound == queuedCount {
            unreliableRuns[unreliableRuns.count - 1] = last.lowerBound..<queuedCount + 1
        } else if unreliableRuns.count < Self.mostUnreliableRuns {
            unreliableRuns.append(queuedCount..<queuedCount + 1)
        }
    }
}
