extension WireEncoder {
    mutating func write(_ data: RecordData, layout: NameLayouts) {
        switch data {
        case .address(let address) where address.family == .ipv4: write(integer: UInt32(address.low))
        case .address(let address):
            write(integer: address.high)
            write(integer: address.low)
        case .ptr(let name), .cname(let name), .ns(let name): write(name, layout: layout.data)
        case .srv(let service):
            write(integer: service.priority)
            write(integer: service.weight)
            write(integer: service.port)
            write(service.target, layout: layout.data, mayCompress: compressesMulticastOnlyNames)
        case .txt(let text): write(bytes: text.wireBytes)
        case .nsec(let existing):
            write(existing.nextName, layout: layout.data, mayCompress: compressesMulticastOnlyNames)
            write(bytes: existing.bitmap)
        case .hinfo(let host):
            for string in [host.cpu, host.operatingSystem] { write(bytes: [UInt8(string.count)] + string) }
        case .soa(let zone):
            write(zone.primaryServer, layout: layout.data)
            write(zone.mailbox, layout: layout.mailbox)
            for field in [zone.serial, zone.refresh, zone.retry, zone.expire, zone.minimum] { write(integer: field) }
        case .svcb(let binding), .https(let binding):
            write(integer: binding.priority)
            write(binding.target, layout: layout.data, mayCompress: false)
            for parameter in binding.parameters { write(tag: parameter.key, value: parameter.value) }
        case .opt(let options):
            for option in options { write(tag: option.code, value: option.data) }
        case .opaque(let opaque):
            guard let named = NamedData(opaque) else { return write(bytes: opaque.bytes) }
            if let preference = named.preference { write(integer: preference) }
            write(named.name, layout: layout.data, mayCompress: false)
            if let second = named.secondName { write(second, layout: layout.mailbox, mayCompress: false) }
        }
    }

    private mutating func write(tag: UInt16, value: [UInt8]) {
        write(integer: tag)
        // A value too long for this field also overflows the record's length, which is where it is refused.
        write(integer: UInt16(clamping: value.count))
        write(bytes: value)
    }
}
