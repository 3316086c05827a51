/// One unit of the protocol after the handshake. docs/reference/protocol.md gives the layouts.
enum Frame: Equatable {
    case close(CloseReason, messagesReceived: UInt64, text: String)
    case ping(token: UInt64)
    case pong(token: UInt64, messagesReceived: UInt64)
    case invite(InviteRequest, Terms)
    case context([UInt8])
    case reveal(nonce: [UInt8])
    case accept(Terms)
    /// The inviter's addresses come only now that it has accepted the other side.
    case confirm(addresses: [InternetAddress])
    case message(size: UInt32, ArraySlice<UInt8>)
    case more(ArraySlice<UInt8>)
    case credit(channel: UInt32, amount: UInt32)
    /// The header is `nil` for a kind that a later version added.
    case open(channel: UInt32, ChannelHeader?)
    case data(channel: UInt32, ArraySlice<UInt8>)
    case finish(channel: UInt32)
    case finishSeen(channel: UInt32)
    case reset(channel: UInt32, ResetReason, text: String)
    case datagramKey(port: UInt16, key: [UInt8])
    case probeSeen
    case introduce(Introduction)
    case resumable(ResumptionTerms)
    case resume(Resume)
    case receipt(frames: UInt64, messages: UInt64)
    case series(UInt64, first: UInt64, missed: UInt64)
    case ticket(secret: [UInt8])
    case parcel(number: UInt32, size: UInt32, Parcel.Head, ArraySlice<UInt8>)
    case parcelMore(number: UInt32, ArraySlice<UInt8>)
    case parcelDrop(number: UInt32)
    case clock(UInt64)

    enum Kind: UInt8 {
        case close = 1
        case ping, pong, invite, context, accept, confirm, message, more, credit, open, data, finish, reset, reveal,
            finishSeen, parcel, parcelMore, parcelDrop
        case datagramKey = 128
        case probeSeen, introduce, resumable, resume, receipt, series, ticket, clock
    }

    /// The type and the length.
    static let headerSize: Int = 3
    /// No frame is larger, apart from those that carry payload or a context.
    static let controlSizeBound: Int = 1024
    /// The type, the length and a channel or size: what stands before a payload.
    static let payloadOverhead: Int = 7
    /// The channel number under which messages get their credit.
    static let messageChannel: UInt32 = 0

    /// It is `nil` for a frame that belongs to its connection, and is not sent again on another.
    var numberedPayloadSize: Int? {
        switch self {
        case .message(_, let bytes), .more(let bytes), .data(_, let bytes): bytes.count
        case .parcel(_, _, _, let bytes), .parcelMore(_, let bytes): bytes.count
        case .credit, .open, .finish, .finishSeen, .reset, .introduce, .series, .parcelDrop: 0
        case .close, .ping, .pong, .invite, .context, .reveal, .accept, .confirm, .datagramKey, .probeSeen: nil
        case .resumable, .resume, .receipt, .ticket, .clock: nil
        }
    }
}

struct InviteRequest: Equatable {
    var holdsContext: Bool = false
    var isMeshJoin: Bool = false
    var timeout: TimeSpan
}

/// What one side tells the other about its session.
struct Terms: Equatable {
    var maximumMessageSize: UInt32
    var meshPort: UInt16 = 0
    var addresses: [InternetAddress] = []
}

/// What the other side needs to move the conversation to another connection.
struct ResumptionTerms: Equatable {
    static let tokenSize: Int = 16
    static let sessionMarkSize: Int = 8

    var port: UInt16
    var token: [UInt8]
    var instance: [UInt8]
    /// Whether the sender's system closes the sockets of a process that is only suspended.
    var refusesWhileSuspended: Bool = false
    /// Whether the sender knows the frames of calls and topics.
    var takesParcels: Bool = false
}

/// The part of an instance that tells a peer's session from its earlier ones.
typealias SessionMark = ArraySlice<UInt8>

struct Resume: Equatable {
    var token: [UInt8]
    var generation: UInt64
    var framesReceived: UInt64
    var addresses: [InternetAddress]
}

struct Introduction: Equatable {
    var fingerprint: Fingerprint
    var port: UInt16
    var addresses: [InternetAddress]
}

enum ChannelHeader: Equatable {
    case stream(name: String)
    /// Kind 1, which is always refused.
    case retired(name: String, fields: [UInt8])
    case offer(OfferSummary)

    var name: String {
        switch self {
        case .stream(let name): name
        case .retired(let name, _): name
        case .offer(let summary): summary.name
        }
    }
}
