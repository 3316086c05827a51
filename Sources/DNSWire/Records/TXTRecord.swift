/// The data of a TXT record: byte strings in order, with the key and value view of RFC 6763 §6.
///
///     var txt: TXTRecord = ["path": "/print", "duplex": nil]
///     try txt.set("note", to: "Second floor")
///     txt["PATH"]?.text  // "/print"
public struct TXTRecord: Hashable, Sendable {
    /// The data on the wire: each string after its length.
    package let wireBytes: [UInt8]

    /// Creates a record without pairs, which is sent as one zero byte (RFC 6763 §6.1).
    public init() {
        wireBytes = [0]
    }

    /// Data of length zero, which is accepted but must not be published (RFC 6763 §6.1).
    package static let zeroLength: TXTRecord = TXTRecord(validWireBytes: [])

    init(validWireBytes: [UInt8]) {
        wireBytes = validWireBytes
    }

    /// Creates a record of exactly these strings, which need not be pairs. No strings give one empty one.
    public init(strings: some Sequence<some Collection<UInt8>>) throws(TXTRecordError) {
        var bytes: [UInt8] = []
        for string in strings {
            guard let length = UInt8(exactly: string.count) else { throw .stringTooLong(length: string.count) }
            bytes.append(length)
            bytes.append(contentsOf: string)
        }
        guard bytes.count <= UInt16.max else { throw .recordTooLong(length: bytes.count) }
        wireBytes = bytes.isEmpty ? [0] : bytes
    }

    /// Every string in order, with empty ones and repeated keys.
    public var strings: [ArraySlice<UInt8>] { Array(LengthPrefixedStrings(wireBytes)) }

    /// Whether the record says nothing: it has no bytes, or one empty string.
    public var isEmpty: Bool { wireBytes.count <= 1 }

    /// Whether the strings are the same and in the same order. The two forms of an empty record are equal.
    public static func == (left: TXTRecord, right: TXTRecord) -> Bool {
        left.wireBytes == right.wireBytes || left.isEmpty && right.isEmpty
    }

    /// Hashes the strings.
    public func hash(into hasher: inout Hasher) {
        hasher.combine(isEmpty ? 0 : wireBytes.count)
        if !isEmpty { wireBytes.withUnsafeBytes { hasher.combine(bytes: $0) } }
    }
}

/// The rule that a would-be TXT record breaks.
#if compiler(>=6.2.3)
@nonexhaustive
#endif
public enum TXTRecordError: Error, Hashable, Sendable, CustomStringConvertible {
    /// A pair has nothing before its `=`.
    case emptyKey
    /// A key has an `=` or a byte outside printable ASCII.
    case invalidKey(String)
    /// Two pairs have the same key, ignoring case.
    case duplicateKey(String)
    /// A string, or a key and value with their `=`, has more than 255 bytes.
    case stringTooLong(length: Int)
    /// All strings together take more than 65,535 bytes.
    case recordTooLong(length: Int)

    /// The broken rule, in words.
    public var description: String {
        switch self {
        case .emptyKey: "a TXT key needs at least one character"
        case .invalidKey(let key): "the TXT key \(Presentation.quoted(key.utf8)) must be printable ASCII without '='"
        case .duplicateKey(let key):
            "the TXT key \(Presentation.quoted(key.utf8)) is given twice (keys ignore case)"
        case .stringTooLong(let length):
            "a TXT string (key, '=' and value) holds at most 255 bytes, and this one has \(length)"
        case .recordTooLong(let length): "a TXT record holds at most 65535 bytes, and this one has \(length)"
        }
    }
}
