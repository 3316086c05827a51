import DNSWire

extension DNSMessage {
    /// Reads what `decode --json` prints, or less of it. A record by itself becomes a response with that answer.
    init(json: JSON) throws(JSONFields.Problem) {
        guard json["name"] == nil, json["type"] == nil else {
            self.init(flags: .response, answers: [try JSONFields.read(json, ResourceRecord.init(fields:))])
            return
        }
        self = try JSONFields.read(json, DNSMessage.init(fields:))
    }

    private init(fields: inout JSONFields) throws(JSONFields.Problem) {
        self.init(id: try fields.optional("id", .number) ?? 0)
        let bits: UInt16? = try fields.optional("flags", .flagBits)
        let opcode: UInt16 = try fields.optional("opcode", .number(upTo: 15)) ?? 0
        let responseCode: UInt16 = try fields.optional("rcode", .number(upTo: 15)) ?? 0
        questions = try fields.objects("questions", DNSQuestion.init(fields:))
        for section in Section.allCases {
            self[section] = try fields.objects(section.jsonKey, ResourceRecord.init(fields:))
        }
        trailingBytes = try fields.optional("trailing", .hex) ?? []
        fields.ignore("frame", "time", "interface", "source", "destination")
        let usual: DNSFlags = questions.isEmpty && !answers.isEmpty ? .response : .query
        flags = DNSFlags(rawValue: (bits ?? usual.rawValue) | opcode << 11 | responseCode)
    }
}

extension DNSQuestion {
    fileprivate init(fields: inout JSONFields) throws(JSONFields.Problem) {
        try self.init(
            name: fields.required("name", .name), type: fields.required("type", .type),
            recordClass: fields.optional("class", .recordClass) ?? .internet,
            unicastResponse: fields.optional("unicastResponse", .flag) ?? false)
        let owner: NameLayout?? = try fields.object("layout") { (layout) throws(JSONFields.Problem) in
            try layout.optional("name", .layout)
        }
        layout.owner = owner.flatMap { $0 } ?? .automatic
    }
}

extension ResourceRecord {
    /// What RFC 6762 §10 recommends for records about a host, and safe for all others.
    private static let defaultTTL: UInt32 = 120

    fileprivate init(fields: inout JSONFields) throws(JSONFields.Problem) {
        let name: DNSName = try fields.required("name", .name)
        let type: RecordType = try fields.required("type", .type)
        let ttl: UInt32 = try fields.optional("ttl", .number) ?? (type == .opt ? 0 : Self.defaultTTL)
        self.init(name: name, ttl: ttl, data: try RecordData(type, fields: &fields))
        if type == .opt {
            classField = try fields.optional("udpPayloadSize", .number) ?? 1440
        } else {
            recordClass = try fields.optional("class", .recordClass) ?? .internet
            cacheFlush = try fields.optional("cacheFlush", .flag) ?? false
        }
        try fields.object("layout") { (layout) throws(JSONFields.Problem) in try readLayout(&layout) }
    }

    private mutating func readLayout(_ fields: inout JSONFields) throws(JSONFields.Problem) {
        layout.owner = try fields.optional("name", .layout) ?? .automatic
        layout.data = try fields.optional("data", .layout) ?? .automatic
        layout.mailbox = try fields.optional("mailbox", .layout) ?? .automatic
        // A bitmap is only layout: once the list of types has been edited, the list wins.
        guard let bitmap = try fields.optional("bitmap", .hex), case .nsec(let listed) = data,
            let recorded = NSECRecord(nextName: listed.nextName, bitmap: bitmap), recorded == listed
        else { return }
        data = .nsec(recorded)
    }
}

extension JSONFields.Kind<RecordType> {
    static var type: Self { .parsed(#"a record type such as "SRV" or "TYPE99""#) }
}

extension JSONFields.Kind<RecordClass> {
    fileprivate static var recordClass: Self { .parsed(#"a class such as "IN" or "CLASS3", below 32768"#) }
}

extension JSONFields.Kind<UInt16> {
    fileprivate static var flagBits: Self {
        Self(expectation: "a 16-bit number, or an array of \(DNSFlags.namedBits.map(\.name).listed("or"))") { json in
            guard let names = json.array else { return try Self.number.convert(json) }
            let masks: [UInt16] = names.compactMap { name in
                DNSFlags.namedBits.first { $0.name == name.string?.lowercased() }?.mask
            }
            return masks.count == names.count ? masks.reduce(0, |) : nil
        }
    }
}

extension JSONFields.Kind<NameLayout> {
    fileprivate static var layout: Self {
        Self(expectation: #""full" or {"labels": N, "pointer": OFFSET}"#) { json in
            guard json.members != nil else { return json == "full" ? .uncompressed : nil }
            return try JSONFields.read(json) { (fields) throws(JSONFields.Problem) in
                try .pointer(
                    afterLabels: fields.required("labels", .number(upTo: 127)),
                    offset: fields.required("pointer", .number(upTo: 0x3fff)))
            }
        }
    }
}
