/// Finds and publishes peers through the system's Bonjour: mDNSResponder on Apple's systems, and Avahi on Linux.
///
/// The process sends no multicast itself, so an iOS app needs no multicast entitlement. The daemon chooses the
/// interfaces, and the addresses to publish. A missing library is thrown; a missing daemon and a denied permission are
/// reported. After those two, and after a restart of the daemon, it keeps trying until it is stopped.
public final class SystemDiscovery: PeerDiscovery {
    private let families: Set<InternetAddress.Family>
    private let log: LogHandler?
    private let load: @Sendable () throws(SessionError) -> SystemBonjour

    /// Creates the back end. The system's library is loaded when something is first published or browsed for.
    ///
    /// - Parameters:
    ///   - families: The address families to look up for the peers that are found.
    ///   - log: Hears, as warnings, of a lost daemon and of services that cannot be followed.
    public convenience init(families: Set<InternetAddress.Family> = [.ipv4, .ipv6], log: LogHandler? = nil) {
        self.init(families: families, log: log, load: SystemBonjour.shared)
    }

    init(
        families: Set<InternetAddress.Family>, log: LogHandler?,
        load: @escaping @Sendable () throws(SessionError) -> SystemBonjour
    ) {
        self.families = families
        self.log = log
        self.load = load
    }

    /// Registers the service with the daemon. It can have neither subtypes nor a host of its own.
    public func publish(
        _ service: ServiceDescription, report: @escaping @Sendable (Result<String, any Error>) -> Void
    ) throws -> any PeerPublication {
        try service.validate()
        guard service.subtypes.isEmpty, service.host == nil else {
            throw SessionError(.invalidArgument, "SystemDiscovery publishes no subtypes or hosts; MDNSEngine does")
        }
        let job = try BonjourJob(BonjourPublication(service), library: load().library, log: log) { notice in
            if case .published(let name) = notice { report(.success(name)) }
            if case .failure(let error) = notice { report(.failure(error)) }
        }
        return Publication(job: job)
    }

    /// Browses through the daemon, and logs a failure as a warning.
    public func browse(
        _ type: ServiceType, report: @escaping @Sendable (String, PeerSighting?) -> Void
    ) throws -> any PeerSearch {
        try browse(type, report: report) { [log] in log?(LogEntry(.warning, "\($0)")) }
    }

    /// Browses through the daemon.
    public func browse(
        _ type: ServiceType, report: @escaping @Sendable (String, PeerSighting?) -> Void,
        failure: @escaping @Sendable (any Error) -> Void
    ) throws -> any PeerSearch {
        guard !families.isEmpty else { throw SessionError(.invalidArgument, "a search needs an address family") }
        let bonjour: SystemBonjour = try load()
        let job = try BonjourJob(BonjourSearch(type, families: families), library: bonjour.library, log: log) {
            notice in
            if case .sighting(let key, let sighting) = notice { report(key, sighting) }
            if case .failure(let error) = notice { failure(error) }
        }
        bonjour.add(job)
        return Search(job: job, bonjour: bonjour)
    }

    /// Has Apple's daemon check the service. Avahi cannot, and loses it when its SRV record expires.
    public func reconfirm(instanceName: String, type: ServiceType) {
        try? load().reconfirm(instanceName: instanceName, type: type)
    }

    /// Finds the addresses of a `.local` host, IPv4 first. It waits for them until its task is cancelled.
    package func addresses(ofHost host: DNSName) async throws -> HostAddresses {
        let (notices, continuation) = AsyncStream.makeStream(of: BonjourNotice.self)
        let job = try BonjourJob(BonjourHostLookup(host, families: families), library: load().library, log: log) {
            continuation.yield($0)
        }
        let outcome: BonjourNotice? = await notices.first { _ in true }
        await job.stop()
        if case .addresses(let addresses) = outcome { return addresses }
        if case .failure(let error) = outcome { throw error }
        throw CancellationError()
    }

    private struct Publication: PeerPublication {
        let job: BonjourJob<BonjourPublication>

        func update(txt: TXTRecord) throws {
            try ServiceDescription.check(txt)
            job.update { $0.update(txt: txt) }
        }

        func stop() async { await job.stop() }
    }

    private struct Search: PeerSearch {
        let job: BonjourJob<BonjourSearch>
        let bonjour: SystemBonjour

        func stop() async {
            await job.stop()
            bonjour.remove(job)
        }
    }
}

extension SystemDiscovery {
    /// The back end to use unless the app names one. On iOS and visionOS our own multicast would need an entitlement from
    /// Apple. On tvOS too the system suspends apps, and only its daemon then says goodbye for them.
    @usableFromInline
    static var ifDefault: (any PeerDiscovery)? {
        #if canImport(Darwin) && !os(macOS)
        SystemDiscovery()
        #else
        nil
        #endif
    }
}
