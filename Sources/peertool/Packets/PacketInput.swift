import DNSWire

/// The forms of input that `decode` takes, told apart by their first bytes.
enum PacketInput: Equatable {
    case capture
    case raw
    case hex

    /// A message's header always has a zero byte in its counts, and text has none.
    static let decidingLength: Int = DNSMessage.headerLength

    init(start: [UInt8]) {
        let head: [UInt8] = Array(start.prefix(Self.decidingLength))
        if CaptureReader.recognises(head) {
            self = .capture
        } else {
            self = Self.isUTF16(head) || head.allSatisfy { $0 >= 0x20 || (0x09...0x0d).contains($0) } ? .hex : .raw
        }
    }

    /// Such text counts as hex so that the line reader can name its encoding.
    private static func isUTF16(_ head: [UInt8]) -> Bool {
        guard head.count == decidingLength, head.starts(with: [0xff, 0xfe]) || head.starts(with: [0xfe, 0xff]) else {
            return false
        }
        return stride(from: 2, to: head.count, by: 2).allSatisfy { max(head[$0], head[$0 + 1]) >= 0x09 }
    }
}
