extension Connection {
    /// The largest message that both sides allow.
    var maximumMessageSize: Int { Int(min(settings.maximumMessageSize, remoteTerms?.maximumMessageSize ?? 0)) }

    /// The caller has checked the size, and waits for `messageSender.hasRoom`.
    mutating func sendMessage(_ message: [UInt8]) {
        if phase == .connected { messageSender.enqueue(message) }
    }

    mutating func setHoldsUpOthers(_ holdsUpOthers: Bool, now: @autoclosure () -> Instant) {
        stallDeadline = holdsUpOthers ? stallDeadline ?? now() + settings.stallTimeout : nil
    }

    /// Asks the peer for its count as soon as every message queued so far is written. Gives the count to wait for.
    mutating func requestReceipt() -> UInt64 {
        if deliveredMessageCount < messageSender.queuedCount { receiptTarget = messageSender.queuedCount }
        return messageSender.queuedCount
    }

    mutating func didConsumeMessage(size: Int) {
        if let amount = messageReceiver.didConsume(size: size) {
            send(.credit(channel: Frame.messageChannel, amount: amount))
        }
    }

    mutating func openChannel(_ header: ChannelHeader) throws(SessionError) -> UInt32 {
        let nameSize: Int = header.name.utf8.count
        guard (1...255).contains(nameSize) else {
            throw SessionError(
                .invalidArgument, "a stream or file name has 1 to 255 bytes of UTF-8, and this one has \(nameSize)")
        }
        guard let id = channels.openOwn(limit: settings.maximumChannels) else {
            throw SessionError(
                .limitExceeded,
                "\(settings.maximumChannels) streams and files to \(peerName) are open already; finish or cancel some")
        }
        send(.open(channel: id, header))
        return id
    }

    /// The caller waits for `channels.hasRoom`.
    mutating func write(_ bytes: [UInt8], toChannel id: UInt32) {
        channels.claim(id)
        channels.update(id) { $0.enqueue(bytes) }
    }

    mutating func finishChannel(_ id: UInt32) {
        channels.claim(id)
        channels.update(id) { $0.finish() }
    }

    mutating func didConsume(byteCount: Int, ofChannel id: UInt32) {
        channels.claim(id)
        if let amount = channels.update(id, { $0.didConsume(byteCount: byteCount) }) ?? nil {
            send(.credit(channel: id, amount: amount))
        }
    }

    mutating func resetChannel(_ id: UInt32, _ reason: ResetReason, text: String = "") {
        guard phase != .ended, channels.remove(id) else { return }
        events.append(.channel(id, .reset(reason, text: text, byPeer: false)))
        send(.reset(channel: id, reason, text: text))
    }
}
