extension Frame {
    /// Appends the frame. The caller has made sure that it fits the record.
    func write(to output: inout [UInt8]) {
        switch self {
        case .close(let reason, let messagesReceived, let text):
            output.appendFrame(.close) {
                $0.append(reason.rawValue)
                $0.appendInteger(messagesReceived)
                $0 += text.utf8.prefix(ProtocolLimits.reasonTextSize)
            }
        case .ping(let token):
            output.appendFrame(.ping) { $0.appendInteger(token) }
        case .pong(let token, let messagesReceived):
            output.appendFrame(.pong) {
                $0.appendInteger(token)
                $0.appendInteger(messagesReceived)
            }
        case .invite(let request, let terms):
            output.appendFrame(.invite) {
                $0.append((request.holdsContext ? 1 : 0) | (request.isMeshJoin ? 2 : 0))
                $0.appendInteger(UInt32(clamping: request.timeout.milliseconds))
                $0.appendTerms(terms)
            }
        case .context(let context):
            output.appendFrame(.context) { $0 += context }
        case .accept(let terms):
            output.appendFrame(.accept) { $0.appendTerms(terms) }
        case .reveal(let nonce):
            output.appendFrame(.reveal) { $0 += nonce }
        case .ticket(let secret):
            output.appendFrame(.ticket) { $0 += secret }
        case .confirm(let addresses):
            output.appendFrame(.confirm) { if !addresses.isEmpty { $0.appendAddresses(addresses) } }
        case .message(let size, let bytes):
            output.appendPayloadFrame(.message, number: size, bytes)
        case .more(let bytes):
            output.appendFrame(.more) { $0 += bytes }
        case .credit(let channel, let amount):
            output.appendFrame(.credit) {
                $0.appendInteger(channel)
                $0.appendInteger(amount)
            }
        case .open(let channel, let header):
            output.appendFrame(.open) {
                $0.appendInteger(channel)
                $0.appendChannelHeader(header)
            }
        case .data(let channel, let bytes):
            output.appendPayloadFrame(.data, number: channel, bytes)
        case .finish(let channel):
            output.appendFrame(.finish) { $0.appendInteger(channel) }
        case .finishSeen(let channel):
            output.appendFrame(.finishSeen) { $0.appendInteger(channel) }
        case .reset(let channel, let reason, let text):
            output.appendFrame(.reset) {
                $0.appendInteger(channel)
                $0.append(reason.rawValue)
                $0 += text.utf8.prefix(ProtocolLimits.reasonTextSize)
            }
        case .datagramKey(let port, let key):
            output.appendFrame(.datagramKey) {
                $0.appendInteger(port)
                $0 += key
            }
        case .probeSeen:
            output.appendFrame(.probeSeen) { _ in }
        case .introduce(let introduction):
            output.appendFrame(.introduce) {
                $0 += introduction.fingerprint.bytes
                $0.appendInteger(introduction.port)
                $0.appendAddresses(introduction.addresses)
            }
        case .resumable(let terms):
            output.appendFrame(.resumable) {
                $0.appendInteger(terms.port)
                $0 += terms.token + terms.instance
                $0.append((terms.refusesWhileSuspended ? 1 : 0) | (terms.takesParcels ? 2 : 0))
            }
        case .resume(let resume):
            output.appendFrame(.resume) {
                $0 += resume.token
                $0.appendInteger(resume.generation)
                $0.appendInteger(resume.framesReceived)
                $0.appendAddresses(resume.addresses)
            }
        case .receipt(let frames, let messages):
            output.appendFrame(.receipt) {
                $0.appendInteger(frames)
                $0.appendInteger(messages)
            }
        case .parcel(let number, let size, let head, let bytes):
            output.appendFrame(.parcel) {
                $0.appendInteger(number)
                $0.appendInteger(size)
                head.write(to: &$0)
                $0 += bytes
            }
        case .parcelMore(let number, let bytes):
            output.appendPayloadFrame(.parcelMore, number: number, bytes)
        case .parcelDrop(let number):
            output.appendFrame(.parcelDrop) { $0.appendInteger(number) }
        case .clock(let reading):
            output.appendFrame(.clock) { $0.appendInteger(reading) }
        case .series(let series, let first, let missed):
            output.appendFrame(.series) {
                $0.appendInteger(series)
                $0.appendInteger(first)
                if missed > 0 { $0.appendInteger(missed) }
            }
        }
    }

    /// No less than the size of the encoded frame, for a frame that carries no payload.
    var sizeBound: Int {
        if case .context(let context) = self { context.count + Self.headerSize } else { Self.controlSizeBound }
    }
}

extension [UInt8] {
    fileprivate mutating func appendFrame(_ kind: Frame.Kind, body: (inout [UInt8]) -> Void) {
        append(kind.rawValue)
        let start: Int = beginLength()
        body(&self)
        endLength(from: start)
    }

    /// The frames that carry payload, with the whole header in one append.
    mutating func appendPayloadFrame(_ kind: Frame.Kind, number: UInt32, _ bytes: ArraySlice<UInt8>) {
        let header: UInt64 = UInt64(kind.rawValue) << 56 | UInt64(UInt16(bytes.count + 4)) << 40 | UInt64(number) << 8
        Swift.withUnsafeBytes(of: header.bigEndian) {
            append(contentsOf: UnsafeBufferPointer(rebasing: $0.assumingMemoryBound(to: UInt8.self).dropLast()))
        }
        append(contentsOf: bytes)
    }

    fileprivate mutating func appendTerms(_ terms: Terms) {
        appendInteger(terms.maximumMessageSize)
        appendInteger(terms.meshPort)
        appendAddresses(terms.addresses)
    }

    fileprivate mutating func appendAddresses(_ all: [InternetAddress]) {
        let addresses: ArraySlice<InternetAddress> = all.prefix(ProtocolLimits.addressCount)
        append(UInt8(addresses.count))
        for bytes in addresses.map(\.bytes) { self += [UInt8(bytes.count)] + bytes }
    }

    fileprivate mutating func appendChannelHeader(_ header: ChannelHeader?) {
        switch header {
        case .stream(let name):
            append(0)
            appendName(name)
        case .retired(let name, let fields):
            append(1)
            appendName(name)
            self += fields
        case .offer(let summary):
            append(2)
            summary.write(to: &self)
        case nil:
            append(.max)
        }
    }
}
