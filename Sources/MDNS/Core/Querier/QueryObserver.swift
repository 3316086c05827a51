/// Learns from other hosts' queries: which of ours they make needless (RFC 6762 §7.3), and which cached records
/// nobody answers for any more (§10.5).
struct QueryObserver {
    private struct Asker: Hashable {
        let link: LinkID
        let address: InternetAddress
    }

    private struct Scan: Hashable {
        let name: DNSName
        let link: LinkID
        let family: Family
    }

    /// Under more pointers than this, a name is checked at most once per `distinctQueries`, so queries stay cheap.
    private static let cheapScan: Int = 32

    /// The questions of unfinished multi-packet queries that can still stand in for ours.
    private var unfinished: Schedule<Asker, [Question]> = Schedule()
    private var recentScans: Schedule<Scan, Void> = Schedule()
    private let askerLimit: Int

    init(limits: MDNSEngine.Limits) { askerLimit = limits.waitingQueriers }

    mutating func observe(
        _ query: DNSMessage, _ envelope: Envelope, cache: inout Cache, querier: inout Querier, at now: Instant
    ) {
        guard envelope.isMulticast, !envelope.isLegacy, query.authorities.isEmpty else { return }
        while unfinished.pop(dueAt: now) != nil {}
        let asked: [Question] = query.questions
            .filter { !$0.unicastResponse && $0.recordClass == .internet }.map { Question($0.name, $0.type) }
            .withoutRepeats()
        let asker: Asker = Asker(link: envelope.link, address: envelope.source.host.address)
        var shared: [Question] =
            query.questions.isEmpty
            ? unfinished.remove(asker) ?? [] : asked.filter { querier.isAsking($0, on: envelope.link) }

        var known: Set<CacheEntry.ID> = []
        for record in query.answers where !asked.isEmpty || !shared.isEmpty {
            let id: CacheEntry.ID? = cache.index.find(record, on: envelope.link)
            if let id { known.insert(id) }
            // Their query would suppress an answer that we still need.
            if id.flatMap({ cache[$0].knownAnswer(at: now) }) == nil {
                shared.removeAll { record.type.answers($0.type) && $0.name == record.name }
            }
        }

        guard !query.flags.isTruncated else {
            // A lost packet of known answers would look like so many failures, so these count for §7.3 only.
            if !shared.isEmpty, unfinished.count < askerLimit {
                unfinished.set(asker, to: shared, at: now + Timing.truncatedQueryDelay.upperBound)
            }
            return
        }
        querier.on(envelope.link) { for question in shared { $0.overhear(question, family: envelope.family, at: now) } }
        for question in asked where mayScan(question, envelope, cache, at: now) {
            for id in cache.index.answers(to: question, on: envelope.link)
            where !known.contains(id) && cache[id].families.contains(.only(envelope.family))
                && cache[id].record.type != .nsec
            {
                cache.countUnanswered(id, at: now)
            }
        }
    }

    private mutating func mayScan(_ question: Question, _ envelope: Envelope, _ cache: Cache, at now: Instant) -> Bool {
        guard cache.index.pointerCount(named: question.name) > Self.cheapScan else { return true }
        while recentScans.pop(dueAt: now) != nil {}
        let scan: Scan = Scan(name: question.name, link: envelope.link, family: envelope.family)
        guard !recentScans.contains(scan) else { return false }
        recentScans.set(scan, at: now + Timing.distinctQueries)
        return true
    }
}
