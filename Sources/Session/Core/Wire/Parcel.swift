/// One step of a call or a subscription, or a piece of a layer's stream.
/// A large one travels in pieces, between those of others.
struct Parcel: Equatable {
    enum Kind: UInt8 {
        /// A kind that a later version added.
        case unknown
        case call, cancel, reply, subscribe, subscribed, unsubscribe, value, taken, ended, layer
    }

    /// What every parcel's first frame holds. docs/reference/protocol.md says what each kind means by it.
    struct Head: Equatable {
        var kind: Kind
        /// The call or the subscription.
        var subject: UInt64
        var amount: UInt64 = 0
        var name: String = ""
        var isRaw: Bool = false
        var isRepeat: Bool = false
        var isLatest: Bool = false

        /// With the frame's own fields.
        var encodedSize: Int { 30 + name.utf8.count }
    }

    var head: Head
    var bytes: [UInt8] = []

    init(_ head: Head, bytes: [UInt8]) {
        self.head = head
        self.bytes = bytes
    }

    init(_ kind: Kind, _ subject: UInt64, amount: UInt64 = 0, name: String = "", body: Body = Body()) {
        self.init(Head(kind: kind, subject: subject, amount: amount, name: name, isRaw: body.isRaw), bytes: body.bytes)
    }

    var body: Body { Body(bytes, isRaw: head.isRaw) }
}

/// A request, a reply or a topic's value, as it travels: JSON or raw bytes.
package struct Body: Equatable, Sendable {
    package let bytes: [UInt8]
    package let isRaw: Bool

    package init(_ bytes: [UInt8] = [], isRaw: Bool = false) {
        self.bytes = bytes
        self.isRaw = isRaw
    }

    var cost: Int { ProtocolLimits.cost(ofMessageSize: bytes.count) }
}

extension Parcel.Head {
    init(reading reader: inout FieldReader) throws(SessionError) {
        kind = Parcel.Kind(rawValue: try reader.integer()) ?? .unknown
        let flags: UInt8 = try reader.integer()
        (isRaw, isRepeat, isLatest) = (flags & 1 != 0, flags & 2 != 0, flags & 4 != 0)
        subject = try reader.integer()
        amount = try reader.integer()
        guard let text = String(exactlyUTF8: try reader.take(Int(reader.integer(UInt8.self)))) else {
            throw .violation("the name of a call or topic is not UTF-8")
        }
        name = text
    }

    func write(to output: inout [UInt8]) {
        output.append(kind.rawValue)
        output.append((isRaw ? 1 : 0) | (isRepeat ? 2 : 0) | (isLatest ? 4 : 0))
        output.appendInteger(subject)
        output.appendInteger(amount)
        output.append(UInt8(name.utf8.count))
        output += name.utf8
    }

    static func check(name: String, of subject: String) throws(SessionError) {
        guard !(1...255).contains(name.utf8.count) else { return }
        throw SessionError(
            .invalidArgument,
            "the name of a \(subject) has 1 to 255 bytes of UTF-8, and this one has \(name.utf8.count)")
    }
}
