/// A domain name: a list of byte labels, kept as spelled and compared with ASCII-only case folding.
///
/// A name is one word wide and owns only its own bytes, so it is cheap to copy and never keeps a packet alive.
public struct DNSName: Sendable {
    /// The most bytes that one label can hold.
    package static var maximumLabelLength: Int { 63 }
    /// The most bytes that a name can take on the wire: 255 and the final zero (RFC 6762 Appendix C).
    package static var maximumWireLength: Int { 256 }

    /// The name without labels, written `.`.
    public static let root: DNSName = DNSName(validWireBytes: [0])
    /// `local.`, the domain of Multicast DNS.
    public static let local: DNSName = DNSName(validWireBytes: [5] + "local".utf8 + [0])

    /// The uncompressed wire form: each label after its length, then a zero.
    package let wireBytes: [UInt8]

    init(validWireBytes: [UInt8]) {
        wireBytes = validWireBytes
    }

    /// Creates a name from its labels, leftmost first. A label may hold any bytes, dots included.
    public init(labels: some Sequence<some Collection<UInt8>>) throws(DNSNameError) {
        var bytes: [UInt8] = []
        for label in labels { try Self.append(label, to: &bytes) }
        try self.init(checkingLengthOf: bytes + [0])
    }

    /// Creates a name from the UTF-8 of its labels, leftmost first. Nothing in a label is an escape.
    public init(labels: some Sequence<String>) throws(DNSNameError) {
        try self.init(labels: labels.map(\.utf8))
    }

    private init(checkingLengthOf bytes: [UInt8]) throws(DNSNameError) {
        guard bytes.count <= Self.maximumWireLength else { throw .nameTooLong(length: bytes.count) }
        wireBytes = bytes
    }

    private static func append(_ label: some Collection<UInt8>, to bytes: inout [UInt8]) throws(DNSNameError) {
        guard !label.isEmpty else { throw .emptyLabel }
        guard label.count <= maximumLabelLength else { throw .labelTooLong(length: label.count) }
        bytes.append(UInt8(label.count))
        bytes.append(contentsOf: label)
    }

    /// Whether the name has no labels.
    public var isRoot: Bool { wireBytes.count == 1 }

    /// The labels, leftmost first.
    public var labels: [ArraySlice<UInt8>] { Array(LengthPrefixedStrings(wireBytes, droppingLast: 1)) }

    /// The number of labels.
    public var labelCount: Int { LengthPrefixedStrings(wireBytes, droppingLast: 1).underestimatedCount }

    /// The leftmost label, or `nil` for the root.
    public var firstLabel: ArraySlice<UInt8>? { isRoot ? nil : wireBytes[1...Int(wireBytes[0])] }

    /// The name without its leftmost label, or `nil` for the root.
    public var parent: DNSName? { firstLabel.map { DNSName(validWireBytes: Array(wireBytes[$0.endIndex...])) } }

    /// The name with one more label on its left.
    public func prepending(label: some Collection<UInt8>) throws(DNSNameError) -> DNSName {
        var bytes: [UInt8] = []
        bytes.reserveCapacity(1 + label.count + wireBytes.count)
        try Self.append(label, to: &bytes)
        bytes.append(contentsOf: wireBytes)
        return try DNSName(checkingLengthOf: bytes)
    }

    /// The name with one more label on its left. Nothing in `label` is an escape.
    public func prepending(label: String) throws(DNSNameError) -> DNSName {
        try prepending(label: label.utf8)
    }

    /// The labels of this name followed by those of `suffix`.
    public func appending(_ suffix: DNSName) throws(DNSNameError) -> DNSName {
        try DNSName(checkingLengthOf: Array(wireBytes.dropLast()) + suffix.wireBytes)
    }

    /// Whether the name is `suffix` or lies under it.
    public func hasSuffix(_ suffix: DNSName) -> Bool {
        var offset: Int = 0
        while wireBytes.count - offset > suffix.wireBytes.count { offset += 1 + Int(wireBytes[offset]) }
        return wireBytes.withUnsafeBytes { own in
            suffix.wireBytes.withUnsafeBytes { ASCIICase.equal(UnsafeRawBufferPointer(rebasing: own[offset...]), $0) }
        }
    }
}

// Length bytes are at most 63 and so are never letters: the whole wire form can be folded at once.
extension DNSName: Hashable {
    /// Whether two names have the same labels, ignoring the case of ASCII letters only (RFC 6762 §16).
    public static func == (left: DNSName, right: DNSName) -> Bool {
        left.wireBytes.withUnsafeBytes { left in right.wireBytes.withUnsafeBytes { ASCIICase.equal(left, $0) } }
    }

    /// Hashes the labels, ignoring the case of ASCII letters.
    public func hash(into hasher: inout Hasher) {
        wireBytes.withUnsafeBytes { ASCIICase.hash($0, into: &hasher) }
    }
}

/// The rule that a would-be name breaks.
#if compiler(>=6.2.3)
@nonexhaustive
#endif
public enum DNSNameError: Error, Hashable, Sendable, CustomStringConvertible {
    /// A label has no bytes, as between the dots of `a..b`.
    case emptyLabel
    /// A label has more than 63 bytes.
    case labelTooLong(length: Int)
    /// The name takes more than 256 bytes on the wire.
    case nameTooLong(length: Int)
    /// The backslash at this UTF-8 offset starts neither `\X` nor `\DDD` with a value up to 255.
    case invalidEscape(offset: Int)

    /// The broken rule, in words.
    public var description: String {
        switch self {
        case .emptyLabel: "a name cannot have an empty label"
        case .labelTooLong(let length): "a label holds at most 63 bytes, and this one has \(length)"
        case .nameTooLong(let length): "a name takes at most 256 bytes on the wire, and this one takes \(length)"
        case .invalidEscape(let offset):
            "the backslash at byte \(offset) must be followed by one character or by three digits up to 255"
        }
    }
}
