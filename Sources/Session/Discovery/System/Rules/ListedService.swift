/// A service that a browse has listed, with the queries that follow it while it has a shift.
struct ListedService: Sendable {
    /// How long a service keeps its shift while others wait that have had one.
    static let shiftLength: TimeSpan = .seconds(10)
    private static let longestRest: TimeSpan = .seconds(64)
    private static let reconfirmationInterval: TimeSpan = .seconds(10)

    let instance: DNSName
    /// Counts up in the order of listing.
    let serial: Int
    /// Avahi adds and removes a service once for each IP version that it was heard over.
    private var listingCounts: [UInt32: Int] = [:]
    private var filter: SightingFilter = SightingFilter()
    private var lastReconfirmation: Instant?
    private var nextRest: TimeSpan = .seconds(1)
    /// While it has a shift.
    private(set) var queries: [BonjourRequest] = []
    private(set) var shiftStart: Instant?
    /// `nil` puts the service before all that have had a shift.
    private(set) var lastShiftEnd: Instant?
    /// After a query has failed, the service gets no shift before this.
    private(set) var restEnd: Instant?

    init(_ instance: DNSName, serial: Int) {
        self.instance = instance
        self.serial = serial
    }

    var key: String { String(serial) }
    var isListed: Bool { !listingCounts.isEmpty }
    var isReported: Bool { filter.reported != nil }
    var isWaiting: Bool { isListed && shiftStart == nil && restEnd == nil }
    var hasFailedBefore: Bool { nextRest > .seconds(1) }
    var nextDeadline: Instant? { .earliest(filter.nextDeadline, restEnd) }

    mutating func count(interface: UInt32, isAdded: Bool) {
        let count: Int = listingCounts[interface, default: 0] + (isAdded ? 1 : -1)
        listingCounts[interface] = count > 0 ? count : nil
    }

    /// The browse has ended. What was reported stands until the next one has had its chance.
    mutating func unlist() {
        listingCounts = [:]
        endShift(at: nil)
        restEnd = nil
    }

    mutating func beginShift(now: Instant) { shiftStart = now }

    mutating func endShift(at time: Instant?) {
        shiftStart = nil
        lastShiftEnd = time
        queries = []
        filter.pause()
    }

    /// When the service must make way for one that waits, or `nil` if it has no shift.
    func shiftEnd(forUrgent isUrgent: Bool) -> Instant? {
        guard let shiftStart else { return nil }
        guard isUrgent else { return shiftStart + Self.shiftLength }
        return filter.isSettled ? shiftStart : shiftStart + SightingFilter.patience
    }

    mutating func rest(now: Instant) {
        endShift(at: now)
        restEnd = now + nextRest
        nextRest = min(nextRest * 2, Self.longestRest)
    }

    mutating func endRest(ifDueAt now: Instant) {
        if let restEnd, restEnd <= now { self.restEnd = nil }
    }

    /// Makes the service urgent, and gives the interfaces to check it on. A check costs the whole link packets.
    mutating func reconfirm(now: Instant) -> [UInt32] {
        if let lastReconfirmation, now - lastReconfirmation < Self.reconfirmationInterval { return [] }
        lastReconfirmation = now
        lastShiftEnd = nil
        return listingCounts.keys.sorted()
    }

    /// Brings the queries and the sighting in line with the answers. Call it only during a shift.
    mutating func follow(_ answers: Answers, families: Set<InternetAddress.Family>, now: Instant) -> BonjourNotice? {
        queries = [.query(instance, .srv), .query(instance, .txt)]
        var current: PeerSighting?
        if let (host, port, interface) = answers.location(of: instance) {
            let addressQueries: [BonjourRequest] = Answers.addressQueries(host, families: families)
            queries += addressQueries
            let addresses: HostAddresses = answers.addresses(answering: addressQueries)
            let endpoints: [Endpoint] = addresses.all.map { Endpoint(host: $0, port: port) }
            let txt: TXTRecord? = answers.txt(of: instance, preferring: interface) ?? filter.reported?.txt
            if !endpoints.isEmpty {
                current = PeerSighting(instanceName: name, txt: txt ?? TXTRecord(), endpoints: endpoints)
                current?.objections = addresses.objections
            }
        }
        guard filter.consider(current, isWhole: queries.allSatisfy(answers.hasAnswer), now: now) else { return nil }
        if current != nil { nextRest = .seconds(1) }
        return .sighting(key: key, current)
    }

    /// Bytes that are not UTF-8 become U+FFFD.
    var name: String { String(decoding: instance.firstLabel ?? [], as: UTF8.self) }
}
