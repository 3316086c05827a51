import Testing

@testable import MDNS

/// The real protocol machines on a `SimulatedLAN`. Host N has 10.S.0.N and fe80::S:N on its link number S.
final class SimulatedHost {
    struct Port {
        var link: Link
        var segment: Int

        func address(_ family: Family) -> InternetAddress? {
            link.addresses.map(\.address).first { $0.family == family }
        }
    }

    final class Registration {
        let claim: ClaimID
        fileprivate(set) var events: [ServiceRegistration.Event] = []
        fileprivate(set) var conflicts: [NameConflict] = []
        fileprivate(set) var hostEvents: [HostRegistration.Event] = []

        init(claim: ClaimID) { self.claim = claim }

        var name: String? {
            switch events.last {
            case .published(let name), .renamed(let name): name
            default: nil
            }
        }
    }

    final class Subscription {
        let id: SubscriptionID
        /// Such as "found Printer".
        fileprivate(set) var history: [String] = []
        fileprivate(set) var services: [DiscoveredService.ID: DiscoveredService] = [:]
        fileprivate(set) var records: [ResourceRecord] = []
        fileprivate(set) var addresses: [ScopedAddress]?
        fileprivate(set) var unresolved: [DNSName: UnresolvedService] = [:]
        fileprivate(set) var unresolvedEndings = 0
        fileprivate(set) var failure: MDNSError?

        init(id: SubscriptionID) { self.id = id }

        var names: [String] { services.values.map(\.name).sorted() }
        var only: DiscoveredService? { services.count == 1 ? services.values.first : nil }

        fileprivate func apply(_ event: ServiceBrowser.Event) {
            switch event {
            case .found(let service): note("found", service, wasKnown: false)
            case .updated(let service): note("updated", service, wasKnown: true)
            case .lost(let service): note("lost", service, wasKnown: true)
            case .unresolved(let service): unresolved[service.id] = service
            case .unresolvedEnded(let service):
                #expect(unresolved.removeValue(forKey: service.id) != nil)
                unresolvedEndings += 1
            }
        }

        private func note(_ kind: String, _ service: DiscoveredService, wasKnown: Bool) {
            #expect(unresolved[service.fullName] == nil, "\(kind) \(service.name) while it is unresolved")
            #expect((services[service.id] != nil) == wasKnown, "\(kind) \(service.name) out of order")
            services[service.id] = kind == "lost" ? nil : service
            history.append("\(kind) \(service.name)")
        }
    }

    let number: Int
    var core: MDNSCore
    var rules = WireRules()
    /// A host that is cut off still has its links, and nothing gets through in either direction.
    var isCutOff = false
    /// Which datagrams the host's system refuses to send.
    var denies: (OutgoingDatagram) -> Bool = { _ in false }
    var ports: [Port] = []
    /// What subscriptions have last been told of a denial.
    private(set) var denial: MDNSError?
    private(set) var log: [LogEntry] = []
    private(set) var wakeUpCount = 0
    private unowned let lan: SimulatedLAN
    private var registrations: [ClaimID: Registration] = [:]
    private var subscriptions: [SubscriptionID: Subscription] = [:]
    private var sleepsUntil = Instant.zero
    private var timeAsleep = TimeSpan.zero

    init(number: Int, configuration: MDNSEngine.Configuration, lan: SimulatedLAN) throws {
        self.number = number
        self.lan = lan
        let context = Context(now: lan.now, random: SeededGenerator(seed: lan.random.next()), isPortShared: false)
        core = try MDNSCore(configuration: configuration, systemName: "h\(number).example.org", context: context)
    }

    var hostName: DNSName { core.responder.hostName }
    var cache: Cache { core.discovery.queried.cache }

    @discardableResult
    func plug(into segment: Int, families: [Family] = [.ipv4], mtu: Int = 1500) -> LinkID {
        let slot = (0...).first { slot in !ports.contains { $0.link.id == slot + 1 } }!
        let addresses: [NetworkInterface.Address] = families.map {
            $0 == .ipv4
                ? .init(ip("10.\(slot).0.\(number)"), prefixLength: 24)
                : .init(ip("fe80::\(slot):\(number)"), prefixLength: 64)
        }
        let link = Link(id: LinkID(slot + 1), name: "eth\(slot)", mtu: mtu, families: families, addresses: addresses)
        changePorts { $0.append(Port(link: link, segment: segment)) }
        return link.id
    }

    func addLoopback() {
        let addresses = [NetworkInterface.Address(ip("127.0.0.1"), prefixLength: 8)]
        let link = Link(id: 99, name: "lo", families: [.ipv4], addresses: addresses, isLoopback: true)
        changePorts { $0.append(Port(link: link, segment: -1)) }
    }

    /// Changes the interfaces and notifies the host. Setting `ports` directly moves cables without its knowledge.
    func changePorts(interrupting interrupted: Set<LinkID> = [], _ change: (inout [Port]) -> Void) {
        change(&ports)
        rules.forgetBackOff()
        perform { $0.setLinks(ports.map(\.link), interrupted: interrupted) }
    }

    /// Stops the host, and the one of its clocks that does not count sleep.
    func sleep(_ seconds: Int) {
        sleepsUntil = lan.now + .seconds(seconds)
        timeAsleep += .seconds(seconds)
        rules.forgetBackOff()
        lan.setWakeUp(of: self, to: sleepsUntil)
    }

    func crash() { sleepsUntil = lan.now + .longest }

    @discardableResult
    func publish(_ services: [ServiceDescription]) throws -> [Registration] {
        try perform { core in
            try core.register(services).map { claim in
                registrations[claim] = Registration(claim: claim)
                return registrations[claim]!
            }
        }
    }

    @discardableResult
    func publish(_ service: ServiceDescription) throws -> Registration { try publish([service])[0] }

    func publish(host: HostDescription) throws -> Registration {
        try perform { core in
            let registration = Registration(claim: try core.hold(host))
            registrations[registration.claim] = registration
            return registration
        }
    }

    func close(_ registration: Registration) { perform { $0.unregister(registration.claim) } }
    func close(_ subscription: Subscription) { perform { $0.unsubscribe(subscription.id) } }

    @discardableResult
    func browse(_ type: ServiceType = demo) -> Subscription { subscribe(.browse(type.domainName, type)) }

    func subscribe(_ request: Discovery.Request) -> Subscription {
        rules.forgetBackOff()
        return perform { core in
            let subscription = Subscription(id: core.subscribe(request))
            subscriptions[subscription.id] = subscription
            return subscription
        }
    }

    func receive(_ bytes: [UInt8], _ envelope: Envelope) {
        guard lan.now >= sleepsUntil else { return }
        rules.noteArrival(of: bytes, at: lan.now)
        perform { core in bytes.withUnsafeBytes { core.receive($0, envelope) } }
    }

    func wake() {
        guard lan.now >= sleepsUntil else { return }
        wakeUpCount += 1
        perform { _ in }
    }

    func perform<Value>(_ command: (inout MDNSCore) throws -> Value) rethrows -> Value {
        core.advance(to: lan.now, awake: lan.now - timeAsleep)
        defer {
            core.poll()
            for datagram in core.takeDatagrams() { core.note(send(datagram), of: datagram) }
            core.reviewSends()
            for event in core.takeEvents() { deliver(event) }
            lan.setWakeUp(of: self, to: core.nextDeadline)
        }
        return try command(&core)
    }

    private func send(_ datagram: OutgoingDatagram) -> SendOutcome {
        guard denies(datagram) else {
            lan.send(datagram, from: self)
            return .sent
        }
        rules.forgetBackOff()
        return .denied(reason: "No route to host")
    }

    private func deliver(_ event: CoreEvent) {
        switch event {
        case .registration(let claim, let event): registrations[claim]?.events.append(event)
        case .conflict(let claim, let conflict): registrations[claim]?.conflicts.append(conflict)
        case .host(let claim, let event): registrations[claim]?.hostEvents.append(event)
        case .lookupFailed(let id, let error): subscriptions[id]?.failure = error
        case .service(let id, let event): subscriptions[id]?.apply(event)
        case .record(let id, .added(let answer)): subscriptions[id]?.records.append(answer.record)
        case .record(let id, .removed(let answer)):
            subscriptions[id]?.records.removeAll { $0.data == answer.record.data }
        case .addresses(let id, let addresses): subscriptions[id]?.addresses = addresses.all
        case .denial(let error): denial = error
        case .log(let entry): log.append(entry)
        }
    }
}
