/// The flags and codes of a message's header (RFC 1035 §4.1.1). Bits without a property here stay in ``rawValue``.
public struct DNSFlags: RawRepresentable, Hashable, Sendable {
    /// All 16 bits as they stand on the wire.
    public var rawValue: UInt16

    /// Creates flags from their bits on the wire.
    public init(rawValue: UInt16) {
        self.rawValue = rawValue
    }

    /// The flags of a Multicast DNS query: all zero.
    public static var query: DNSFlags { DNSFlags(rawValue: 0) }
    /// The flags of a Multicast DNS response: response and authoritative (RFC 6762 §18).
    public static var response: DNSFlags { DNSFlags(rawValue: 0x8400) }

    /// The QR bit.
    public var isResponse: Bool {
        get { self[bit: 15] }
        set { self[bit: 15] = newValue }
    }

    /// The AA bit.
    public var isAuthoritative: Bool {
        get { self[bit: 10] }
        set { self[bit: 10] = newValue }
    }

    /// The TC bit; in a multicast query, more known answers follow.
    public var isTruncated: Bool {
        get { self[bit: 9] }
        set { self[bit: 9] = newValue }
    }

    /// The RD bit.
    public var isRecursionDesired: Bool {
        get { self[bit: 8] }
        set { self[bit: 8] = newValue }
    }

    /// The kind of message, from 0 to 15; Multicast DNS ignores all but 0.
    public var opcode: UInt8 { UInt8(rawValue >> 11 & 0xf) }

    /// The result, from 0 to 15; Multicast DNS ignores all but 0.
    public var responseCode: UInt8 { UInt8(rawValue & 0xf) }

    private subscript(bit bit: UInt16) -> Bool {
        get { rawValue >> bit & 1 == 1 }
        set { rawValue = newValue ? rawValue | 1 << bit : rawValue & ~(1 << bit) }
    }
}
