extension RecordData: CustomStringConvertible {
    /// The data as dig prints it. Data without a form of its own has the generic one, `\# 2 ABCD` (RFC 3597 §5).
    public var description: String {
        switch self {
        case .address(let address): return address.description
        case .ptr(let name), .cname(let name), .ns(let name): return name.description
        case .srv(let service): return "\(service.priority) \(service.weight) \(service.port) \(service.target)"
        case .txt(let text) where !text.wireBytes.isEmpty: return text.description
        case .nsec(let existing): return existing.types.reduce(into: "\(existing.nextName)") { $0 += " \($1)" }
        case .hinfo(let host): return Presentation.quoted(host.cpu) + " " + Presentation.quoted(host.operatingSystem)
        case .soa(let zone):
            return [zone.serial, zone.refresh, zone.retry, zone.expire, zone.minimum]
                .reduce(into: "\(zone.primaryServer) \(zone.mailbox)") { $0 += " \($1)" }
        case .svcb(let binding), .https(let binding):
            return binding.parameters.reduce(into: "\(binding.priority) \(binding.target)") { $0 += " \($1)" }
        case .txt, .opt, .opaque:
            if case .opaque(let opaque) = self, let named = NamedData(opaque) { return named.text }
            let bytes: [UInt8] = uncompressedBytes
            return bytes.isEmpty ? "\\# 0" : "\\# \(bytes.count) \(Presentation.hex(bytes).uppercased())"
        }
    }
}

extension TXTRecord: CustomStringConvertible {
    /// Each string in double quotes, with escapes for whatever is not printable ASCII.
    public var description: String { strings.map(Presentation.quoted).joined(separator: " ") }
}

extension ResourceRecord: CustomStringConvertible {
    /// One line of a zone file, with tabs between the fields. The flush bit and any problem stand in a comment.
    public var description: String {
        let classText: String = type == .opt ? "CLASS\(classField)" : recordClass.description
        let remarks: [String] = (cacheFlush ? ["cache-flush"] : []) + (data.problem.map { ["unreadable: \($0)"] } ?? [])
        let comment: String = remarks.isEmpty ? "" : " ; " + remarks.joined(separator: "; ")
        return "\(name)\t\(ttl)\t\(classText)\t\(type)\t\(data)\(comment)"
    }
}

extension DNSQuestion: CustomStringConvertible {
    /// Name, class and type, with tabs between them. The unicast-response bit stands in a comment.
    public var description: String {
        "\(name)\t\t\(recordClass)\t\(type)" + (unicastResponse ? " ; unicast-response" : "")
    }
}
