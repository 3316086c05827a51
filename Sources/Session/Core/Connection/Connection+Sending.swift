extension Connection {
    /// Queues a frame that goes ahead of all payload.
    mutating func send(_ frame: Frame) {
        guard phase != .ended else { return }
        guard control.count < ProtocolLimits.controlQueueLength else {
            return close(.violation, because: .violation("\(peerName) keeps asking without reading the answers"))
        }
        control.append(frame)
    }

    var unsentOutputCount: Int { output.count - sentOutputCount }

    /// Whether `prepareOutput` has anything to do.
    @inline(__always)
    var wantsToSend: Bool {
        unsentOutputCount > 0 || phase != .ended && (hasFramesToWrite || phase == .draining && isDrained)
    }

    /// Encodes the next batch, once the last has gone. Encoding late lets urgent frames overtake queued payload.
    mutating func prepareOutput(now: Instant) {
        guard unsentOutputCount == 0, phase != .ended else { return }
        while phase != .ended, hasFramesToWrite, output.count < ProtocolLimits.outputBatchSize {
            writeRecord { connection, limit in connection.writeFrames(limit: limit, now: now) }
        }
        if phase == .draining, isDrained, !hasFramesToWrite { close(.leaving, because: .disconnectedHere) }
    }

    @inline(__always)
    func withUnsentOutput<Value, Failure: Error>(
        _ body: (UnsafeRawBufferPointer) throws(Failure) -> Value
    ) throws(Failure) -> Value {
        try output.withUnsafeBufferPointer { buffer throws(Failure) in
            try body(UnsafeRawBufferPointer(rebasing: UnsafeRawBufferPointer(buffer)[sentOutputCount...]))
        }
    }

    mutating func didSend(byteCount: Int, now: @autoclosure () -> Instant) {
        if byteCount > 0, outputHoldsPayload { noteProgress(now: now()) }
        sentOutputCount += byteCount
        guard unsentOutputCount == 0 else { return }
        output.removeAll(keepingCapacity: true)
        (sentOutputCount, outputHoldsPayload) = (0, false)
    }

    /// The peer is taking payload, however slowly.
    mutating func noteProgress(now: @autoclosure () -> Instant) {
        if stallDeadline != nil { stallDeadline = now() + settings.stallTimeout }
        if phase == .draining { phaseDeadline = now() + ProtocolLimits.drainTimeout }
    }

    /// Writes one record. `fill` appends frames until the output is as long as its argument.
    mutating func writeRecord(fill: (inout Connection, _ limit: Int) -> Void) {
        let start: Int = output.beginLength()
        fill(&self, start + RecordCipher.capacity)
        do {
            try sending.seal(&output, from: start)
            output.endLength(from: start)
        } catch {
            output.removeLast(output.count - start + 2)
            end(because: error)
        }
    }

    @inline(__always)
    private var hasFramesToWrite: Bool {
        !control.isEmpty || pingToAnswer != nil || messageSender.canWrite || channels.mayWrite || isReceiptDue
    }

    private var isReceiptDue: Bool { receiptTarget.map { $0 <= messageSender.writtenCount } ?? false }
    @inline(__always)
    private var isDrained: Bool { messageSender.isDrained && channels.isDrained }

    private mutating func writeFrames(limit: Int, now: Instant) {
        if let token = pingToAnswer.take() {
            Frame.pong(token: token, messagesReceived: receivedMessageCount).write(to: &output)
        }
        if isReceiptDue {
            receiptTarget = nil
            Frame.ping(token: heartbeat.nextToken(at: now)).write(to: &output)
        }
        writeControlFrames(limit: limit)
        // Payload must not overtake the `confirm` or `open` that makes it legal.
        guard control.isEmpty else { return }

        let payloadStart: Int = output.count
        // Messages go first, but leave half of the record to channels that have something to send.
        messageSender.write(to: &output, limit: channels.mayWrite ? (output.count + limit) / 2 : limit)

        channels.write(to: &output, limit: limit)
        if output.count > payloadStart { outputHoldsPayload = true }
    }

    mutating func writeControlFrames(limit: Int) {
        while let frame = control.first, output.count + frame.controlSizeBound <= limit {
            control.popFirst()?.write(to: &output)
        }
    }
}
