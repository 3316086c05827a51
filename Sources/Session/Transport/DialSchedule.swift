/// When to try which of a peer's addresses, so that a dead one costs a moment rather than a timeout (RFC 8305).
struct DialSchedule {
    private var untried: [Endpoint]
    private var nextStart: Instant
    private var openAttempts: Int = 0
    private let deadline: Instant

    init(_ endpoints: [Endpoint], now: Instant, deadline: Instant) {
        var seen: Set<Endpoint> = []
        var rest: [Endpoint] = endpoints.filter { seen.insert($0).inserted }
        untried = []
        // The families alternate, since all addresses of one tend to fail together.
        while !rest.isEmpty, untried.count < 2 * ProtocolLimits.addressCount {
            untried.append(rest.remove(at: rest.firstIndex { [last = untried.last] in $0.family != last?.family } ?? 0))
        }
        nextStart = now
        self.deadline = min(deadline, now + ProtocolLimits.dialTimeout)
    }

    var nextDeadline: Instant { untried.isEmpty ? deadline : min(nextStart, deadline) }

    func hasFailed(at now: Instant) -> Bool { now >= deadline || untried.isEmpty && openAttempts == 0 }

    /// The address to try now, if it is time for one.
    mutating func next(at now: Instant) -> Endpoint? {
        guard now >= nextStart, now < deadline, !untried.isEmpty else { return nil }
        nextStart = now + ProtocolLimits.dialStagger
        openAttempts += 1
        return untried.removeFirst()
    }

    mutating func attemptFailed(at now: Instant) {
        openAttempts -= 1
        nextStart = now
    }
}
