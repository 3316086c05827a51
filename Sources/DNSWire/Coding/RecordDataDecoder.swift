extension RecordData {
    /// Reads all of `region` as data of `type`. What cannot be read is kept as bytes, with the reason.
    init(_ type: RecordType, from region: WireReader, _ names: inout RecentNames, _ layout: inout NameLayouts) {
        var reader: WireReader = region
        do {
            let data: RecordData = try reader.readData(type, &names, &layout)
            guard reader.remaining == 0 else {
                self.init(
                    type, keeping: region, DNSDecodingError(.excessData(length: reader.remaining), at: reader.offset))
                return
            }
            self = data
        } catch {
            self.init(type, keeping: region, error)
        }
    }

    private init(_ type: RecordType, keeping region: WireReader, _ problem: DNSDecodingError) {
        var opaque: OpaqueRecord = OpaqueRecord(type: type, bytes: region.unreadBytes)
        opaque.problem = problem
        self = .opaque(opaque)
    }
}

extension WireReader {
    fileprivate mutating func readData(
        _ type: RecordType, _ names: inout RecentNames, _ layout: inout NameLayouts
    ) throws(DNSDecodingError) -> RecordData {
        switch type {
        case .a: return .address(InternetAddress(ipv4: try read()))
        case .aaaa:
            var address: WireReader = try readRegion(16)
            return .address(try InternetAddress(high: address.read(), low: address.read()))
        case .ptr: return .ptr(try names.read(from: &self, layout: &layout.data))
        case .srv:
            return .srv(
                try SRVRecord(
                    priority: read(), weight: read(), port: read(),
                    target: names.read(from: &self, layout: &layout.data)
                ))
        case .txt:
            let whole: WireReader = self
            while remaining > 0 { try skip(Int(read(UInt8.self))) }
            return .txt(TXTRecord(validWireBytes: whole.unreadBytes))
        case .nsec:
            return .nsec(
                try NSECRecord(nextName: names.read(from: &self, layout: &layout.data), validBitmap: readTypeBitmap()))
        case .cname: return .cname(try names.read(from: &self, layout: &layout.data))
        case .ns: return .ns(try names.read(from: &self, layout: &layout.data))
        case .hinfo: return .hinfo(try HINFORecord(validCPU: readString(), operatingSystem: readString()))
        case .soa:
            return .soa(
                try SOARecord(
                    primaryServer: names.read(from: &self, layout: &layout.data),
                    mailbox: names.read(from: &self, layout: &layout.mailbox), serial: read(), refresh: read(),
                    retry: read(), expire: read(), minimum: read()))
        case .svcb, .https:
            let binding: SVCBRecord = try SVCBRecord(
                priority: read(), target: names.read(from: &self, layout: &layout.data),
                parameters: readTaggedValues(SVCBRecord.Parameter.init))
            return type == .svcb ? .svcb(binding) : .https(binding)
        case .opt: return .opt(try readTaggedValues(EDNSOption.init))
        default:
            let named: NamedData? = try NamedData(type, from: &self, layout: &layout)
            let bytes: [UInt8] = if let named { named.bytes } else { try readRegion(remaining).unreadBytes }
            return .opaque(OpaqueRecord(type: type, bytes: bytes))
        }
    }

    mutating func readTypeBitmap() throws(DNSDecodingError) -> [UInt8] {
        let whole: WireReader = self
        while remaining > 0 {
            let blockStart: Int = try skip(1)
            let length: Int = Int(try read(UInt8.self))
            guard length <= 32 else { throw DNSDecodingError(.oversizedBitmapBlock(length: length), at: blockStart) }
            try skip(length)
        }
        return whole.unreadBytes
    }

    private mutating func readString() throws(DNSDecodingError) -> [UInt8] {
        try readRegion(Int(read(UInt8.self))).unreadBytes
    }

    private mutating func readTaggedValues<Value>(
        _ make: (UInt16, [UInt8]) -> Value
    ) throws(DNSDecodingError) -> [Value] {
        var values: [Value] = []
        while remaining > 0 { values.append(try make(read(), readRegion(Int(read(UInt16.self))).unreadBytes)) }
        return values
    }
}
