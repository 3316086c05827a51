extension DNSName {
    static let tcpServices: DNSName = fixed("_tcp", "local")
    static let udpServices: DNSName = fixed("_udp", "local")
    /// The name whose PTR records list every service type (RFC 6763 §9).
    static let typeEnumeration: DNSName = fixed("_services", "_dns-sd", "_udp", "local")
    private static let reverseDomains: [DNSName] = [fixed("in-addr", "arpa"), fixed("ip6", "arpa")]

    /// The name under `in-addr.arpa` or `ip6.arpa` that maps an address back to its host.
    package init(reversing address: InternetAddress) {
        let bytes: [UInt8] = address.bytes.reversed()
        let labels: [String] =
            address.family == .ipv4
            ? bytes.map { String($0) } + ["in-addr", "arpa"]
            : bytes.flatMap { [String($0 & 0xf, radix: 16), String($0 >> 4, radix: 16)] } + ["ip6", "arpa"]
        self = (try? DNSName(labels: labels)) ?? .root
    }

    /// Reads `box`, `box.local` or `box.local.` as a host name.
    init(host text: String) throws(MDNSError) {
        var labels: [Substring] = text.split(separator: ".", omittingEmptySubsequences: false)
        if labels.count > 1, labels.last == "" { labels.removeLast() }
        if labels.count > 1, labels.last?.lowercased() == "local" { labels.removeLast() }
        for label in labels { try checkLabel(String(label), role: "host name") }
        guard labels.count == 1, let name = try? DNSName.local.prepending(label: labels[0].utf8) else {
            throw .invalid("the host name \(text.debugDescription) must be one label, with or without .local")
        }
        self = name
    }

    var isReverseMapping: Bool { Self.reverseDomains.contains(where: hasSuffix) }
    var firstLabelText: String { String(decoding: firstLabel ?? [], as: UTF8.self) }

    private static func fixed(_ labels: String...) -> DNSName { (try? DNSName(labels: labels)) ?? .root }
}

extension UInt8 {
    var isASCIIControl: Bool { self < 0x20 || self == 0x7f }
}

/// Checks a label that we publish or ask for against RFC 6763 §4.1.1.
func checkLabel(_ label: String, role: String) throws(MDNSError) {
    guard !label.isEmpty else { throw .invalid("a \(role) cannot be empty: it must have 1 to 63 bytes") }
    guard label.utf8.count <= DNSName.maximumLabelLength else {
        throw .invalid("a \(role) may have at most 63 bytes of UTF-8, and this one has \(label.utf8.count)")
    }
    guard !label.utf8.contains(where: \.isASCIIControl) else {
        throw .invalid("the \(role) \(label.debugDescription) cannot hold control characters")
    }
}
