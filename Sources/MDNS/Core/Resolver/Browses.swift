/// Which subscriptions are browsing which types and subtypes.
struct Browses {
    private struct Browse {
        let type: ServiceType
        var subscribers: [SubscriptionID] = []
    }

    private var browses: [DNSName: Browse] = [:]
    private var subscriptions: [SubscriptionID: [DNSName]] = [:]
    private var browsersOfAllTypes: [SubscriptionID] = []
    private let typeLimit: Int

    init(limits: MDNSEngine.Limits) { typeLimit = limits.browsedTypes }

    var wantsAllTypes: Bool { !browsersOfAllTypes.isEmpty }

    func names(of subscriber: SubscriptionID) -> [DNSName] { subscriptions[subscriber] ?? [] }
    func subscribers(to name: DNSName) -> [SubscriptionID] { browses[name]?.subscribers ?? [] }

    /// Starts a browse, or joins one and gets what it has found so far.
    mutating func add(
        _ subscriber: SubscriptionID, to name: DNSName, type: ServiceType, _ resolver: inout Resolver,
        _ supply: inout RecordSupply, _ context: inout Context
    ) {
        subscriptions[subscriber, default: []].append(name)
        let isNew: Bool = browses[name] == nil
        browses[name, default: Browse(type: type)].subscribers.append(subscriber)
        guard isNew else {
            for service in resolver.watches(from: .pointer(name)).flatMap(resolver.services) {
                context.events.append(.service(subscriber, .found(service)))
            }
            return
        }
        supply.subscribe(to: Question(name, .ptr), at: context.now)
        for id in supply.cache.index.answers(to: Question(name, .ptr)) {
            let entry: CacheEntry = supply.cache[id]
            follow(CacheChange(kind: .added, record: entry.record, link: entry.link), &resolver, &supply, &context)
        }
    }

    mutating func addForAllTypes(
        _ subscriber: SubscriptionID, _ resolver: inout Resolver, _ supply: inout RecordSupply, _ context: inout Context
    ) {
        browsersOfAllTypes.append(subscriber)
        supply.subscribe(to: Question(.typeEnumeration, .ptr), at: context.now)
        for record in supply.cache.index.entries.indices.map({ supply.cache[$0].record }) {
            learnType(from: record, &resolver, &supply, &context)
        }
    }

    mutating func remove(_ subscriber: SubscriptionID, _ resolver: inout Resolver, _ supply: inout RecordSupply) {
        if let position = browsersOfAllTypes.firstIndex(of: subscriber) {
            browsersOfAllTypes.remove(at: position)
            supply.unsubscribe(from: Question(.typeEnumeration, .ptr))
        }
        for name in subscriptions.removeValue(forKey: subscriber) ?? [] {
            browses[name]?.subscribers.removeAll { $0 == subscriber }
            guard browses[name]?.subscribers.isEmpty == true else { continue }
            browses[name] = nil
            for watch in resolver.watches(from: .pointer(name)) { resolver.remove(watch, &supply) }
            supply.unsubscribe(from: Question(name, .ptr))
        }
    }

    /// Takes a type from its listing, or from a service's own PTR record: not every responder announces the listing.
    mutating func learnType(
        from record: ResourceRecord, _ resolver: inout Resolver, _ supply: inout RecordSupply, _ context: inout Context
    ) {
        guard case .ptr(let target) = record.data, record.ttl > 0 else { return }
        let name: DNSName = record.name == .typeEnumeration ? target : record.name
        for subscriber in browsersOfAllTypes where !subscribers(to: name).contains(subscriber) {
            let count: Int = subscriptions[subscriber]?.count ?? 0
            guard count < typeLimit, let type = ServiceType(domainName: name) else { continue }
            add(subscriber, to: name, type: type, &resolver, &supply, &context)
            if count + 1 == typeLimit {
                context.log(.warning, "browsing \(typeLimit) types and no more; raise limits.browsedTypes")
            }
        }
    }

    /// Starts or ends the resolution of the instance that a PTR record points at.
    func follow(
        _ change: CacheChange, _ resolver: inout Resolver, _ supply: inout RecordSupply, _ context: inout Context
    ) {
        guard case .ptr(let instance) = change.record.data, let type = browses[change.record.name]?.type else { return }
        let origin: Watch.Origin = .pointer(change.record.name)
        let existing: Watch.ID? = resolver.find(instance, from: origin)
        switch change.kind {
        case .added:
            guard instance.labelCount > 3, instance.hasSuffix(type.domainName) else { return }
            let watch: Watch.ID = existing ?? resolver.add(instance, type: type, from: origin, &supply, &context)
            resolver.pointerAppeared(for: watch, on: change.link, &supply, at: context.now)
        case .removed:
            if let existing { resolver.pointerVanished(for: existing, on: change.link) }
        case .reordered, .madeDormant:
            break
        }
    }
}
