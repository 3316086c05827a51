/// A service that has been named on the network, but cannot be connected to because a part of it is missing.
public struct UnresolvedService: Hashable, Sendable, Identifiable {
    /// What keeps a service from being resolved.
    #if compiler(>=6.2.3)
    @nonexhaustive
    #endif
    public enum Part: Hashable, Sendable {
        /// No SRV record gives its host and port.
        case srvRecord
        /// Its SRV record has the root as its target, which says that the service is not available.
        case target
        /// Its host has given no address of the engine's families.
        case address
        /// Only its TXT record is still awaited, which takes a second at most.
        case txtRecord
    }

    /// The instance name with its type and domain.
    public let fullName: DNSName
    /// The kind of service.
    public let type: ServiceType
    /// The first part that is missing.
    public let missing: Part
    /// The host that runs the service, if that is known.
    public let host: DNSName?
    /// The port that the service listens on, if that is known.
    public let port: UInt16?
    /// The service's keys and values, if they are known.
    public let txt: TXTRecord?
    /// The names of the interfaces that the service was heard on.
    public let interfaces: [String]
    /// What is missing, as a clause for people, such as "its host nas.local has given no address".
    public let explanation: String
    /// Whether the host has said that it has no address, so that waiting will not help.
    let isAddressDenied: Bool

    /// The same as ``fullName``.
    public var id: DNSName { fullName }

    /// The name to show to people, without escapes. Bytes that are not UTF-8 become U+FFFD.
    public var name: String { String(decoding: nameBytes, as: UTF8.self) }

    /// The exact bytes of ``name``.
    public var nameBytes: [UInt8] { fullName.instanceBytes }
}
