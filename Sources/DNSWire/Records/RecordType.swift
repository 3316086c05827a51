/// The type of a record or a question. Every 16-bit value is a type, named here or not.
public struct RecordType: RawRepresentable, Hashable, Sendable {
    /// The number on the wire.
    public let rawValue: UInt16

    /// Creates a type from its number on the wire.
    public init(rawValue: UInt16) {
        self.rawValue = rawValue
    }

    /// An IPv4 address.
    public static var a: RecordType { RecordType(rawValue: 1) }
    /// A name server.
    public static var ns: RecordType { RecordType(rawValue: 2) }
    /// An alias.
    public static var cname: RecordType { RecordType(rawValue: 5) }
    /// The start of a zone of authority.
    public static var soa: RecordType { RecordType(rawValue: 6) }
    /// A pointer to another name.
    public static var ptr: RecordType { RecordType(rawValue: 12) }
    /// A host's hardware and operating system.
    public static var hinfo: RecordType { RecordType(rawValue: 13) }
    /// Text strings.
    public static var txt: RecordType { RecordType(rawValue: 16) }
    /// An IPv6 address.
    public static var aaaa: RecordType { RecordType(rawValue: 28) }
    /// The host and port of a service.
    public static var srv: RecordType { RecordType(rawValue: 33) }
    /// The EDNS pseudo-record.
    public static var opt: RecordType { RecordType(rawValue: 41) }
    /// The list of types that exist for a name.
    public static var nsec: RecordType { RecordType(rawValue: 47) }
    /// A service binding.
    public static var svcb: RecordType { RecordType(rawValue: 64) }
    /// A service binding for HTTPS.
    public static var https: RecordType { RecordType(rawValue: 65) }
    /// In a question, every type.
    public static var any: RecordType { RecordType(rawValue: 255) }
}

extension RecordType: LosslessStringConvertible {
    private static let mnemonics: Mnemonics = Mnemonics(
        genericPrefix: "TYPE",
        names: [
            1: "A", 2: "NS", 5: "CNAME", 6: "SOA", 10: "NULL", 12: "PTR", 13: "HINFO", 15: "MX", 16: "TXT", 17: "RP",
            18: "AFSDB", 21: "RT", 26: "PX", 36: "KX",
            25: "KEY", 28: "AAAA", 29: "LOC", 33: "SRV", 35: "NAPTR", 39: "DNAME", 41: "OPT", 43: "DS", 44: "SSHFP",
            46: "RRSIG", 47: "NSEC", 48: "DNSKEY", 50: "NSEC3", 52: "TLSA", 64: "SVCB", 65: "HTTPS", 250: "TSIG",
            255: "ANY", 256: "URI", 257: "CAA",
        ])

    /// Parses a mnemonic in either case, `TYPE123` (RFC 3597) or a bare number.
    public init?(_ text: String) {
        guard let value = Self.mnemonics.value(of: text) else { return nil }
        rawValue = value
    }

    /// The mnemonic, or `TYPE123` for a type without one.
    public var description: String { Self.mnemonics.name(of: rawValue) }
}

/// The class of a record or a question, without the top bit that Multicast DNS uses as a flag.
public struct RecordClass: RawRepresentable, Hashable, Sendable {
    /// The number on the wire, below 32,768.
    public let rawValue: UInt16

    /// Creates a class from the low 15 bits of `rawValue`.
    public init(rawValue: UInt16) {
        self.rawValue = rawValue & 0x7fff
    }

    /// The Internet class, `IN`.
    public static var internet: RecordClass { RecordClass(rawValue: 1) }
    /// In a question, every class.
    public static var any: RecordClass { RecordClass(rawValue: 255) }

    func field(topBit: Bool) -> UInt16 { rawValue | (topBit ? 0x8000 : 0) }
}

extension RecordClass: LosslessStringConvertible {
    private static let mnemonics: Mnemonics = Mnemonics(
        genericPrefix: "CLASS", names: [1: "IN", 3: "CH", 4: "HS", 254: "NONE", 255: "ANY"])

    /// Parses a mnemonic in either case, `CLASS123` (RFC 3597) or a bare number.
    public init?(_ text: String) {
        guard let value = Self.mnemonics.value(of: text), value < 0x8000 else { return nil }
        rawValue = value
    }

    /// The mnemonic, or `CLASS123` for a class without one.
    public var description: String { Self.mnemonics.name(of: rawValue) }
}
