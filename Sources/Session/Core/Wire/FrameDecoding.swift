extension Frame {
    /// Reads one frame. Gives `nil` for a type that a later version added and that may be skipped.
    static func read(from record: inout FieldReader) throws(SessionError) -> Frame? {
        let type: UInt8 = try record.integer()
        var body: FieldReader = FieldReader(try record.take(Int(record.integer(UInt16.self))))
        guard let kind = Kind(rawValue: type) else {
            guard type >= 128 else { throw .violation("frame type \(type) is unknown and must not be skipped") }
            return nil
        }
        switch kind {
        case .close:
            let reason: CloseReason = CloseReason(rawValue: try body.integer()) ?? .leaving
            return try .close(reason, messagesReceived: body.integer(), text: body.restAsText())
        case .ping: return try .ping(token: body.integer())
        case .pong: return try .pong(token: body.integer(), messagesReceived: body.integer())
        case .invite: return try .invite(body.inviteRequest(), body.terms())
        case .context:
            guard body.remaining <= ProtocolLimits.contextSize else { throw .violation("the context is too long") }
            return try .context(body.rest())
        case .accept: return try .accept(body.terms())
        case .reveal: return try .reveal(nonce: body.array(ComparisonCode.nonceSize))
        case .confirm: return .confirm(addresses: body.remaining > 0 ? try body.addresses() : [])
        case .message: return try .message(size: body.integer(), ArraySlice(body.rest()))
        case .more: return try .more(ArraySlice(body.rest()))
        case .credit: return try .credit(channel: body.integer(), amount: body.integer())
        case .open: return try .open(channel: body.integer(), body.channelHeader())
        case .data: return try .data(channel: body.integer(), ArraySlice(body.rest()))
        case .finish: return try .finish(channel: body.integer())
        case .finishSeen: return try .finishSeen(channel: body.integer())
        case .reset:
            return try .reset(
                channel: body.integer(), ResetReason(rawValue: body.integer()) ?? .failed, text: body.restAsText())
        case .datagramKey: return try .datagramKey(port: body.integer(), key: body.array(32))
        case .probeSeen: return .probeSeen
        case .introduce:
            let fingerprint: Fingerprint = Fingerprint(digest: try body.array(Fingerprint.size))
            return try .introduce(
                Introduction(fingerprint: fingerprint, port: body.integer(), addresses: body.addresses()))
        case .resumable: return try .resumable(body.resumptionTerms())
        case .resume:
            return try .resume(
                Resume(
                    token: body.array(ResumptionTerms.tokenSize), generation: body.integer(),
                    framesReceived: body.integer(), addresses: body.addresses()))
        case .receipt: return try .receipt(frames: body.integer(), messages: body.integer())
        case .ticket: return try .ticket(secret: body.array(PairingTicket.secretSize))
        case .parcel:
            return try .parcel(
                number: body.integer(), size: body.integer(), Parcel.Head(reading: &body), ArraySlice(body.rest()))
        case .parcelMore: return try .parcelMore(number: body.integer(), ArraySlice(body.rest()))
        case .parcelDrop: return try .parcelDrop(number: body.integer())
        case .clock: return try .clock(body.integer())
        case .series:
            return try .series(body.integer(), first: body.integer(), missed: body.remaining > 0 ? body.integer() : 0)
        }
    }
}

extension FieldReader {
    fileprivate mutating func inviteRequest() throws(SessionError) -> InviteRequest {
        let flags: UInt8 = try integer()
        let timeout: TimeSpan = TimeSpan(nanoseconds: Int64(try integer(UInt32.self)) * 1_000_000)
        return InviteRequest(holdsContext: flags & 1 != 0, isMeshJoin: flags & 2 != 0, timeout: timeout)
    }

    fileprivate mutating func resumptionTerms() throws(SessionError) -> ResumptionTerms {
        let size = ResumptionTerms.tokenSize
        var terms = try ResumptionTerms(port: integer(), token: array(size), instance: array(size))
        let flags: UInt8 = remaining > 0 ? try integer() : 0
        (terms.refusesWhileSuspended, terms.takesParcels) = (flags & 1 != 0, flags & 2 != 0)
        return terms
    }

    fileprivate mutating func terms() throws(SessionError) -> Terms {
        try Terms(maximumMessageSize: integer(), meshPort: integer(), addresses: addresses())
    }

    fileprivate mutating func addresses() throws(SessionError) -> [InternetAddress] {
        let count: UInt8 = try integer()
        guard count <= ProtocolLimits.addressCount else { throw .violation("a list has \(count) addresses") }
        var addresses: [InternetAddress] = []
        for _ in 0..<count {
            guard let address = InternetAddress(bytes: try take(Int(integer(UInt8.self)))) else {
                throw .violation("an address has neither 4 nor 16 bytes")
            }
            addresses.append(address)
        }
        return addresses
    }

    fileprivate mutating func channelHeader() throws(SessionError) -> ChannelHeader? {
        switch try integer(UInt8.self) {
        case 0: try .stream(name: name())
        case 1: try .retired(name: name(), fields: rest())
        case 2: try .offer(OfferSummary(reading: &self))
        default: nil
        }
    }
}
