/// Finds and publishes peers with this package's own multicast DNS.
///
/// Its services point at a random host name, unless the engine's configuration names one.
public final class MulticastDiscovery: PeerDiscovery {
    private struct State {
        var engine: MDNSEngine?
        var userCount: Int = 0
        var browsers: [(type: ServiceType, browser: ServiceBrowser)] = []
    }

    let configuration: MDNSEngine.Configuration
    private let ownsEngine: Bool
    private let makeEngine: @Sendable (MDNSEngine.Configuration) throws -> MDNSEngine
    /// An engine's own default has the machine's name in it, which is often its owner's.
    private let randomHostName: String = "peer-" + String(UInt64.random(in: 1 << 44..<1 << 48), radix: 16)
    private let state: Guarded<State> = Guarded(State())

    /// Uses an engine of its own, which runs only while an advertiser or a browser does.
    public convenience init(configuration: MDNSEngine.Configuration = MDNSEngine.Configuration()) {
        self.init(configuration: configuration) { try MDNSEngine(configuration: $0) }
    }

    /// Shares an engine that the app opens and closes.
    public convenience init(engine: MDNSEngine) {
        self.init(configuration: engine.configuration, ownsEngine: false) { _ in engine }
    }

    init(
        configuration: MDNSEngine.Configuration, ownsEngine: Bool = true,
        makeEngine: @escaping @Sendable (MDNSEngine.Configuration) throws -> MDNSEngine
    ) {
        self.configuration = configuration
        self.ownsEngine = ownsEngine
        self.makeEngine = makeEngine
    }

    /// Publishes the service on the engine.
    public func publish(
        _ service: ServiceDescription, report: @escaping @Sendable (Result<String, any Error>) -> Void
    ) throws -> any PeerPublication {
        let registration: ServiceRegistration = try startUsingEngine { engine in
            guard configuration.hostName == nil, service.host == nil else { return try engine.publish(service) }
            return try engine.publish(service, onOwnHostNamed: randomHostName)
        }
        Task {
            for await event in registration {
                switch event {
                case .published(let name), .renamed(let name): report(.success(name))
                case .failed(let error): report(.failure(error))
                }
            }
        }
        return Publication(owner: self, registration: registration)
    }

    /// Browses on the engine.
    public func browse(
        _ type: ServiceType, report: @escaping @Sendable (String, PeerSighting?) -> Void
    ) throws -> any PeerSearch {
        try browse(type, report: report) { _ in }
    }

    /// Browses on the engine, and calls `failure` each time that the system starts to deny multicast. The search
    /// carries on, and finds services again once the denial ends.
    public func browse(
        _ type: ServiceType, report: @escaping @Sendable (String, PeerSighting?) -> Void,
        failure: @escaping @Sendable (any Error) -> Void
    ) throws -> any PeerSearch {
        let browser: ServiceBrowser = try startUsingEngine { try $0.browse(type) }
        state.withLock { $0.browsers.append((type, browser)) }
        Task { await Self.forward(browser, to: report, failure: failure) }
        return Search(owner: self, browser: browser)
    }

    /// Asks for the service again. A running browser loses it within 10 seconds unless it answers.
    public func reconfirm(instanceName: String, type: ServiceType) {
        let (engine, browser) = state.withLock { ($0.engine, $0.browsers.first { $0.type == type }?.browser) }
        for service in browser?.services ?? [] where service.name == instanceName { engine?.reconfirm(service) }
    }

    private static func forward(
        _ browser: ServiceBrowser, to report: (String, PeerSighting?) -> Void, failure: (any Error) -> Void
    ) async {
        var keys: [DiscoveredService.ID: Int] = [:]
        var lastKey: Int = 0
        while let outcome = await browser.nextOutcome() {
            switch outcome {
            case .success(.found(let service)), .success(.updated(let service)):
                lastKey += 1
                let key: Int = keys[service.id] ?? lastKey
                keys[service.id] = key
                let endpoints: [Endpoint] = service.addresses.map { Endpoint(host: $0, port: service.port) }
                var sighting = PeerSighting(instanceName: service.name, txt: service.txt, endpoints: endpoints)
                sighting.objections = service.hostAddresses.objections
                report(String(key), sighting)
            case .success(.lost(let service)):
                if let key = keys.removeValue(forKey: service.id) { report(String(key), nil) }
            case .success(.unresolved), .success(.unresolvedEnded):
                break
            case .failure(let error):
                failure(error)
            }
        }
    }

    private func startUsingEngine<Value>(_ body: (MDNSEngine) throws -> Value) throws -> Value {
        let engine: MDNSEngine = try retainEngine()
        do {
            return try body(engine)
        } catch {
            Task { await stopUsingEngine() }
            throw error
        }
    }

    private func retainEngine() throws -> MDNSEngine {
        // A new engine logs at once, and the app's handler may call back into this object.
        let heldLog: HeldLog? = configuration.log.map(HeldLog.init)
        defer { heldLog?.release() }
        var settings: MDNSEngine.Configuration = configuration
        if let heldLog { settings.log = { heldLog.log($0) } }
        return try state.withLock { state in
            let engine: MDNSEngine = try state.engine ?? makeEngine(settings)
            state.engine = engine
            state.userCount += 1
            return engine
        }
    }

    private func stopUsingEngine() async {
        let unused: MDNSEngine? = state.withLock { state in
            state.userCount -= 1
            return state.userCount == 0 && ownsEngine ? state.engine.take() : nil
        }
        await unused?.close()
    }

    private struct Publication: PeerPublication {
        let owner: MulticastDiscovery
        let registration: ServiceRegistration

        func update(txt: TXTRecord) throws { try registration.update(txt: txt) }

        func stop() async {
            registration.close()
            await owner.stopUsingEngine()
        }
    }

    struct Search: PeerSearch {
        let owner: MulticastDiscovery
        let browser: ServiceBrowser

        func stop() async {
            browser.close()
            owner.state.withLock { $0.browsers.removeAll { $0.browser === browser } }
            await owner.stopUsingEngine()
        }
    }
}
