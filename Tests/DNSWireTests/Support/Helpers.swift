import DNSWire
import Testing

/// Bytes from hex digits; spaces and line breaks are for the reader.
func hex(_ text: String) -> [UInt8] {
    let digits = text.filter { !$0.isWhitespace }.map { UInt8($0.hexDigitValue!) }
    return stride(from: 0, to: digits.count, by: 2).map { digits[$0] << 4 | digits[$0 + 1] }
}

func name(_ text: String) -> DNSName { try! DNSName(parsing: text) }

func bigEndian(_ value: some FixedWidthInteger) -> [UInt8] { withUnsafeBytes(of: value.bigEndian) { Array($0) } }

/// A response whose one answer is owned by `a.local.` (at byte 12, with `local` at 14) and has its data at byte 31.
func response(type: RecordType, data: [UInt8]) -> [UInt8] {
    hex("0000 8400 0000 0001 0000 0000  0161 056c6f63616c 00") + bigEndian(type.rawValue) + hex("0001 00000078")
        + bigEndian(UInt16(data.count)) + data
}

/// Decodes, and checks that encoding gives the same bytes back.
func decodeExactly(_ bytes: [UInt8], sourceLocation: SourceLocation = #_sourceLocation) throws -> DNSMessage {
    let message = try DNSMessage(decoding: bytes)
    #expect(try message.encoded() == bytes, sourceLocation: sourceLocation)
    return message
}

/// A 64-bit linear congruential generator (Knuth's constants), so that a failure repeats from its seed.
struct Seeded: RandomNumberGenerator {
    var state: UInt64

    mutating func next() -> UInt64 {
        state = state &* 6_364_136_223_846_793_005 &+ 1_442_695_040_888_963_407
        return state ^ state >> 32
    }

    mutating func below(_ limit: Int) -> Int { .random(in: 0..<limit, using: &self) }
    mutating func number<Value: FixedWidthInteger>() -> Value { Value(truncatingIfNeeded: next()) }
    mutating func bytes(upTo limit: Int) -> [UInt8] { (0..<below(limit + 1)).map { _ in number() } }
    mutating func pick<Element>(_ choices: [Element]) -> Element { choices[below(choices.count)] }

    /// A few edits, biased towards the values that lengths and pointers are sensitive to.
    mutating func mutate(_ original: [UInt8]) -> [UInt8] {
        var bytes = original
        for _ in 0...below(3) {
            let index = below(bytes.count)
            switch below(6) {
            case 0: bytes.remove(at: index)
            case 1: bytes.insert(number(), at: index)
            case 2: bytes[index] = pick([0, 1, 12, 0x3f, 0x40, 0xc0, 0xff])
            case 3: bytes[index] ^= 1 << below(8)
            default: bytes[index] = number()
            }
        }
        return bytes
    }
}
