/// One-shot look-ups of a host's addresses. Each ends soon after the first address, with all that came by then.
struct HostLookups {
    private static let longestAliasChain: Int = 4

    private var hosts: [SubscriptionID: DNSName] = [:]
    private var byHost: [DNSName: [SubscriptionID]] = [:]
    private var aliasesFollowed: [SubscriptionID: Int] = [:]
    private var settling: Schedule<SubscriptionID, Void> = Schedule()
    private let families: [Family]

    init(families: Set<Family>) { self.families = Family.allCases.filter(families.contains) }

    var nextDeadline: Instant? { settling.nextDeadline }

    mutating func add(_ id: SubscriptionID, host: DNSName, _ supply: inout RecordSupply, _ context: inout Context) {
        hosts[id] = host
        byHost[host, default: []].append(id)
        for family in families { supply.subscribe(to: Question(host, family.addressType), at: context.now) }
        noteChange(of: host, supply, at: context.now)
    }

    mutating func remove(_ id: SubscriptionID, _ supply: inout RecordSupply) {
        guard let host = hosts.removeValue(forKey: id) else { return }
        byHost[host]?.removeAll { $0 == id }
        if byHost[host]?.isEmpty == true { byHost[host] = nil }
        settling.remove(id)
        aliasesFollowed[id] = nil
        for family in families { supply.unsubscribe(from: Question(host, family.addressType)) }
    }

    mutating func noteChange(of name: DNSName, _ supply: RecordSupply, at now: Instant) {
        guard let waiting = byHost[name] else { return }
        let isAlias: Bool = aliasTarget(of: name, supply) != nil
        guard isAlias || !addresses(of: name, supply).isEmpty else { return }
        let due: Instant = isAlias || isComplete(name, supply) ? now : now + Timing.settlingTime
        for id in waiting { settling.set(id, at: min(due, settling.deadline(for: id) ?? due)) }
    }

    mutating func poll(_ supply: inout RecordSupply, _ context: inout Context) {
        while let id = settling.pop(dueAt: context.now)?.key {
            guard let host = hosts[id] else { continue }
            let (found, followed) = (addresses(of: host, supply), aliasesFollowed[id] ?? 0)
            if !found.isEmpty {
                context.events.append(.addresses(id, found))
                remove(id, &supply)
            } else if let target = aliasTarget(of: host, supply), followed < Self.longestAliasChain {
                remove(id, &supply)
                add(id, host: target, &supply, &context)
                aliasesFollowed[id] = followed + 1
            }
        }
    }

    private func aliasTarget(of name: DNSName, _ supply: RecordSupply) -> DNSName? {
        for id in supply.cache.index.others(named: name) {
            if case .cname(let target) = supply.cache[id].record.data, target.hasSuffix(.local) { return target }
        }
        return nil
    }

    /// Whether a link other than loopback has given or denied every family.
    private func isComplete(_ host: DNSName, _ supply: RecordSupply) -> Bool {
        supply.querier.links.map(\.link).contains { link in
            let held: [InternetAddress] = supply.cache.addresses(of: host, on: link.id)
            return !link.isLoopback && !held.isEmpty
                && families.allSatisfy { family in
                    held.contains { $0.family == family }
                        || supply.cache.isDenied(Question(host, family.addressType), on: link.id)
                }
        }
    }

    private func addresses(of host: DNSName, _ supply: RecordSupply) -> [ScopedAddress] {
        func heard(onLoopback: Bool) -> [ScopedAddress] {
            supply.querier.links.map(\.link).filter { $0.isLoopback == onLoopback }.flatMap { link in
                supply.cache.addresses(of: host, on: link.id).filter { families.contains($0.family) }
                    .map { ScopedAddress($0, interfaceIndex: link.id) }
            }
        }
        let real: [ScopedAddress] = heard(onLoopback: false)
        return ScopedAddress.inDialingOrder(real.isEmpty ? heard(onLoopback: true) : real)
    }
}
