/// Discovery among the peers of one process, for previews and for tests on real sockets.
///
/// Peers whose `LocalPeer`s share an instance find each other at once, and connect over 127.0.0.1. It sends no
/// multicast and needs no permission.
public final class InProcessDiscovery: PeerDiscovery {
    private struct Handle: PeerPublication, PeerSearch {
        let discovery: InProcessDiscovery
        let number: Int

        func update(txt: TXTRecord) { discovery.change { $0.update(number, txt: txt) } }
        func stop() { discovery.change { $0.remove(number) } }
    }

    private struct Directory {
        var lastNumber: Int = 0
        var services: [Int: (type: ServiceType, sighting: PeerSighting)] = [:]
        var searches: [Int: (type: ServiceType, report: @Sendable (_ key: String, PeerSighting?) -> Void)] = [:]
        var undelivered: Queue<@Sendable () -> Void> = Queue()
        /// One thread at a time delivers the reports, in order and without the lock.
        var hasDeliverer: Bool = false

        mutating func update(_ number: Int, txt: TXTRecord) {
            services[number]?.sighting.txt = txt
            if let type = services[number]?.type { announce(number, type: type) }
        }

        mutating func remove(_ number: Int) {
            searches[number] = nil
            if let type = services.removeValue(forKey: number)?.type { announce(number, type: type) }
        }

        mutating func announce(_ number: Int, type: ServiceType) {
            let sighting = services[number]?.sighting
            for search in searches.values where search.type == type {
                undelivered.append { search.report(String(number), sighting) }
            }
        }

        func freeName(like name: String, type: ServiceType) -> String {
            let taken = Set(services.values.filter { $0.type == type }.map(\.sighting.instanceName))
            guard taken.contains(name) else { return name }
            return (2...).lazy.map { "\(name) (\($0))" }.first { !taken.contains($0) } ?? name
        }

        mutating func takeReport() -> (@Sendable () -> Void)? {
            hasDeliverer = !undelivered.isEmpty
            return undelivered.popFirst()
        }
    }

    private let directory: Guarded<Directory> = Guarded(Directory())

    /// Creates an empty network.
    public init() {}

    /// Makes the service visible to this instance's browsers. A name that is taken gets a number.
    public func publish(
        _ service: ServiceDescription, report: @escaping @Sendable (Result<String, any Error>) -> Void
    ) throws -> any PeerPublication {
        guard let endpoint = Endpoint("127.0.0.1:\(service.port)") else {
            throw SessionError(.invalidArgument, "a service cannot have the port \(service.port)")
        }
        return add { directory, number in
            let name = directory.freeName(like: service.name ?? "service", type: service.type)
            let sighting = PeerSighting(instanceName: name, txt: service.txt, endpoints: [endpoint])
            directory.services[number] = (service.type, sighting)
            directory.undelivered.append { report(.success(name)) }
            directory.announce(number, type: service.type)
        }
    }

    /// Reports this instance's services of the type.
    public func browse(_ type: ServiceType, report: @escaping @Sendable (String, PeerSighting?) -> Void)
        -> any PeerSearch
    {
        add { directory, number in
            directory.searches[number] = (type, report)
            for (key, service) in directory.services.sorted(by: { $0.key < $1.key }) where service.type == type {
                directory.undelivered.append { report(String(key), service.sighting) }
            }
        }
    }

    /// Does nothing, since no service here can be out of date.
    public func reconfirm(instanceName: String, type: ServiceType) {}

    private func add(_ body: (inout Directory, _ number: Int) -> Void) -> Handle {
        var number: Int = 0
        change { directory in
            directory.lastNumber += 1
            number = directory.lastNumber
            body(&directory, number)
        }
        return Handle(discovery: self, number: number)
    }

    private func change(_ body: (inout Directory) -> Void) {
        var next: (@Sendable () -> Void)? = directory.withLock { directory in
            body(&directory)
            return directory.hasDeliverer ? nil : directory.takeReport()
        }
        while let report = next {
            report()
            next = directory.withLock { $0.takeReport() }
        }
    }
}
