import MDNS

/// Turns the flags of `publish`, or the JSON lines of its `--from` file, into services.
struct ServiceReader {
    /// The last two let the output of `browse --json` be published as it is.
    private static let keys: [String] = [
        "name", "type", "port", "txt", "subtypes", "host", "addresses", "event", "interfaces",
    ]

    let allowsAnyType: Bool

    func type(_ text: String) throws(MDNSError) -> ServiceType {
        try allowsAnyType ? ServiceType(lenient: text) : ServiceType(text)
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
        return ServiceDescription.Host(name: name, addresses: parsed)
    }

    func services(in lines: InputLines) async throws -> [ServiceDescription] {
        var lines: InputLines = lines
        var services: [ServiceDescription] = []
        var warning: String?
        while let line = try await lines.next() {
            if line.allSatisfy(" \t\r".utf8.contains) { continue }
            let place: String = "line \(lines.number) of \(lines.name)"
            do {
                let json: JSON = try JSON(parsing: line)
                if let key = try unknownKeys(in: json).first { warning = warning ?? "\(place): ignoring \"\(key)\"" }
                services.append(try service(from: json))
            } catch let error as JSONError {
                throw Failure.usage("\(place): \(error); each line must be one whole JSON object")
            } catch {
                throw Failure.usage("\(place): \(Failure(error).message)")
            }
        }
        guard !services.isEmpty else { throw Failure.usage("\(lines.name) lists no services") }
        if let warning { Console.warn(warning) }
        return services
    }

    /// A key that looks like a slip for one of ours is an error, because its value would be lost.
    private func unknownKeys(in json: JSON) throws(Failure) -> [String] {
        guard let members = json.members else { throw .usage("expected one JSON object on each line") }
        let unknown: [String] = members.map(\.key).filter { !Self.keys.contains($0) }
        for key in unknown {
            guard let hint = Suggestion.closest(to: key, among: Self.keys) else { continue }
            throw .usage("unknown key \"\(key)\"; did you mean \"\(hint)\"?")
        }
        return unknown
    }

    private func service(from json: JSON) throws -> ServiceDescription {
        guard let type = try string("type", in: json).map(type) else { throw Failure.usage("missing \"type\"") }
        let service: ServiceDescription = ServiceDescription(
            name: try string("name", in: json), type: type, port: try port(json["port"]), txt: try txt(json["txt"]),
            subtypes: try strings("subtypes", in: json),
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
