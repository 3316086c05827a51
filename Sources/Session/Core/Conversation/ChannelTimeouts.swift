/// When the channels of one peer run out: those that the app has not touched, and files that get no more data.
struct ChannelTimeouts {
    private var unanswered: [UInt32: (expiry: Instant, outlastsReading: Bool)] = [:]
    private var expectations: [UInt32: (since: Instant, limit: TimeSpan)] = [:]
    /// Files share a slow link, so data for one of them counts for all.
    private var lastExpectedData: Instant = .zero

    var nextDeadline: Instant? {
        .earliest(unanswered.values.map(\.expiry).min(), expectations.values.map(deadline).min())
    }

    func unansweredChannels(at now: Instant) -> [UInt32] { unanswered.filter { $0.value.expiry <= now }.keys.sorted() }
    func silentChannels(at now: Instant) -> [UInt32] { expectations.filter { deadline($0.value) <= now }.keys.sorted() }

    /// An offer outlasts reading, because the app reads its names before it answers.
    mutating func awaitAnswer(_ id: UInt32, until expiry: Instant, outlastsReading: Bool) {
        unanswered[id] = (expiry, outlastsReading)
    }

    mutating func noteRead(on id: UInt32) {
        if !unanswered.isEmpty, unanswered[id]?.outlastsReading == false { unanswered[id] = nil }
    }

    mutating func noteAnswer(_ id: UInt32) {
        if !unanswered.isEmpty { unanswered[id] = nil }
    }

    mutating func expectData(on id: UInt32, within limit: TimeSpan, now: Instant) { expectations[id] = (now, limit) }

    mutating func noteData(on id: UInt32, at now: Instant) {
        if !expectations.isEmpty, expectations.removeValue(forKey: id) != nil { lastExpectedData = now }
    }

    mutating func restartExpectations(at now: Instant) { lastExpectedData = now }

    mutating func remove(_ id: UInt32) {
        unanswered[id] = nil
        expectations[id] = nil
    }

    private func deadline(_ expectation: (since: Instant, limit: TimeSpan)) -> Instant {
        max(expectation.since, lastExpectedData) + expectation.limit
    }
}
