/// Finds and publishes peers with this package's own multicast DNS.
public final class MulticastDiscovery: PeerDiscovery, @unchecked Sendable {
    /// How to make an engine, or `nil` if the app lent us one.
    private let configuration: MDNSEngine.Configuration?
    private let lock: ThreadLock = ThreadLock()
    private var engine: MDNSEngine?
    private var userCount: Int = 0
    private var browsers: [(type: ServiceType, browser: ServiceBrowser)] = []

    /// Uses an engine of its own, which runs only while an advertiser or a browser does.
    public init(configuration: MDNSEngine.Configuration = MDNSEngine.Configuration()) {
        self.configuration = configuration
    }

    /// Shares an engine that the app opens and closes.
    public init(engine: MDNSEngine) {
        configuration = nil
        self.engine = engine
    }

    /// Publishes the service on the engine.
    public func publish(
        _ service: ServiceDescription, report: @escaping @Sendable (Result<String, any Error>) -> Void
    ) throws -> any PeerPublication {
        let registration: ServiceRegistration = try startUsingEngine { try $0.publish(service) }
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
        let browser: ServiceBrowser = try startUsingEngine { try $0.browse(type) }
        lock.withLock { browsers.append((type, browser)) }
        Task { await Self.forward(browser, to: report) }
        return Search(owner: self, browser: browser)
    }

    /// Asks for the service again. A running browser loses it within 10 seconds unless it answers.
    public func reconfirm(instanceName: String, type: ServiceType) {
        let (engine, browser) = lock.withLock { (self.engine, browsers.first { $0.type == type }?.browser) }
        for service in browser?.services ?? [] where service.name == instanceName { engine?.reconfirm(service) }
    }

    private static func forward(_ browser: ServiceBrowser, to report: (String, PeerSighting?) -> Void) async {
        var keys: [DiscoveredService.ID: Int] = [:]
        var lastKey: Int = 0
        for await event in browser {
            switch event {
            case .found(let service), .updated(let service):
                lastKey += 1
                let key: Int = keys[service.id] ?? lastKey
                keys[service.id] = key
                let endpoints: [Endpoint] = service.addresses.map { Endpoint(host: $0, port: service.port) }
                report(String(key), PeerSighting(instanceName: service.name, txt: service.txt, endpoints: endpoints))
            case .lost(let service):
                if let key = keys.removeValue(forKey: service.id) { report(String(key), nil) }
            }
        }
    }

    private func startUsingEngine<Value>(_ body: (MDNSEngine) throws -> Value) throws -> Value {
        let engine: MDNSEngine = try lock.withLock {
            let engine: MDNSEngine = try self.engine ?? MDNSEngine(configuration: configuration ?? .init())
            self.engine = engine
            userCount += 1
            return engine
        }
        do {
            return try body(engine)
        } catch {
            Task { await stopUsingEngine() }
            throw error
        }
    }

    private func stopUsingEngine() async {
        let unused: MDNSEngine? = lock.withLock {
            userCount -= 1
            return userCount == 0 && configuration != nil ? engine.take() : nil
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

    private struct Search: PeerSearch {
        let owner: MulticastDiscovery
        let browser: ServiceBrowser

        func stop() async {
            browser.close()
            owner.lock.withLock { owner.browsers.removeAll { $0.browser === browser } }
            await owner.stopUsingEngine()
        }
    }
}
