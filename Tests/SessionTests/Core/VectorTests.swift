import DNSWire
import Testing

@testable import Session

/// Checks single frames and tickets against the vectors of an independent implementation, in Fixtures/Protocol.
struct VectorTests {
    private struct FrameVector: Decodable {
        let frame: FrameFields
        let bytes: Transcript.Hex
    }

    private struct TicketVector: Decodable {
        let issuer: Fingerprint
        let secret: Transcript.Hex
        let text: String
    }

    private let frames: [FrameVector]
    private let tickets: [TicketVector]

    init() throws {
        frames = try Transcript.fixture("frames")
        tickets = try Transcript.fixture("tickets")
    }

    @Test func everyTypeOfFrameHasAVector() {
        let known = (UInt8.min ... .max).filter { Frame.Kind(rawValue: $0) != nil }
        #expect(Set(frames.map { $0.bytes.bytes[0] }) == Set(known))
    }

    @Test func eachFrameIsReadAsItsFields() throws {
        for vector in frames {
            let read = try FieldReader.reading(vector.bytes.bytes) { reader throws(SessionError) in
                try Frame.read(from: &reader)
            }
            #expect(read == vector.frame.frame)
        }
    }

    @Test func eachFrameIsWrittenAsItsBytes() {
        for vector in frames {
            var written: [UInt8] = []
            vector.frame.frame.write(to: &written)
            #expect(written == vector.bytes.bytes, "\(vector.frame.frame)")
        }
    }

    @Test func ticketsAreReadAndWritten() throws {
        try #require(!tickets.isEmpty)
        for vector in tickets {
            let read = try PairingTicket(vector.text)
            #expect(read.issuer == vector.issuer)
            #expect(read.secret == vector.secret.bytes)
            #expect(try PairingTicket(issuer: vector.issuer, secret: vector.secret.bytes).text == vector.text)
        }
    }
}

/// Builds a frame from the named fields of a vector, without the decoder that is under test.
private struct FrameFields: Decodable {
    private struct Key: CodingKey {
        let stringValue: String
        let intValue: Int? = nil

        init(stringValue: String) { self.stringValue = stringValue }
        init?(intValue: Int) { nil }
    }

    let frame: Frame

    init(from decoder: any Decoder) throws {
        let fields = try decoder.container(keyedBy: Key.self)
        func value<Value: Decodable>(_ name: String) throws -> Value {
            try fields.decode(Value.self, forKey: Key(stringValue: name))
        }
        func has(_ name: String) -> Bool { fields.contains(Key(stringValue: name)) }
        func bytes(_ name: String) throws -> [UInt8] { try (value(name) as Transcript.Hex).bytes }
        func flag(_ bit: UInt8) throws -> Bool { try value("flags") & bit != 0 }
        func addresses() throws -> [InternetAddress] {
            try (value("addresses") as [String]).map { try #require(InternetAddress($0)) }
        }
        func terms() throws -> Terms {
            try Terms(
                maximumMessageSize: value("maximumMessageSize"), meshPort: value("meshPort"), addresses: addresses())
        }
        func header() throws -> ChannelHeader {
            guard try value("kind") != UInt8(0) else { return try .stream(name: value("name")) }
            let totals = try OfferTotals(fileCount: value("files"), folderCount: value("folders"), size: value("size"))
            return try .offer(
                OfferSummary(
                    name: value("name"), itemCount: value("items"), totals: totals, skippedCount: value("skipped"),
                    stamp: bytes("stamp")))
        }

        switch try value("type") as String {
        case "close":
            let reason = try #require(CloseReason(rawValue: try value("reason")))
            frame = try .close(reason, messagesReceived: value("messagesReceived"), text: value("text"))
        case "ping": frame = try .ping(token: value("token"))
        case "pong": frame = try .pong(token: value("token"), messagesReceived: value("messagesReceived"))
        case "invite":
            let timeout = TimeSpan(nanoseconds: try value("timeoutMilliseconds") * 1_000_000)
            frame = try .invite(InviteRequest(holdsContext: flag(1), isMeshJoin: flag(2), timeout: timeout), terms())
        case "context": frame = try .context(bytes("bytes"))
        case "accept": frame = try .accept(terms())
        case "confirm": frame = try .confirm(addresses: has("addresses") ? addresses() : [])
        case "message": frame = try .message(size: value("totalSize"), bytes("bytes")[...])
        case "more": frame = try .more(bytes("bytes")[...])
        case "credit": frame = try .credit(channel: value("channel"), amount: value("amount"))
        case "open": frame = try .open(channel: value("channel"), header())
        case "data": frame = try .data(channel: value("channel"), bytes("bytes")[...])
        case "finish": frame = try .finish(channel: value("channel"))
        case "reset":
            let reason = try #require(ResetReason(rawValue: try value("reason")))
            frame = try .reset(channel: value("channel"), reason, text: value("text"))
        case "reveal": frame = try .reveal(nonce: bytes("nonce"))
        case "finishSeen": frame = try .finishSeen(channel: value("channel"))
        case "parcel":
            let head = try Parcel.Head(
                kind: #require(Parcel.Kind(rawValue: try value("kind"))), subject: value("subject"),
                amount: value("amount"), name: value("name"), isRaw: flag(1), isRepeat: flag(2), isLatest: flag(4))
            frame = try .parcel(number: value("number"), size: value("size"), head, bytes("bytes")[...])
        case "parcelMore": frame = try .parcelMore(number: value("number"), bytes("bytes")[...])
        case "parcelDrop": frame = try .parcelDrop(number: value("number"))
        case "datagramKey": frame = try .datagramKey(port: value("port"), key: bytes("key"))
        case "probeSeen": frame = .probeSeen
        case "introduce":
            frame = try .introduce(
                Introduction(fingerprint: value("fingerprint"), port: value("meshPort"), addresses: addresses()))
        case "resumable":
            frame = try .resumable(
                ResumptionTerms(
                    port: value("port"), token: bytes("token"), instance: bytes("instance"),
                    refusesWhileSuspended: flag(1), takesParcels: flag(2)))
        case "resume":
            frame = try .resume(
                Resume(
                    token: bytes("token"), generation: value("generation"), framesReceived: value("framesReceived"),
                    addresses: addresses()))
        case "receipt": frame = try .receipt(frames: value("framesReceived"), messages: value("messagesReceived"))
        case "series":
            frame = try .series(value("series"), first: value("first"), missed: has("missed") ? value("missed") : 0)
        case "ticket": frame = try .ticket(secret: bytes("secret"))
        case "clock": frame = try .clock(value("nanoseconds"))
        case let type:
            throw DecodingError.dataCorrupted(
                .init(codingPath: decoder.codingPath, debugDescription: "no \(type) here"))
        }
    }
}
