/// The SHA-256 hash of a peer's public key. As text, and when encoded, it is 64 hexadecimal digits.
public struct Fingerprint: Hashable, Comparable, Sendable, LosslessStringConvertible {
    static let size: Int = 32

    // Numbers rather than an array: every send looks a peer up by its fingerprint.
    // They are not one SIMD4, with which Swift 6.3 corrupts memory in async calls.
    private let high: SIMD2<UInt64>
    private let low: SIMD2<UInt64>

    /// `bytes` must hold exactly `size` bytes.
    init(digest bytes: [UInt8]) {
        var words: [UInt64] = [0, 0, 0, 0]
        for index in 0..<Self.size { words[index / 8] = words[index / 8] << 8 | UInt64(bytes[index]) }
        (high, low) = (SIMD2(words[0], words[1]), SIMD2(words[2], words[3]))
    }

    init(publicKey: [UInt8]) throws(SessionError) {
        self.init(digest: try SHA256Hasher.hash(publicKey))
    }

    /// Parses 64 hexadecimal digits of either case.
    public init?(_ text: String) {
        let digits: [UInt8] = text.utf8.compactMap { UInt8(String(UnicodeScalar($0)), radix: 16) }
        guard digits.count == text.utf8.count, digits.count == Self.size * 2 else { return nil }
        self.init(digest: (0..<Self.size).map { digits[$0 * 2] << 4 | digits[$0 * 2 + 1] })
    }

    /// The 32 bytes of the hash.
    public var bytes: [UInt8] {
        (0..<Self.size).map { UInt8(truncatingIfNeeded: word($0 / 8) >> (56 - $0 % 8 * 8)) }
    }

    /// 64 lowercase hexadecimal digits.
    public var description: String { bytes.map { String($0 >> 4, radix: 16) + String($0 & 15, radix: 16) }.joined() }

    /// Orders fingerprints by their bytes.
    public static func < (lhs: Fingerprint, rhs: Fingerprint) -> Bool {
        for index in 0..<4 where lhs.word(index) != rhs.word(index) { return lhs.word(index) < rhs.word(index) }
        return false
    }

    /// Feeds the hasher the first eight bytes, which are as good as random.
    public func hash(into hasher: inout Hasher) { hasher.combine(high[0]) }

    private func word(_ index: Int) -> UInt64 { index < 2 ? high[index] : low[index - 2] }
}

extension Fingerprint: Codable {
    /// Decodes a string of 64 hexadecimal digits.
    public init(from decoder: any Decoder) throws {
        let container: any SingleValueDecodingContainer = try decoder.singleValueContainer()
        guard let fingerprint = Fingerprint(try container.decode(String.self)) else {
            throw DecodingError.dataCorruptedError(in: container, debugDescription: "a fingerprint is 64 hex digits")
        }
        self = fingerprint
    }

    /// Encodes a string of 64 hexadecimal digits.
    public func encode(to encoder: any Encoder) throws {
        var container: any SingleValueEncodingContainer = encoder.singleValueContainer()
        try container.encode(description)
    }
}
