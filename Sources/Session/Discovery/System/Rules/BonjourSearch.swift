/// Browses for one type, and follows the SRV, TXT and address records of what it finds.
///
/// Following a service takes up to four connections to the daemon, so only `places` services are followed at a time.
/// The others keep their last sighting and are followed in shifts.
struct BonjourSearch: BonjourRules {
    static let maximumServices: Int = 512
    /// The places that the searches of a process share: 64 connections, a quarter of Darwin's default descriptors.
    static let sharedPlaces: Int = 16
    /// How long a new browse has to list a known service. A publisher on this machine may wait 4 s, and then probes.
    static let relistingTime: TimeSpan = .seconds(8)

    let type: ServiceType
    var places: Int = BonjourSearch.sharedPlaces
    private let families: Set<InternetAddress.Family>
    private var recovery: Recovery
    private var services: [ListedService] = []
    private var waiting: WaitingList<DNSName, ListedService> = WaitingList()
    private var answers: Answers = Answers()
    private var lastSerial: Int = 0
    private var relistingEnd: Instant?
    private var nextShiftChange: Instant?
    private var hasWarnedOfCrowd: Bool = false
    private var hasWarnedOfQueries: Bool = false
    private var outputs: [BonjourOutput] = []

    init(_ type: ServiceType, families: Set<InternetAddress.Family>) {
        self.type = type
        self.families = families
        recovery = Recovery(verb: "browse for", type: type)
    }

    var requests: [BonjourRequest] { recovery.wantsRequest ? [.browse(type)] + services.flatMap(\.queries) : [] }

    var nextDeadline: Instant? {
        ([recovery.retryTime, relistingEnd, nextShiftChange] + services.map(\.nextDeadline)).reduce(
            nil, Instant.earliest)
    }

    mutating func reconfirm(instanceName: String, now: Instant) {
        for index in services.indices where services[index].name == instanceName {
            for interface in services[index].reconfirm(now: now) {
                outputs.append(.reconfirm(instance: services[index].instance, type: type, interface: interface))
            }
        }
    }

    mutating func handle(_ reply: BonjourReply, to request: BonjourRequest, now: Instant) {
        let isBrowse: Bool = request == .browse(type)
        switch reply {
        case .started:
            if isBrowse { noteBrowseStart(now: now) }
        case .instance(let label, let interface, let isAdded):
            recovery.noteResult()
            guard let instance = try? type.domainName.prepending(label: label) else { return }
            count(instance, interface: interface, isAdded: isAdded)
        case .record(let data, let interface, let isAdded):
            answers.apply(data, interface: interface, isAdded: isAdded, to: request)
        case .failed(let fault):
            if isBrowse { failBrowse(fault, now: now) } else { failQuery(request, fault, now: now) }
        case .registered: break
        }
    }

    mutating func advance(now: Instant) -> [BonjourOutput] {
        recovery.advance(now: now)
        if let relistingEnd, relistingEnd <= now { loseUnlisted() }
        while services.count < Self.maximumServices, let next = waiting.popFirst() { services.append(next.value) }
        for index in services.indices {
            services[index].endRest(ifDueAt: now)
            if services[index].shiftStart != nil { follow(index, now: now) }
        }
        shareOutShifts(now: now)
        answers.keep(only: Set(requests))
        defer { outputs = [] }
        return outputs
    }

    private mutating func noteBrowseStart(now: Instant) {
        recovery.noteStart(now: now)
        relistingEnd = services.isEmpty ? nil : now + Self.relistingTime
    }

    private mutating func count(_ instance: DNSName, interface: UInt32, isAdded: Bool) {
        guard let index = services.firstIndex(where: { $0.instance == instance }) else {
            return countNewcomer(instance, interface: interface, isAdded: isAdded)
        }
        services[index].count(interface: interface, isAdded: isAdded)
        if !services[index].isListed { lose(services.remove(at: index)) }
    }

    private mutating func countNewcomer(_ instance: DNSName, interface: UInt32, isAdded: Bool) {
        if isAdded, waiting[instance] == nil { lastSerial += 1 }
        var service: ListedService = waiting[instance] ?? ListedService(instance, serial: lastSerial)
        service.count(interface: interface, isAdded: isAdded)
        guard service.isListed, services.count >= Self.maximumServices else {
            waiting[instance] = nil
            if service.isListed { services.append(service) }
            return
        }
        waiting[instance] = service
        guard !hasWarnedOfCrowd else { return }
        hasWarnedOfCrowd = true
        warn("more than \(Self.maximumServices) services of \(type); the rest are listed as others leave")
    }

    private mutating func failBrowse(_ fault: BonjourFault, now: Instant) {
        for index in services.indices { services[index].unlist() }
        waiting = WaitingList()
        relistingEnd = nil
        // Peers stay through an outage of the daemon, since they can still be dialled.
        if fault.isDenial || fault.isPermanent { loseUnlisted() }
        outputs += recovery.noteFailure(fault, now: now)
    }

    /// The names in a query come from the network, so its failure must not be the search's.
    private mutating func failQuery(_ query: BonjourRequest, _ fault: BonjourFault, now: Instant) {
        answers.forget(query)
        for index in services.indices where services[index].queries.contains(query) {
            // A first failure is usually the daemon's end, which the browse is about to tell.
            if services[index].hasFailedBefore, !hasWarnedOfQueries {
                hasWarnedOfQueries = true
                warn(fault.error(action: "resolve \(services[index].instance)", type: type).message)
            }
            services[index].rest(now: now)
        }
    }

    private mutating func loseUnlisted() {
        relistingEnd = nil
        for service in services where !service.isListed { lose(service) }
        services.removeAll { !$0.isListed }
    }

    private mutating func lose(_ service: ListedService) {
        if service.isReported { outputs.append(.notice(.sighting(key: service.key, nil))) }
    }

    private mutating func follow(_ index: Int, now: Instant) {
        if let notice = services[index].follow(answers, families: families, now: now) {
            outputs.append(.notice(notice))
        }
    }

    private mutating func shareOutShifts(now: Instant) {
        var plan = ShiftPlan(services, places: places, now: now)
        // A shift that has just begun can be the next to end, so the deadline comes from a plan without changes.
        while !plan.ending.isEmpty || !plan.beginning.isEmpty {
            for index in plan.ending { services[index].endShift(at: now) }
            for index in plan.beginning {
                services[index].beginShift(now: now)
                follow(index, now: now)
            }
            plan = ShiftPlan(services, places: places, now: now)
        }
        nextShiftChange = plan.nextChange
    }

    private mutating func warn(_ message: String) { outputs.append(.log(LogEntry(.warning, message))) }
}
