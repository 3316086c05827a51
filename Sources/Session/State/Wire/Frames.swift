/// Cuts one peer's stream into messages, each of which follows its size in four bytes.
struct FrameSplitter {
    static let maximumSize: Int = 32 << 20

    private var unread: [UInt8] = []

    /// Whether a message has begun to arrive.
    var isMidMessage: Bool { !unread.isEmpty }

    /// Leaves out messages of a kind that a later version added. After an error, the stream cannot be read on.
    mutating func take(_ bytes: [UInt8]) throws -> [Message] {
        if unread.isEmpty { unread = bytes } else { unread += bytes }
        var messages: [Message] = []
        var start = 0
        while unread.count - start >= 4 {
            let size: UInt32 = unread[start..<start + 4].reduce(0) { $0 << 8 | UInt32($1) }
            guard size <= Self.maximumSize else { throw CodingFailure("a message has \(size) bytes") }
            let end: Int = start + 4 + Int(size)
            guard end <= unread.count else { break }
            var reader = Reader(unread[start + 4..<end])
            if let message = try Message(from: &reader) { messages.append(message) }
            start = end
        }
        if start > 0 { unread = Array(unread[start...]) }
        return messages
    }
}

extension ByteWriter {
    mutating func frame(_ message: Message) {
        let start: Int = bytes.count
        raw(repeatElement(0, count: 4))
        message.write(to: &self)
        let size: Int = bytes.count - start - 4
        for place in 0..<4 { bytes[start + place] = UInt8(truncatingIfNeeded: size >> (24 - 8 * place)) }
    }
}
