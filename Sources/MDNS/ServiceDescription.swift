/// A service to publish.
public struct ServiceDescription: Hashable, Sendable {
    /// What to do when the name is taken.
    #if compiler(>=6.2.3)
    @nonexhaustive
    #endif
    public enum ConflictPolicy: Hashable, Sendable {
        /// Take the next free name: `Name (2)`, `Name (3)` and so on.
        case rename
        /// End the registration with an error.
        case fail
    }

    /// Another machine that runs the service.
    public struct Host: Hashable, Sendable {
        /// The host's name, such as `printer` or `printer.local`.
        public var name: String
        /// The addresses to publish under that name. Leave it empty if the host answers for its name itself.
        public var addresses: [InternetAddress]
        /// Lets a host without addresses lie outside `local.`, where a slip would otherwise go unnoticed.
        package var allowsAnyDomain: Bool = false

        /// Creates a host.
        public init(name: String, addresses: [InternetAddress] = []) {
            self.name = name
            self.addresses = addresses
        }

        package func checkedName() throws(MDNSError) -> DNSName {
            if addresses.isEmpty { return try DNSName(host: name, allowsAnyDomain: allowsAnyDomain) }
            return try HostDescription(name: name, addresses: addresses).checkedName()
        }
    }

    /// The name that people see: 1 to 63 bytes of UTF-8 without control characters, or `nil` for the system's name.
    ///
    /// It is published byte for byte, and the standard asks for precomposed characters.
    public var name: String?
    /// The kind of service.
    public var type: ServiceType
    /// The port that the service listens on.
    public var port: UInt16
    /// The service's keys and values. Keep them under 1,300 bytes, so that they travel in one packet.
    public var txt: TXTRecord
    /// Subtypes to be found under as well, such as `_printer`.
    public var subtypes: [String]
    /// The machine that runs the service, or `nil` for this one.
    public var host: Host?
    /// What to do when the name is taken.
    public var onConflict: ConflictPolicy

    /// Creates a description.
    public init(
        name: String? = nil, type: ServiceType, port: UInt16, txt: TXTRecord = TXTRecord(), subtypes: [String] = [],
        host: Host? = nil, onConflict: ConflictPolicy = .rename
    ) {
        self.name = name
        self.type = type
        self.port = port
        self.txt = txt
        self.subtypes = subtypes
        self.host = host
        self.onConflict = onConflict
    }

    /// Makes the checks that publishing makes, without an engine.
    package func validate() throws(MDNSError) { _ = try names(defaultName: "service") }
}

extension ServiceDescription {
    struct Names {
        let instance: DNSName
        let pointers: [DNSName]
        let host: DNSName?
    }

    private static let mostSubtypes: Int = 1024
    /// What is left of the largest message beside a header, the longest instance name and a record's fields.
    private static let largestText: Int = Link.largestMessage - 12 - 140 - 10

    package static func check(_ txt: TXTRecord) throws(MDNSError) {
        guard txt.wireBytes.count > largestText else { return }
        throw .invalid("a TXT record may have at most \(largestText) bytes, and this one has \(txt.wireBytes.count)")
    }

    func names(defaultName: String) throws(MDNSError) -> Names {
        try Self.check(txt)
        guard subtypes.count <= Self.mostSubtypes else {
            throw .invalid("a service may have at most \(Self.mostSubtypes) subtypes")
        }
        var pointers: [DNSName] = [type.domainName]
        for subtype in subtypes { pointers.append(try type.domainName(subtype: subtype)) }
        return Names(
            instance: try type.domainName(instance: name ?? defaultName), pointers: pointers.withoutRepeats(),
            host: try host?.checkedName())
    }
}
