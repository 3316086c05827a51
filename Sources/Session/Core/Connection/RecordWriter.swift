/// The bytes on their way to one socket, and the frames that wait to go ahead of all payload.
struct RecordWriter {
    private var output: [UInt8] = []
    private var sentCount: Int = 0
    private var cipher: RecordCipher = .plaintext
    private var queued: Queue<Frame> = Queue()
    /// Only the newest ping gets an answer.
    private var pingToAnswer: UInt64?

    var unsentCount: Int { output.count - sentCount }
    var hasQueuedFrames: Bool { !queued.isEmpty || pingToAnswer != nil }
    var isQueueFull: Bool { queued.count >= ProtocolLimits.controlQueueLength }

    mutating func protect(with key: AESGCM) { cipher = RecordCipher(cipher: key) }
    mutating func queue(_ frame: Frame) { queued.append(frame) }
    mutating func queuePong(token: UInt64) { pingToAnswer = token }
    mutating func write(_ preamble: Preamble) { output += preamble.bytes }

    mutating func writeBareRecord(_ body: [UInt8]) {
        let start = output.beginLength()
        output += body
        output.endLength(from: start)
    }

    /// Writes one record: the queued frames, and then what `payload` appends up to the length that it is given.
    mutating func writeRecord(messagesReceived: UInt64, payload: (inout [UInt8], _ limit: Int) -> Void)
        throws(SessionError)
    {
        let start = output.beginLength()
        let limit = start + RecordCipher.capacity
        if let token = pingToAnswer.take() {
            Frame.pong(token: token, messagesReceived: messagesReceived).write(to: &output)
        }
        // The peer is waiting for a `resume`, and could read it only once the whole record had come.
        let holdsResume = queued.contains { if case .resume = $0 { true } else { false } }
        writeQueuedFrames(limit: limit)
        // Payload must not overtake the `confirm` that makes it legal.
        if queued.isEmpty, !holdsResume { payload(&output, limit) }
        try seal(from: start)
    }

    /// A `confirm` that is still queued belongs before the goodbye. A context need not go out any more.
    mutating func writeGoodbye(_ goodbye: Frame) throws(SessionError) {
        queued.removeAll { if case .context = $0 { true } else { false } }
        let start = output.beginLength()
        writeQueuedFrames(limit: start + RecordCipher.capacity - goodbye.sizeBound)
        goodbye.write(to: &output)
        try seal(from: start)
    }

    mutating func dropQueuedFrames() {
        queued = Queue()
        pingToAnswer = nil
    }

    /// Hands the unsent bytes to `sink`, and gives how many of them it took.
    mutating func drain(into sink: (UnsafeRawBufferPointer) -> Int) -> Int {
        guard unsentCount > 0 else { return 0 }
        let count = output.withUnsafeBytes { [sentCount] in sink(UnsafeRawBufferPointer(rebasing: $0[sentCount...])) }
        sentCount += count
        if unsentCount == 0 {
            output.removeAll(keepingCapacity: true)
            sentCount = 0
        }
        return count
    }

    private mutating func writeQueuedFrames(limit: Int) {
        while let frame = queued.first, output.count + frame.sizeBound <= limit {
            queued.popFirst()?.write(to: &output)
        }
    }

    private mutating func seal(from start: Int) throws(SessionError) {
        do { try cipher.seal(&output, from: start) } catch {
            output.removeLast(output.count - start + 2)
            throw error
        }
        output.endLength(from: start)
    }
}
