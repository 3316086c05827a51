import DNSWire

extension Seeded {
    /// Labels come from a small pool, so that names share suffixes and differ in case.
    mutating func name() -> DNSName {
        let pool = ["local", "LOCAL", "_tcp", "_ipp", "a", "Lab 2.1 \\ East", "é"].map { Array($0.utf8) }
        return try! DNSName(
            labels: (0..<below(5)).map { _ in below(6) == 0 ? [number()] + bytes(upTo: 40) : pick(pool) })
    }

    mutating func recordData() -> RecordData {
        switch below(13) {
        case 0: .address(InternetAddress(ipv4: number()))
        case 1: .address(InternetAddress(high: number(), low: number()))
        case 2: .ptr(name())
        case 3: .cname(name())
        case 4: .ns(name())
        case 5: .srv(SRVRecord(priority: number(), weight: number(), port: number(), target: name()))
        case 6: .txt(try! TXTRecord(strings: (0..<below(4)).map { _ in bytes(upTo: 30) }))
        case 7: .nsec(NSECRecord(nextName: name(), types: (0..<below(4)).map { _ in RecordType(rawValue: number()) }))
        case 8: .hinfo(HINFORecord(cpu: bytes(upTo: 9), operatingSystem: bytes(upTo: 9))!)
        case 9:
            .soa(
                SOARecord(
                    primaryServer: name(), mailbox: name(), serial: number(), refresh: number(), retry: number(),
                    expire: number(), minimum: number()))
        case 10: pick([RecordData.svcb, RecordData.https])(binding())
        case 11: .opt((0..<below(3)).map { _ in EDNSOption(code: number(), data: bytes(upTo: 12)) })
        default: .opaque(OpaqueRecord(type: RecordType(rawValue: number() | 0x100), bytes: bytes(upTo: 20)))
        }
    }

    mutating func message() -> DNSMessage {
        var message = DNSMessage(id: number(), flags: DNSFlags(rawValue: number()))
        message.questions = (0..<below(3)).map { _ in
            DNSQuestion(
                name: name(), type: RecordType(rawValue: number()), recordClass: RecordClass(rawValue: number()),
                unicastResponse: below(2) == 0)
        }
        for section in DNSMessage.Section.allCases {
            message[section] = (0..<below(4)).map { _ in
                ResourceRecord(
                    name: name(), ttl: number(), cacheFlush: below(2) == 0,
                    recordClass: RecordClass(rawValue: number()),
                    data: recordData())
            }
        }
        if below(8) == 0 { message.trailingBytes = bytes(upTo: 5) }
        return message
    }

    private mutating func binding() -> SVCBRecord {
        SVCBRecord(
            priority: number(), target: name(),
            parameters: (0..<below(3)).map { _ in .init(key: UInt16(below(9)), value: bytes(upTo: 17)) })
    }
}
