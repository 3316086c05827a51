/// A kind of service, such as `_ipp._tcp`. Types are compared without regard to ASCII case.
public struct ServiceType: Hashable, Sendable, CustomStringConvertible {
    /// The second label of a type. RFC 6763 §7 files everything that is not TCP under UDP.
    public enum Transport: Hashable, Sendable {
        /// `_tcp`
        case tcp
        /// `_udp`
        case udp

        var label: String { self == .tcp ? "_tcp" : "_udp" }
    }

    /// The name without its underscore, such as `ipp`.
    public let name: String
    /// The protocol that the service runs on.
    public let transport: Transport
    /// The name that browsers ask for, such as `_ipp._tcp.local.`.
    public let domainName: DNSName

    /// Parses `chat`, `_chat._tcp` or `_chat._tcp.local.`, which all spell one type.
    ///
    /// The name must have 1 to 15 characters from lowercase ASCII letters, digits and hyphens, at least one letter,
    /// and no hyphen first, last or doubled.
    public init(_ text: String) throws(MDNSError) {
        try self.init(text, defaultTransport: .tcp)
    }

    /// Parses a type whose name may break the rules, as those of real devices do: `_spotify-social-listening._tcp`.
    public init(lenient text: String) throws(MDNSError) {
        try self.init(text, defaultTransport: .tcp, isLenient: true)
    }

    package init(_ text: String, defaultTransport: Transport, isLenient: Bool = false) throws(MDNSError) {
        let spelling: ServiceTypeSpelling = try ServiceTypeSpelling(text)
        if !isLenient { try spelling.checkStrictRules() }
        let transport: Transport = spelling.transport ?? defaultTransport
        guard let domainName = try? DNSName(labels: ["_" + spelling.name, transport.label, "local"]),
            let type = ServiceType(domainName: domainName)
        else {
            throw spelling.error("its name must have 1 to 62 bytes and no control characters")
        }
        self = type
    }

    /// Reads `_name._tcp.local.` or `_name._udp.local.`, and nothing else.
    package init?(domainName: DNSName) {
        guard domainName.labelCount == 3, let label = domainName.firstLabel, label.count > 1,
            label.first == UInt8(ascii: "_"), !label.contains(where: \.isASCIIControl),
            let name = String(exactlyUTF8: label.dropFirst())
        else { return nil }
        if domainName.hasSuffix(.tcpServices) {
            transport = .tcp
        } else if domainName.hasSuffix(.udpServices) {
            transport = .udp
        } else {
            return nil
        }
        self.name = name
        self.domainName = domainName
    }

    /// The type as `_name._tcp` or `_name._udp`.
    public var description: String { "_\(name).\(transport.label)" }

    /// Whether both have the same domain name.
    public static func == (left: ServiceType, right: ServiceType) -> Bool { left.domainName == right.domainName }

    /// Hashes the domain name.
    public func hash(into hasher: inout Hasher) { hasher.combine(domainName) }

    /// The name that browsers of a subtype ask for (RFC 6763 §7.1).
    func domainName(subtype: String) throws(MDNSError) -> DNSName {
        try checkLabel(subtype, role: "subtype")
        guard let name = try? domainName.prepending(label: "_sub").prepending(label: subtype) else {
            throw .invalid("the subtype \(subtype.debugDescription) does not fit in a name")
        }
        return name
    }

    func domainName(instance: String) throws(MDNSError) -> DNSName {
        try checkLabel(instance, role: "service name")
        guard let name = try? domainName.prepending(label: instance) else {
            throw .invalid("the service name \(instance.debugDescription) does not fit in a name")
        }
        return name
    }
}
