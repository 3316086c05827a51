extension Connection {
    /// Takes bytes from the socket. They are decrypted where they lie, so the buffer's content is lost.
    mutating func receive(_ bytes: UnsafeMutableRawBufferPointer, now: Instant) {
        var input: UnsafeMutableRawBufferPointer = bytes
        heartbeat.noteBytes(bytes.count, at: now)
        do throws(SessionError) {
            guard phase != .ended, try receivePreamble(from: &input) else { return }
            while phase != .ended, let record = try splitter.next(from: &input, limit: recordLimit) {
                switch record {
                case .inPlace(let body):
                    try receiveRecord(body, now: now)
                case .joined(var record):
                    try record.withUnsafeMutableBufferPointer { buffer throws(SessionError) in
                        try receiveRecord(UnsafeMutableRawBufferPointer(buffer).droppingFirst(2), now: now)
                    }
                }
            }
        } catch {
            close(.violation, because: error)
        }
    }

    private var recordLimit: Int {
        phase == .handshaking ? ProtocolLimits.handshakeRecordSize : ProtocolLimits.recordSize
    }

    private mutating func receiveRecord(_ body: UnsafeMutableRawBufferPointer, now: Instant) throws(SessionError) {
        guard phase != .handshaking else { return try receiveHandshakeMessage(Array(body), now: now) }
        if awaitsProofOfSharedKey, body.isEmpty { return end(because: Handshake.keysDiffer) }
        awaitsProofOfSharedKey = false
        var content: FieldReader = FieldReader(try receiving.open(body))
        heartbeat.noteRecord(at: now)
        while content.remaining > 0, phase != .ended {
            if let frame = try Frame.read(from: &content) { try handle(frame, now: now) }
        }
    }

    private mutating func handle(_ frame: Frame, now: Instant) throws(SessionError) {
        switch frame {
        case .close(let reason, let messagesReceived, let text):
            noteDelivered(messagesReceived)
            end(because: reason.error(from: peerName, text: text))
        case .ping(let token):
            pingToAnswer = token
        case .pong(let token, let messagesReceived):
            noteDelivered(messagesReceived)
            if heartbeat.notePong(token: token, at: now) { events.append(.pong(token: token)) }
        default:
            guard phase == .connected || phase == .draining else { return try negotiate(frame, now: now) }
            try handleConnected(frame, now: now)
        }
    }

    private mutating func handleConnected(_ frame: Frame, now: Instant) throws(SessionError) {
        switch frame {
        case .message(let size, let bytes):
            deliver(try messageReceiver.begin(size: size, bytes: bytes, limit: settings.maximumMessageSize))
        case .more(let bytes):
            deliver(try messageReceiver.extend(with: bytes))
        case .credit(Frame.messageChannel, let amount):
            messageSender.addCredit(amount)
            if amount > 0 { noteProgress(now: now) }
        case .credit(let id, let amount):
            channels.update(id) { $0.addCredit(amount) }
        case .open(let id, let header):
            try receiveOpen(id, header: header, now: now)
        case .data(let id, let bytes):
            let isOpen: Bool =
                try channels.update(id) { channel throws(SessionError) in try channel.receive(byteCount: bytes.count) }
                != nil
            if isOpen, !bytes.isEmpty { events.append(.channel(id, .data(Array(bytes)))) }
        case .finish(let id):
            guard try channels.update(id, { channel throws(SessionError) in try channel.receiveFinish() }) != nil else {
                return
            }
            events.append(.channel(id, .finished))
            if channels.removeIfOver(id) { events.append(.channel(id, .completed)) }
            send(.finishSeen(channel: id))
        case .finishSeen(let id):
            guard channels.update(id, { $0.receiveFinishSeen() }) == true else { return }
            events.append(.channel(id, .delivered))
            if channels.removeIfOver(id) { events.append(.channel(id, .completed)) }
        case .reset(let id, let reason, let text):
            if channels.remove(id) { events.append(.channel(id, .reset(reason, text: text, byPeer: true))) }
        case .datagramKey(let port, let key):
            events.append(.datagramKey(port: port, key: key))
        case .probeSeen:
            events.append(.probeSeen)
        case .introduce(let introduction):
            events.append(.introduction(introduction))
        default:
            try negotiate(frame, now: now)
        }
    }

    private mutating func deliver(_ message: [UInt8]?) {
        guard let message else { return }
        // After our app has said goodbye, a message is neither shown nor counted as received.
        guard phase == .connected else { return didConsumeMessage(size: message.count) }
        receivedMessageCount += 1
        events.append(.message(message))
    }

    private mutating func receiveOpen(_ id: UInt32, header: ChannelHeader?, now: Instant) throws(SessionError) {
        guard try channels.openPeers(id, limit: settings.maximumChannels, expiry: now + settings.offerTimeout) else {
            return send(.reset(channel: id, .busy, text: ""))
        }
        guard let header, phase == .connected else { return resetChannel(id, .declined) }
        events.append(.channel(id, .opened(header)))
    }

    private mutating func noteDelivered(_ count: UInt64) {
        deliveredMessageCount = max(deliveredMessageCount, min(count, messageSender.writtenCount))
    }
}
