import MDNS

/// Turns the flags of `publish`, or the JSON of a `--from` file, into services.
struct ServiceReader {
    private static let keys: [String] = ["name", "type", "port", "txt", "subtypes", "host", "addresses"]
    /// These let the output of `browse --json` be published as it is. Its unresolved services are skipped.
    private static let ignoredKeys: [String] = ["event", "interfaces", "key", "undialable"]

    let allowsAnyType: Bool

    func type(_ text: String) throws(MDNSError) -> SubtypedType {
        try SubtypedType(text, isLenient: allowsAnyType)
    }

    func host(_ name: String?, at addresses: [String]) throws -> ServiceDescription.Host? {
        guard let name else {
            if addresses.isEmpty { return nil }
            throw Failure.usage("an address needs the name of the host that has it (--host)")
        }
        let parsed: [InternetAddress] = try addresses.map { text in
            guard let address = InternetAddress(text.splitOnce(at: "%").head) else {
                throw Failure.usage("'\(text)' is not an IPv4 or IPv6 address")
            }
            return address
        }
        return ServiceDescription.Host(name: name.precomposed, addresses: parsed)
    }

    /// Takes objects or arrays of them, each on a line or indented over several.
    func catalogue(in lines: InputLines) async throws -> Catalogue {
        var (lines, documents, catalogue) = (lines, JSONDocuments(), Catalogue())
        while let line = try await lines.next() {
            for document in documents.add(line, number: lines.number) { try add(document, of: lines.name, &catalogue) }
        }
        for document in documents.finish() { try add(document, of: lines.name, &catalogue) }
        guard !catalogue.isEmpty else { throw Failure.usage("\(lines.name) lists no services") }
        return catalogue
    }

    private func add(_ document: JSONDocuments.Document, of file: String, _ catalogue: inout Catalogue) throws(Failure)
    {
        let json: JSON
        do { json = try JSON(parsing: document.bytes) } catch {
            let (line, column): (Int, Int) = document.position(of: error)
            throw .usage("line \(line) of \(file): \(JSONError(problem: error.problem, column: column))")
        }
        for (index, entry) in (json.array ?? [json]).enumerated() {
            var place: String {
                "line \(document.firstLine) of \(file)" + (json.array == nil ? "" : ": entry \(index + 1) of the array")
            }
            if case .string(let event) = entry["event"], event.hasPrefix("unresolved") { continue }
            do {
                if let key = try unknownKeys(in: entry).first, catalogue.warnings.isEmpty {
                    catalogue.warnings.append("\(place): ignoring \"\(key)\"")
                }
                if let host = try lonelyHost(in: entry) {
                    catalogue.hosts.append(host)
                } else {
                    catalogue.services.append(try service(from: entry))
                }
            } catch {
                throw .usage("\(place): \(Failure(error).message)")
            }
        }
    }

    /// A host name with its addresses, and nothing of a service.
    private func lonelyHost(in json: JSON) throws -> HostDescription? {
        guard ["name", "type", "port", "txt", "subtypes"].allSatisfy({ json[$0] == nil }),
            let host = try host(string("host", in: json), at: strings("addresses", in: json))
        else { return nil }
        guard !host.addresses.isEmpty else {
            throw Failure.usage("a \"host\" by itself needs \"addresses\"; --hostname names this machine")
        }
        let description = HostDescription(name: host.name, addresses: host.addresses)
        try description.validate()
        return description
    }

    /// A key that looks like a slip for one of ours is an error, because its value would be lost.
    private func unknownKeys(in json: JSON) throws(Failure) -> [String] {
        guard let members = json.members else { throw .usage("expected one JSON object for each service") }
        let unknown: [String] = members.map(\.key).filter { !(Self.keys + Self.ignoredKeys).contains($0) }
        for key in unknown {
            guard let hint = Suggestion.closest(to: key, among: Self.keys) else { continue }
            throw .usage("unknown key \"\(key)\"; did you mean \"\(hint)\"?")
        }
        return unknown
    }

    private func service(from json: JSON) throws -> ServiceDescription {
        guard let type = try string("type", in: json).map(type) else { throw Failure.usage("missing \"type\"") }
        let service: ServiceDescription = ServiceDescription(
            name: try string("name", in: json)?.precomposed, type: type.base, port: try port(json["port"]),
            txt: try txt(json["txt"]), subtypes: type.subtypes(and: try strings("subtypes", in: json)),
            host: try host(string("host", in: json), at: strings("addresses", in: json)))
        try service.validate()
        return service
    }

    private func string(_ key: String, in json: JSON) throws(Failure) -> String? {
        guard let value = json[key], value != .null else { return nil }
        guard let text = value.string else { throw .usage("\"\(key)\" must be a string, not \(value)") }
        return text
    }

    private func strings(_ key: String, in json: JSON) throws(Failure) -> [String] {
        guard let value = json[key], value != .null else { return [] }
        guard let texts = value.array?.compactMap(\.string), texts.count == value.array?.count else {
            throw .usage("\"\(key)\" must be an array of strings, not \(value)")
        }
        return texts
    }

    private func port(_ value: JSON?) throws(Failure) -> UInt16 {
        guard let value else { throw .usage("missing \"port\"") }
        guard let port = value.integer.flatMap(UInt16.init(exactly:)) ?? value.string.flatMap({ UInt16($0) }) else {
            throw .usage("\"port\" must be a whole number from 0 to 65535, not \(value)")
        }
        return port
    }

    private func txt(_ value: JSON?) throws -> TXTRecord {
        guard let value, value != .null else { return TXTRecord() }
        if let strings = value.array?.compactMap(\.bytes), strings.count == value.array?.count {
            return try TXTRecord(pairs: strings.map(TXTRecord.Pair.init(splitting:)))
        }
        guard let members = value.members else {
            throw Failure.usage("\"txt\" must be an object such as {\"key\":\"value\"}, not \(value)")
        }
        return try TXTRecord(pairs: members.map(pair))
    }

    private func pair(_ member: JSON.Member) throws(Failure) -> TXTRecord.Pair {
        if let bytes = member.value.bytes { return TXTRecord.Pair(key: member.key, bytes: bytes) }
        switch member.value {
        case .null: return TXTRecord.Pair(key: member.key)
        case .integer, .bool: return TXTRecord.Pair(key: member.key, value: member.value.description)
        // A fraction is refused because its spelling is lost: version 1.10 would become 1.1.
        default: throw .usage("the TXT value of \"\(member.key)\" must be a string, null or {\"hex\":\"ff00\"}")
        }
    }
}
