/// A service type as someone typed it, taken apart so that an error can name the rule and suggest a repair.
struct ServiceTypeSpelling {
    let text: String
    let name: String
    let transport: ServiceType.Transport?

    private static let longestName: Int = 15

    init(_ text: String) throws(MDNSError) {
        self.text = text
        var labels: [String] = text.utf8.split(separator: UInt8(ascii: "."), omittingEmptySubsequences: false)
            .map { String(decoding: $0, as: UTF8.self) }
        if labels.count > 1, labels.last == "" { labels.removeLast() }
        if labels.count > 2, labels.last?.lowercased() == "local" { labels.removeLast() }
        name = labels[0].utf8.first == UInt8(ascii: "_") ? String(labels[0].unicodeScalars.dropFirst()) : labels[0]
        let second: String? = labels.dropFirst().first?.lowercased()
        transport = second == "_tcp" ? .tcp : second == "_udp" ? .udp : nil

        if labels.count > 1, second == "_sub" {
            throw error("it includes a subtype; give the plain type, and the subtype separately")
        }
        if labels.count > 2 { throw error("it must be NAME, _NAME._tcp or _NAME._udp, in the domain local") }
        if let second, transport == nil {
            let meant: String = second.contains("u") || second.contains("d") ? "_udp" : "_tcp"
            throw error("its second label must be _tcp or _udp; did you mean \("_\(name).\(meant)".debugDescription)?")
        }
        if name.isEmpty { throw error("its name must have at least 1 character") }
    }

    func error(_ reason: String) -> MDNSError {
        .invalid("\(text.debugDescription) is not a valid service type: \(reason)")
    }

    /// Applies RFC 6335 §5.1, in lowercase.
    func checkStrictRules() throws(MDNSError) {
        guard let rule = Self.brokenRule(in: name) else { return }
        let repaired: String = repairedName
        guard Self.brokenRule(in: repaired) == nil else { throw error(rule) }
        let suggestion: String = transport.map { "_\(repaired).\($0.label)" } ?? repaired
        throw error("\(rule); did you mean \"\(suggestion)\"?")
    }

    private static func brokenRule(in name: String) -> String? {
        let bytes: [UInt8] = Array(name.utf8)
        let hyphen: UInt8 = UInt8(ascii: "-")
        if !bytes.allSatisfy({ isLetter($0) || isDigit($0) || $0 == hyphen }) {
            return "its name may hold only lowercase ASCII letters, digits and hyphens"
        }
        if bytes.count > longestName { return "its name may have at most 15 characters, not \(bytes.count)" }
        if !bytes.contains(where: isLetter) { return "its name must have at least one letter" }
        if bytes.first == hyphen || bytes.last == hyphen { return "its name cannot begin or end with a hyphen" }
        if zip(bytes, bytes.dropFirst()).contains(where: { $0 == hyphen && $1 == hyphen }) {
            return "its name cannot have two hyphens in a row"
        }
        return nil
    }

    private var repairedName: String {
        let words: [String] = name.lowercased().utf8.split { !Self.isLetter($0) && !Self.isDigit($0) }
            .map { String(decoding: $0, as: UTF8.self) }
        let cut: Substring = words.joined(separator: "-").prefix(Self.longestName)
        return String(cut.last == "-" ? cut.dropLast() : cut)
    }

    private static func isLetter(_ byte: UInt8) -> Bool { (UInt8(ascii: "a")...UInt8(ascii: "z")).contains(byte) }
    private static func isDigit(_ byte: UInt8) -> Bool { (UInt8(ascii: "0")...UInt8(ascii: "9")).contains(byte) }
}
