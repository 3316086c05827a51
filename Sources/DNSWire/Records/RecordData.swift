/// The type and content of a record. Values are equal when they mean the same, however they were laid out.
#if compiler(>=6.2.3)
@nonexhaustive
#endif
public enum RecordData: Hashable, Sendable {
    /// An A or an AAAA record, by the family of the address.
    case address(InternetAddress)
    /// A pointer to another name; in DNS-SD, from a service type to an instance.
    case ptr(DNSName)
    /// The host and port of a service.
    case srv(SRVRecord)
    /// Text strings; in DNS-SD, keys and values.
    case txt(TXTRecord)
    /// The types that exist for a name.
    case nsec(NSECRecord)
    /// The name that the owner is an alias of.
    case cname(DNSName)
    /// A name server.
    case ns(DNSName)
    /// A host's hardware and operating system.
    case hinfo(HINFORecord)
    /// The start of a zone of authority.
    indirect case soa(SOARecord)
    /// A service binding.
    indirect case svcb(SVCBRecord)
    /// A service binding for HTTPS.
    indirect case https(SVCBRecord)
    /// The options of the EDNS pseudo-record.
    case opt([EDNSOption])
    /// Data of a type without a case here, or data that breaks the rules of its type.
    indirect case opaque(OpaqueRecord)

    /// The type of a record with this data.
    public var type: RecordType {
        switch self {
        case .address(let address): address.family == .ipv4 ? .a : .aaaa
        case .ptr: .ptr
        case .srv: .srv
        case .txt: .txt
        case .nsec: .nsec
        case .cname: .cname
        case .ns: .ns
        case .hinfo: .hinfo
        case .soa: .soa
        case .svcb: .svcb
        case .https: .https
        case .opt: .opt
        case .opaque(let opaque): opaque.type
        }
    }

    /// Why the decoder could not read this data, or `nil` if it is sound or of an unknown type.
    public var problem: DNSDecodingError? {
        if case .opaque(let opaque) = self { opaque.problem } else { nil }
    }

    /// The data on the wire with every name spelled out, which is what RFC 6762 §8.2 compares to break a tie.
    package var uncompressedBytes: [UInt8] {
        var encoder: WireEncoder = WireEncoder(compression: .none, capacity: 64)
        encoder.write(self, layout: NameLayouts())
        return encoder.bytes
    }
}

/// Record data that is kept as bytes.
public struct OpaqueRecord: Hashable, Sendable {
    /// The type of the record.
    public let type: RecordType
    /// The data as on the wire, with the names in DNAME, MX, AFSDB, RT, KX, RP and PX data spelled out.
    public let bytes: [UInt8]
    /// Why the data could not be read as its type, or `nil` if nobody tried. It does not count towards equality.
    public internal(set) var problem: DNSDecodingError?

    /// Creates data that is written exactly as given.
    public init(type: RecordType, bytes: [UInt8]) {
        self.type = type
        self.bytes = bytes
    }

    /// Whether type and bytes are the same.
    public static func == (left: OpaqueRecord, right: OpaqueRecord) -> Bool {
        left.type == right.type && left.bytes == right.bytes
    }

    /// Hashes the type and the bytes.
    public func hash(into hasher: inout Hasher) {
        hasher.combine(type)
        hasher.combine(bytes)
    }
}
