import DNSWire

extension DNSMessage.Section {
    var jsonKey: String {
        switch self {
        case .answer: "answers"
        case .authority: "authorities"
        case .additional: "additionals"
        }
    }
}

extension JSON {
    /// Every field of a message, with the layout that `encode` needs to write the same bytes.
    init(message: DNSMessage) {
        self = [
            "id": JSON(message.id), "flags": .array(message.flags.names.map(JSON.string)),
            "opcode": JSON(message.flags.opcode), "rcode": JSON(message.flags.responseCode),
            "questions": .array(message.questions.map(JSON.init(question:))),
        ]
        for section in DNSMessage.Section.allCases {
            self[section.jsonKey] = .array(message[section].map { JSON(record: $0, includesLayout: true) })
        }
        if !message.trailingBytes.isEmpty { self["trailing"] = JSON(hex: message.trailingBytes) }
    }

    init(record: ResourceRecord, includesLayout: Bool = false) {
        var members: [Member] = [Member("name", JSON(text: record.name)), Member("type", JSON(text: record.type))]
        if let edns = record.edns {
            members.append(Member("udpPayloadSize", JSON(edns.udpPayloadSize)))
        } else {
            members += [
                Member("class", JSON(text: record.recordClass)), Member("cacheFlush", .bool(record.cacheFlush)),
            ]
        }
        members.append(Member("ttl", JSON(record.ttl)))
        members += JSON(data: record.data).members ?? []
        if includesLayout { members.append(Member("layout", JSON(layoutOf: record))) }
        self = .object(members)
    }

    private init(question: DNSQuestion) {
        self = [
            "name": JSON(text: question.name), "type": JSON(text: question.type),
            "class": JSON(text: question.recordClass), "unicastResponse": .bool(question.unicastResponse),
            "layout": JSON(layout: question.layout),
        ]
    }

    private init(data: RecordData) {
        switch data {
        case .address(let address): self = ["address": JSON(text: address)]
        case .ptr(let name), .cname(let name), .ns(let name): self = ["target": JSON(text: name)]
        case .srv(let service):
            self = [
                "priority": JSON(service.priority), "weight": JSON(service.weight), "port": JSON(service.port),
                "target": JSON(text: service.target),
            ]
        case .txt(let text): self = ["strings": .array(text.strings.map(JSON.init(bytes:)))]
        case .nsec(let existing):
            self = ["next": JSON(text: existing.nextName), "types": .array(existing.types.map(JSON.init(text:)))]
        case .hinfo(let host): self = ["cpu": JSON(bytes: host.cpu), "os": JSON(bytes: host.operatingSystem)]
        case .soa(let zone):
            self = [
                "primaryServer": JSON(text: zone.primaryServer), "mailbox": JSON(text: zone.mailbox),
                "serial": JSON(zone.serial), "refresh": JSON(zone.refresh), "retry": JSON(zone.retry),
                "expire": JSON(zone.expire), "minimum": JSON(zone.minimum),
            ]
        case .svcb(let binding), .https(let binding):
            let parameters: [JSON] = binding.parameters.map {
                ["key": .string(SVCBRecord.Parameter.keys.name(of: $0.key)), "hex": JSON(hex: $0.value)]
            }
            self = [
                "priority": JSON(binding.priority), "target": JSON(text: binding.target),
                "parameters": .array(parameters),
            ]
        case .opt(let options):
            self = ["options": .array(options.map { ["code": JSON($0.code), "hex": JSON(hex: $0.data)] })]
        case .opaque(let opaque):
            self = ["hex": JSON(hex: opaque.bytes)]
            self["problem"] = opaque.problem.map { ["reason": JSON(text: $0.reason), "offset": JSON($0.offset)] }
        }
    }

    private init(layoutOf record: ResourceRecord) {
        self.init(layout: record.layout)
        guard case .nsec(let existing) = record.data, existing.bitmap != existing.shortestBitmap else { return }
        self["bitmap"] = JSON(hex: existing.bitmap)
    }

    private init(layout: NameLayouts) {
        self = [:]
        for (key, part) in [("name", layout.owner), ("data", layout.data), ("mailbox", layout.mailbox)] {
            switch part {
            case .automatic: break
            case .uncompressed: self[key] = "full"
            case .pointer(let labels, let offset): self[key] = ["labels": JSON(labels), "pointer": JSON(offset)]
            }
        }
    }

    fileprivate init(text value: some CustomStringConvertible) { self = .string(value.description) }
    fileprivate init(hex bytes: [UInt8]) { self = .string(String(hex: bytes)) }
}
