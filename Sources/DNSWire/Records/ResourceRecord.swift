/// One record of a message.
///
/// Records are equal when their name, class, flush bit, TTL and data are. How they were compressed does not count.
public struct ResourceRecord: Hashable, Sendable {
    /// The name that owns the record.
    public var name: DNSName
    /// The type and content of the record.
    public var data: RecordData
    /// Seconds that the record may be cached; zero is a goodbye. For OPT, see ``edns``.
    public var ttl: UInt32
    /// The class and the flush bit as they stand on the wire.
    package var classField: UInt16
    package var layout: NameLayouts = NameLayouts()

    /// Creates a record.
    public init(
        name: DNSName, ttl: UInt32, cacheFlush: Bool = false, recordClass: RecordClass = .internet, data: RecordData
    ) {
        self.name = name
        self.data = data
        self.ttl = ttl
        classField = recordClass.field(topBit: cacheFlush)
    }

    init(name: DNSName, classField: UInt16, ttl: UInt32, data: RecordData, layout: NameLayouts) {
        self.name = name
        self.data = data
        self.ttl = ttl
        self.classField = classField
        self.layout = layout
    }

    /// The type of ``data``.
    public var type: RecordType { data.type }

    /// The class. For OPT, see ``edns``.
    public var recordClass: RecordClass {
        get { RecordClass(rawValue: classField) }
        set { classField = newValue.field(topBit: classField >= 0x8000) }
    }

    /// Whether the record replaces cached ones of its name, type and class (RFC 6762 §10.2). Never true for OPT.
    public var cacheFlush: Bool {
        get { classField >= 0x8000 && type != .opt }
        set { if type != .opt { classField = recordClass.field(topBit: newValue) } }
    }
}

/// One question of a message.
public struct DNSQuestion: Hashable, Sendable {
    /// The name asked about.
    public var name: DNSName
    /// The type asked for.
    public var type: RecordType
    /// The class asked for.
    public var recordClass: RecordClass
    /// Whether the asker would like the answer by unicast: the "QU" bit (RFC 6762 §5.4).
    public var unicastResponse: Bool
    package var layout: NameLayouts = NameLayouts()

    /// Creates a question.
    public init(name: DNSName, type: RecordType, recordClass: RecordClass = .internet, unicastResponse: Bool = false) {
        self.name = name
        self.type = type
        self.recordClass = recordClass
        self.unicastResponse = unicastResponse
    }
}
