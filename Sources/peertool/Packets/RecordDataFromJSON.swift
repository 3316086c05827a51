import DNSWire

extension RecordData {
    /// Reads the keys of a record that belong to its type. Any type may give its data as `hex` instead.
    init(_ type: RecordType, fields: inout JSONFields) throws(JSONFields.Problem) {
        switch fields.has("hex") ? nil : type {
        case .a: self = .address(try fields.required("address", .address(.ipv4)))
        case .aaaa: self = .address(try fields.required("address", .address(.ipv6)))
        case .ptr: self = .ptr(try fields.required("target", .name))
        case .cname: self = .cname(try fields.required("target", .name))
        case .ns: self = .ns(try fields.required("target", .name))
        case .srv:
            self = .srv(
                try SRVRecord(
                    priority: fields.optional("priority", .number) ?? 0,
                    weight: fields.optional("weight", .number) ?? 0,
                    port: fields.required("port", .number), target: fields.required("target", .name)))
        case .txt: self = .txt(try fields.optional("strings", .strings) ?? TXTRecord())
        case .nsec:
            self = .nsec(
                try NSECRecord(
                    nextName: fields.required("next", .name), types: fields.required("types", .array(of: .type))))
        case .hinfo:
            guard
                let host = try HINFORecord(
                    cpu: fields.required("cpu", .text), operatingSystem: fields.required("os", .text))
            else { throw fields.problem("cpu", "this string and os each hold at most 255 bytes") }
            self = .hinfo(host)
        case .soa:
            self = .soa(
                try SOARecord(
                    primaryServer: fields.required("primaryServer", .name), mailbox: fields.required("mailbox", .name),
                    serial: fields.required("serial", .number), refresh: fields.required("refresh", .number),
                    retry: fields.required("retry", .number), expire: fields.required("expire", .number),
                    minimum: fields.required("minimum", .number)))
        case .svcb, .https:
            let binding: SVCBRecord = try SVCBRecord(
                priority: fields.required("priority", .number), target: fields.required("target", .name),
                parameters: fields.objects("parameters") { (parameter) throws(JSONFields.Problem) in
                    try .init(
                        key: parameter.required("key", .parameterKey), value: parameter.optional("hex", .hex) ?? [])
                })
            self = type == .svcb ? .svcb(binding) : .https(binding)
        case .opt:
            self = .opt(
                try fields.objects("options") { (option) throws(JSONFields.Problem) in
                    try EDNSOption(code: option.required("code", .number), data: option.optional("hex", .hex) ?? [])
                })
        default:
            self = .opaque(OpaqueRecord(type: type, bytes: try fields.required("hex", .hex)))
            fields.ignore("problem")
        }
    }
}

extension JSONFields.Kind<InternetAddress> {
    fileprivate static func address(_ family: InternetAddress.Family) -> Self {
        Self(expectation: family == .ipv4 ? "an IPv4 address" : "an IPv6 address without a zone") { json in
            json.string.flatMap(InternetAddress.init).flatMap { $0.family == family ? $0 : nil }
        }
    }
}

extension JSONFields.Kind<TXTRecord> {
    fileprivate static var strings: Self {
        let list: JSONFields.Kind<[[UInt8]]> = .array(of: .text)
        return Self(expectation: list.expectation) { json in
            try list.convert(json).map { $0.isEmpty ? .zeroLength : try TXTRecord(strings: $0) }
        }
    }
}

extension JSONFields.Kind<UInt16> {
    fileprivate static var parameterKey: Self {
        Self(expectation: #"a key such as "alpn" or "key7""#) { json in
            try json.string.flatMap(SVCBRecord.Parameter.keys.value(of:)) ?? Self.number.convert(json)
        }
    }
}
