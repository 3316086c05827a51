import Session

/// Which services each search of a test network sees, as multicast DNS would have it. It belongs to the loop's lock.
final class SimulatedDirectory {
    typealias Report = @Sendable (_ key: String, PeerSighting?) -> Void

    private struct Service {
        let number: Int
        let machine: SimulatedMachine
        let type: ServiceType
        var sighting: PeerSighting
    }

    private final class Search {
        let number: Int
        let machine: SimulatedMachine
        let type: ServiceType
        let report: Report
        /// By instance name. One that cannot be heard has the time at which it is given up.
        var known: [String: (sighting: PeerSighting, expiry: Instant?)] = [:]

        init(number: Int, machine: SimulatedMachine, type: ServiceType, report: @escaping Report) {
            self.number = number
            self.machine = machine
            self.type = type
            self.report = report
        }
    }

    private static let timeToHear: TimeSpan = .milliseconds(20)
    /// The TTL of a host's records, and the wait for the answer to a reconfirmation (RFC 6762 §10 and §10.4).
    private static let timeToLive: TimeSpan = .seconds(120)
    private static let timeToReconfirm: TimeSpan = .seconds(10)

    private unowned let links: SimulatedLinks
    private let loop: EventLoop
    private var lastNumber: Int = 0
    private var services: [Service] = []
    private var searches: [Search] = []

    init(on links: SimulatedLinks, loop: EventLoop) {
        self.links = links
        self.loop = loop
    }

    /// Gives the number by which to change or remove the service.
    func publish(
        _ service: ServiceDescription, on machine: SimulatedMachine, report: @escaping @Sendable (String) -> Void
    ) -> Int {
        lastNumber += 1
        let wish = service.name ?? "service"
        let taken = Set(services.filter { $0.type == service.type }.map(\.sighting.instanceName))
        let name = (1...).lazy.map { $0 == 1 ? wish : "\(wish) (\($0))" }.first { !taken.contains($0) } ?? wish
        let sighting = PeerSighting(
            instanceName: name, txt: service.txt, endpoints: machine.endpoints(ofPort: service.port))
        guard !machine.isAbandoned else { return lastNumber }
        services.append(Service(number: lastNumber, machine: machine, type: service.type, sighting: sighting))
        links.schedule(after: Self.timeToHear) { [loop] in loop.afterUnlock { report(name) } }
        refreshSoon()
        return lastNumber
    }

    func browse(_ type: ServiceType, on machine: SimulatedMachine, report: @escaping Report) -> Int {
        lastNumber += 1
        searches.append(Search(number: lastNumber, machine: machine, type: type, report: report))
        refreshSoon()
        return lastNumber
    }

    func update(_ number: Int, txt: TXTRecord) {
        if let index = services.firstIndex(where: { $0.number == number }) { services[index].sighting.txt = txt }
        refreshSoon()
    }

    /// Ends a search, or withdraws a service with a goodbye.
    func remove(_ number: Int) {
        removeSearches { $0.number == number }
        guard let index = services.firstIndex(where: { $0.number == number }) else { return }
        let service = services.remove(at: index)
        for search in searches where hears(search, service) {
            search.known[service.sighting.instanceName]?.expiry = links.now
        }
        refreshSoon()
    }

    /// Its services go without a goodbye.
    func forgetServices(of machine: SimulatedMachine) {
        services.removeAll { $0.machine === machine }
        refreshSoon()
    }

    func reconfirm(_ name: String, type: ServiceType, on machine: SimulatedMachine) {
        let deadline = links.now + Self.timeToReconfirm
        for search in searches where search.machine === machine && search.type == type {
            guard let expiry = search.known[name]?.expiry, deadline < expiry else { continue }
            search.known[name]?.expiry = deadline
            refresh(at: deadline)
        }
    }

    /// Call it when the paths between machines have changed.
    func refreshSoon() { refresh(at: links.now + Self.timeToHear) }

    func clear() { removeSearches { _ in true } }

    private func removeSearches(where isOver: (Search) -> Bool) {
        // A report holds a browser, whose release can run the app's code.
        loop.releaseAfterUnlock(searches)
        searches.removeAll(where: isOver)
    }

    private func hears(_ search: Search, _ service: Service) -> Bool {
        search.type == service.type && !search.machine.isAbandoned && links.connects(search.machine, service.machine)
    }

    private func refresh(at time: Instant) {
        links.schedule(at: time) { [self] in for search in searches { refresh(search) } }
    }

    private func refresh(_ search: Search) {
        let heard = services.filter { hears(search, $0) }.map(\.sighting)
        for sighting in heard {
            let earlier = search.known.updateValue((sighting, nil), forKey: sighting.instanceName)
            if earlier?.sighting != sighting { loop.afterUnlock { search.report(sighting.instanceName, sighting) } }
        }
        for name in Set(search.known.keys).subtracting(heard.map(\.instanceName)).sorted() {
            let expiry = search.known[name]?.expiry
            if search.machine.isAbandoned || expiry.map({ $0 <= links.now }) == true {
                search.known[name] = nil
                loop.afterUnlock { search.report(name, nil) }
            } else if expiry == nil {
                search.known[name]?.expiry = links.now + Self.timeToLive
                refresh(at: links.now + Self.timeToLive)
            }
        }
    }
}
