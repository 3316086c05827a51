/// The questions that we are asking, on every link.
struct Querier {
    private(set) var links: [LinkQuerier] = []
    /// The questions that the app asks everywhere, with a count of their users. A new link gets these.
    private var standing: Schedule<Question, Int> = Schedule()

    var nextDeadline: Instant? { links.reduce(nil) { Instant.earliest($0, $1.nextDeadline) } }

    func link(_ id: LinkID) -> Link? { index(id).map { links[$0].link } }
    func isAsking(_ question: Question, on link: LinkID) -> Bool {
        index(link).map { links[$0].isAsking(question) } ?? false
    }

    func awaitsUnicast(for name: DNSName, on link: LinkID, at now: Instant) -> Bool {
        index(link).map { links[$0].awaitsUnicast(for: name, at: now) } ?? false
    }

    /// Gives the time of the link's first query.
    mutating func activate(_ link: Link, _ context: inout Context) -> Instant {
        let firstQuery: Instant = context.deadline(after: Timing.firstQueryDelay)
        if let index = index(link.id) {
            links[index].reactivate(as: link, at: context.now, firstQuery: firstQuery)
        } else {
            var querier: LinkQuerier = LinkQuerier(link: link, at: context.now)
            for question in standing.keys { querier.start(question, at: firstQuery, isForApp: true) }
            links.append(querier)
        }
        return firstQuery
    }

    mutating func removeLink(_ id: LinkID) { links.removeAll { $0.link.id == id } }

    /// Asks at once: the app's own timing already keeps hosts out of step.
    mutating func startEverywhere(_ question: Question, at now: Instant) {
        guard !standing.contains(question) else {
            standing.update(question) { $0 += 1 }
            for index in links.indices { links[index].restart(question, at: now) }
            return
        }
        standing.set(question, to: 1, at: now)
        for index in links.indices { links[index].start(question, at: now, isForApp: true) }
    }

    mutating func stopEverywhere(_ question: Question) {
        standing.update(question) { $0 -= 1 }
        guard standing.value(for: question) == 0 else { return }
        standing.remove(question)
        for index in links.indices { links[index].stop(question) }
    }

    /// Does nothing if the link has gone.
    mutating func on(_ link: LinkID, _ body: (inout LinkQuerier) -> Void) {
        if let index = index(link) { body(&links[index]) }
    }

    mutating func poll(_ cache: Cache, _ context: inout Context) {
        for index in links.indices { links[index].poll(cache, &context) }
    }

    private func index(_ id: LinkID) -> Int? { links.firstIndex { $0.link.id == id } }
}
