/// The questions that we are asking on one link (RFC 6762 §5.2, §5.4, §7.3).
struct LinkQuerier {
    private struct Series {
        var users: Int = 1
        /// When the series was last due, whether or not a packet went out.
        var lastDue: Instant?
        /// When the question last went out for any reason.
        var lastAsked: Instant?
        var wantsUnicast: Bool = false
        /// Whether a refresh has been folded into the query that is due.
        var isOwed: Bool = false
        /// The families on which another host has asked in our place since it was last due.
        var overheard: Families = []
    }

    /// Enough questions to fill a few packets, so that few wait in `backlog` with their times already noted.
    private static let questionsPerRound: Int = 256

    private(set) var link: Link
    private var activatedAt: Instant
    private var series: Schedule<Question, Series> = Schedule()
    private var singles: Schedule<Question, Void> = Schedule()
    private var unicastRequests: Schedule<DNSName, Void> = Schedule()
    private var backlog: ArraySlice<OutgoingDatagram> = []
    private var pacer: Pacer = Pacer()

    init(link: Link, at now: Instant) { (self.link, activatedAt) = (link, now) }

    var nextDeadline: Instant? {
        pacer.delay(backlog.isEmpty ? Instant.earliest(series.nextDeadline, singles.nextDeadline) : .zero)
    }

    func isAsking(_ question: Question) -> Bool { series.contains(question) }

    func awaitsUnicast(for name: DNSName, at now: Instant) -> Bool {
        unicastRequests.deadline(for: name).map { now <= $0 } ?? false
    }

    /// A question that the app is waiting on does not inherit the back-off of one that is already being asked.
    mutating func start(_ question: Question, at due: Instant, isForApp: Bool) {
        guard !series.contains(question) else {
            series.update(question) { $0.users += 1 }
            if isForApp { restart(question, at: due) }
            return
        }
        let wantsUnicast: Bool = isForApp && due - activatedAt < Timing.activationWindow
        series.set(question, to: Series(wantsUnicast: wantsUnicast), at: due)
    }

    mutating func stop(_ question: Question) {
        series.update(question) { $0.users -= 1 }
        if series.value(for: question)?.users == 0 { series.remove(question) }
    }

    /// Begins a question's back-off again, because something has changed.
    mutating func restart(_ question: Question, at due: Instant, wantsUnicast: Bool = false) {
        guard var old = series.value(for: question) else { return }
        old.wantsUnicast = wantsUnicast || old.lastDue == nil && old.wantsUnicast
        let start: Instant = old.lastAsked.map { max(due, $0 + Timing.firstQueryInterval) } ?? due
        series.set(
            question, to: Series(users: old.users, lastAsked: old.lastAsked, wantsUnicast: old.wantsUnicast), at: start)
    }

    mutating func reactivate(as changed: Link, at now: Instant, firstQuery: Instant) {
        (link, activatedAt, backlog) = (changed, now, [])
        for question in series.keys { restart(question, at: firstQuery, wantsUnicast: true) }
    }

    mutating func setSurroundings(_ surroundings: Link.Surroundings) { link.surroundings = surroundings }

    mutating func askOnce(_ question: Question, unlessAskedSince opened: Instant, at now: Instant) {
        let asked: Instant? = series.value(for: question)?.lastAsked
        guard asked.map({ $0 < opened }) ?? true, !singles.contains(question) else { return }
        singles.set(question, at: asked.map { max(now, $0 + Timing.firstQueryInterval) } ?? now)
    }

    mutating func overhear(_ question: Question, family: Family, at now: Instant) {
        series.update(question) { series in
            if series.lastDue.map({ now - $0 > Timing.crossedQuery }) ?? true {
                series.overheard.insert(.only(family))
            }
        }
    }

    mutating func poll(_ cache: Cache, _ context: inout Context) {
        while pacer.allowsPacket(at: context.now) {
            if backlog.isEmpty { backlog = nextRound(cache, &context)[...] }
            guard let datagram = backlog.popFirst() else { return }
            context.datagrams.append(datagram)
            pacer.countPacket(at: context.now)
        }
    }

    private mutating func nextRound(_ cache: Cache, _ context: inout Context) -> [OutgoingDatagram] {
        let now: Instant = context.now
        guard let due = Instant.earliest(series.nextDeadline, singles.nextDeadline), due <= now else { return [] }
        var packers: [QueryPacker] = link.families.map { QueryPacker(family: $0, budget: link.messageBudget) }
        var count: Int = 0
        func pack(_ question: Question, wantsUnicast: Bool, except skipped: Families, link: LinkID) {
            let known: [ResourceRecord] = cache.knownAnswers(to: question, on: link, at: now)
            let asked: DNSQuestion = DNSQuestion(
                name: question.name, type: question.type, unicastResponse: wantsUnicast)
            for index in packers.indices where !skipped.contains(.only(packers[index].family)) {
                packers[index].add(asked, knowing: known)
            }
            count += 1
        }

        // Refreshes go first: however many new questions there are, they must not make a record in use expire.
        while count < Self.questionsPerRound, let question = singles.pop(dueAt: now)?.key {
            if series.deadline(for: question).map({ $0 <= now }) == true {
                series.update(question) { $0.isOwed = true }
                continue
            }
            pack(question, wantsUnicast: false, except: [], link: link.id)
            guard var state = series.value(for: question), let due = series.deadline(for: question) else { continue }
            state.lastAsked = now
            series.set(question, to: state, at: max(due, now + Timing.firstQueryInterval))
        }
        let jitter: TimeSpan = context.random.span(in: Timing.queryJitter)
        while count < Self.questionsPerRound, let (question, old) = series.first(dueAt: now) {
            var state: Series = old
            let isSettled: Bool =
                cache.hasUniqueAnswer(to: question, on: link.id)
                || state.lastDue != nil && cache.isDenied(question, on: link.id)
            if state.isOwed || !isSettled {
                singles.remove(question)
                let wantsUnicast: Bool = state.wantsUnicast && !context.isPortShared && !link.isLoopback
                if wantsUnicast { expectUnicast(for: question.name, at: now) }
                pack(question, wantsUnicast: wantsUnicast, except: state.overheard, link: link.id)
                state.lastAsked = now
            }
            let interval: TimeSpan = state.lastDue.map { (now - $0) * 2 + Timing.margin } ?? Timing.firstQueryInterval
            (state.lastDue, state.wantsUnicast, state.isOwed, state.overheard) = (now, false, false, [])
            series.set(question, to: state, at: now + min(interval, Timing.longestQueryInterval) + jitter)
        }
        return packers.flatMap { packer in packer.packets.map { link.multicast($0, family: packer.family) } }
    }

    private mutating func expectUnicast(for name: DNSName, at now: Instant) {
        while unicastRequests.pop(dueAt: now) != nil {}
        unicastRequests.set(name, at: now + Timing.unicastResponseWindow)
    }
}
