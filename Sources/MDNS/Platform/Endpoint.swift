/// An IP address and a port.
public struct Endpoint: Hashable, Sendable, LosslessStringConvertible {
    /// The address, with its interface where it needs one.
    public var host: ScopedAddress
    /// The TCP or UDP port.
    public var port: UInt16

    /// Creates an endpoint.
    public init(host: ScopedAddress, port: UInt16) {
        self.host = host
        self.port = port
    }

    package init(_ address: InternetAddress, port: UInt16, interfaceIndex: UInt32 = 0) {
        self.init(host: ScopedAddress(address, interfaceIndex: interfaceIndex), port: port)
    }

    /// Parses `192.0.2.1:4000` or `[fe80::1%eth0]:4000`.
    public init?(_ text: String) {
        guard let colon = text.lastIndex(of: ":") else { return nil }
        let digits: Substring = text[colon...].dropFirst()
        let isBracketed: Bool = text.hasPrefix("[") && text[..<colon].hasSuffix("]")
        let hostText: Substring = isBracketed ? text[..<colon].dropFirst().dropLast() : text[..<colon]
        guard digits.allSatisfy(\.isNumber), let port = UInt16(digits), let host = ScopedAddress(String(hostText)),
            isBracketed == (host.address.family == .ipv6)
        else { return nil }
        self.init(host: host, port: port)
    }

    /// The form that `init(_:)` parses.
    public var description: String { family == .ipv6 ? "[\(host)]:\(port)" : "\(host):\(port)" }

    package var family: InternetAddress.Family { host.address.family }
}
