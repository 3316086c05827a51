/// When the channels of one peer run out: offers that the app has not touched, and files that get no more data.
struct ChannelTimeouts {
    private var offers: [UInt32: (expiry: Instant, outlastsReading: Bool)] = [:]
    private var expectations: [UInt32: (since: Instant, limit: TimeSpan)] = [:]
    /// Files take turns on a slow link, so data for one of them counts for all.
    private var lastExpectedData: Instant = .zero

    var nextDeadline: Instant? {
        .earliest(offers.values.map(\.expiry).min(), expectations.values.map(deadline).min())
    }

    func expiredOffers(at now: Instant) -> [UInt32] { offers.filter { $0.value.expiry <= now }.keys.sorted() }
    func silentChannels(at now: Instant) -> [UInt32] { expectations.filter { deadline($0.value) <= now }.keys.sorted() }

    /// An offer of several files outlasts reading, because the app reads their names before it answers.
    mutating func offer(_ id: UInt32, until expiry: Instant, outlastsReading: Bool) {
        offers[id] = (expiry, outlastsReading)
    }

    mutating func noteRead(on id: UInt32) {
        if !offers.isEmpty, offers[id]?.outlastsReading == false { offers[id] = nil }
    }

    mutating func claimOffer(_ id: UInt32) {
        if !offers.isEmpty { offers[id] = nil }
    }

    mutating func expectData(on id: UInt32, within limit: TimeSpan, now: Instant) { expectations[id] = (now, limit) }

    mutating func noteData(on id: UInt32, at now: Instant) {
        if !expectations.isEmpty, expectations.removeValue(forKey: id) != nil { lastExpectedData = now }
    }

    mutating func restartExpectations(at now: Instant) { lastExpectedData = now }

    mutating func remove(_ id: UInt32) {
        offers[id] = nil
        expectations[id] = nil
    }

    private func deadline(_ expectation: (since: Instant, limit: TimeSpan)) -> Instant {
        max(expectation.since, lastExpectedData) + expectation.limit
    }
}
