/// The SHA-256 hash of a peer's public key. As text, and when encoded, it is 64 hexadecimal digits.
public struct Fingerprint: Hashable, Comparable, Sendable, LosslessStringConvertible {
    static let size: Int = 32

    // Numbers rather than an array: every send looks a peer up by its fingerprint.
    private let words: SIMD4<UInt64>

    /// `bytes` must hold exactly `size` bytes.
    init(digest bytes: [UInt8]) {
        var words: SIMD4<UInt64> = .zero
        for index in 0..<Self.size { words[index / 8] = words[index / 8] << 8 | UInt64(bytes[index]) }
        self.words = words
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
        (0..<Self.size).map { UInt8(truncatingIfNeeded: words[$0 / 8] >> (56 - $0 % 8 * 8)) }
    }

    /// 64 lowercase hexadecimal digits.
    public var description: String { bytes.map { String($0 >> 4, radix: 16) + String($0 & 15, radix: 16) }.joined() }

    /// Orders fingerprints by their bytes.
    public static func < (lhs: Fingerprint, rhs: Fingerprint) -> Bool {
        for index in 0..<4 where lhs.words[index] != rhs.words[index] { return lhs.words[index] < rhs.words[index] }
        return false
    }

    /// Feeds the hasher the first eight bytes, which are as good as random.
    public func hash(into hasher: inout Hasher) { hasher.combine(words[0]) }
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
