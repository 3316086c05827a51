/// Publishes and finds services with Multicast DNS. It needs no daemon and no privileges.
///
/// Any number of registrations, browsers and look-ups share one engine, with its sockets and its cache. It runs until
/// ``close()``; ``withEngine(configuration:_:)`` closes it for you.
public final class MDNSEngine: Sendable {
    package let configuration: Configuration
    let driver: EngineDriver

    /// Opens the sockets and starts listening. It succeeds without a network, and uses interfaces as they appear.
    public convenience init(configuration: Configuration = Configuration()) throws(MDNSError) {
        try self.init(
            configuration: configuration, transport: MulticastTransport(configuration: configuration, on: .discovery))
    }

    init(configuration: Configuration, transport: any Transport) throws(MDNSError) {
        self.configuration = configuration
        driver = try EngineDriver(configuration: configuration, transport: transport)
    }

    /// Runs `body` with an engine, and closes the engine when `body` returns or throws.
    public nonisolated(nonsending) static func withEngine<Value>(
        configuration: Configuration = Configuration(),
        _ body: nonisolated(nonsending) (MDNSEngine) async throws -> Value
    ) async throws -> Value {
        let engine: MDNSEngine = try MDNSEngine(configuration: configuration)
        do {
            let value: Value = try await body(engine)
            await engine.close()
            return value
        } catch {
            await engine.close()
            throw error
        }
    }

    /// Says goodbye to everything published, ends every sequence and closes the sockets, even in a cancelled task.
    public func close() async { await driver.close() }

    /// The name that this engine's services point at. It changes if another host turns out to have it.
    public var hostName: DNSName { driver.loop.withLock { driver.core.responder.hostName } }

    /// Starts to publish a service. The registration says when it is visible, and under which name.
    public func publish(_ service: ServiceDescription) throws(MDNSError) -> ServiceRegistration {
        try publish([service])[0]
    }

    /// Starts to publish all of the services, in as few packets as they fit in, or throws and publishes none.
    public func publish(_ services: [ServiceDescription]) throws(MDNSError) -> [ServiceRegistration] {
        try driver.perform { () throws(MDNSError) in try driver.register(services) }
    }

    /// Publishes a service that points at a further name of this machine, which lasts as long as any service does.
    package func publish(_ service: ServiceDescription, onOwnHostNamed name: String) throws(MDNSError)
        -> ServiceRegistration
    {
        var service: ServiceDescription = service
        service.host = ServiceDescription.Host(name: name)
        return try driver.perform { () throws(MDNSError) in
            let host: ClaimID = try driver.core.hold(HostDescription(name: name))
            defer { driver.core.release(host: host) }
            return try driver.register([service])[0]
        }
    }

    /// Starts to publish a host name. A service points at it if its `host` has that name and no addresses.
    public func publishHost(_ host: HostDescription) throws(MDNSError) -> HostRegistration {
        try driver.perform { () throws(MDNSError) in try driver.hold(host) }
    }

    /// Follows the services of one type, or only those of them that have a subtype such as `_printer`.
    public func browse(_ type: ServiceType, subtype: String? = nil) throws(MDNSError) -> ServiceBrowser {
        let name: DNSName = if let subtype { try type.domainName(subtype: subtype) } else { type.domainName }
        return try driver.perform { driver.browse(.browse(name, type)) }
    }

    /// Follows the services of several types in one sequence, and if asked also those that do not resolve.
    public func browse(
        types: [ServiceType], subtype: String? = nil, includingUnresolved: Bool = false
    ) throws(MDNSError) -> ServiceBrowser {
        guard !types.isEmpty else { throw .invalid("a browse needs a type; browseAllTypes() follows every one") }
        var targets: [(name: DNSName, type: ServiceType)] = []
        for type in types.withoutRepeats() {
            let name: DNSName = if let subtype { try type.domainName(subtype: subtype) } else { type.domainName }
            targets.append((name, type))
        }
        return try driver.perform { driver.browse(.browseSeveral(targets), includingUnresolved: includingUnresolved) }
    }

    /// Follows the services of every type, and if asked also those that do not resolve.
    public func browseAllTypes(includingUnresolved: Bool = false) throws(MDNSError) -> ServiceBrowser {
        try driver.perform { driver.browse(.browseAllTypes, includingUnresolved: includingUnresolved) }
    }

    /// Follows the answers to any question about a name under `local.` or a reverse-mapping name.
    public func query(_ name: DNSName, type: RecordType) throws(MDNSError) -> RecordQuery {
        try name.checkIsLinkLocal()
        return try driver.perform { driver.query(Question(name, type)) }
    }

    /// Reports that a service did not respond. It is asked for again, and lost in ten seconds unless it answers.
    public func reconfirm(_ service: DiscoveredService) {
        try? driver.perform { driver.core.reconfirm(service) }
    }

    /// How many records a closing engine has yet to withdraw.
    package var unsentGoodbyes: Int { driver.loop.withLock { driver.core.responder.goodbyeCount } }

    /// Whether the owner of a name has said that it has no record of this type.
    package func isDenied(_ name: DNSName, type: RecordType) -> Bool {
        driver.loop.withLock { driver.core.discovery.isDenied(Question(name, type)) }
    }
}

extension DNSName {
    /// Multicast answers for global names could come from anyone on the link (RFC 6762 §13).
    func checkIsLinkLocal() throws(MDNSError) {
        guard !isLinkLocal else { return }
        throw .invalid("\(self) is not a Multicast DNS name: it must end in .local")
    }
}
