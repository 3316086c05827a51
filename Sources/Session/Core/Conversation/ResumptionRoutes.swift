/// Where an interrupted peer may be reached, in which order to try, and whether the answers show that it has died.
struct ResumptionRoutes {
    /// Each holds a socket, and starts 100 ms after the one before.
    private static let routesPerDial: Int = 4

    private let port: UInt16
    /// Where this side reached the peer, if it dialled.
    private var dialled: Route?
    /// The peer's port at the address of the latest connection.
    private var atLastHost: Route?
    private var named: [Route] = []
    private var discovered: [Route] = []
    private var refused: Set<Route> = []
    /// Another peer or program answers at these.
    private var wrong: Set<Route> = []
    private var rotation: Int = 0

    /// `port` is where the peer takes resumptions, or 0.
    init(port: UInt16) { self.port = port }

    var hasDialled: Bool { dialled != nil }
    var hasMetAnotherProgram: Bool { !wrong.isEmpty }

    mutating func noteConnection(on route: OpenRoute, wasDialled: Bool, naming addresses: [InternetAddress]) {
        if wasDialled { dialled = route.route } else if dialled?.host != route.route.host { dialled = nil }
        atLastHost = port == 0 ? nil : route.route.at(port: port)
        named = port == 0 ? [] : route.routes(to: addresses, port: port)
        forgetAnswers()
    }

    /// Gives whether any of them is news.
    mutating func noteDiscovered(_ routes: [Route]) -> Bool {
        let known = Set(all.map(\.host))
        let fresh = routes.filter { !discovered.contains($0) }
        let isNew = fresh.filter { !known.contains($0.host) }
        discovered = isNew + routes.filter { !isNew.contains($0) }
        if !isNew.isEmpty { rotation = 0 }
        return !isNew.isEmpty
    }

    mutating func noteRefusal(at route: Route) { refused.insert(route) }
    mutating func noteWrong(_ route: Route) { wrong.insert(route) }
    mutating func forgetAnswers() { (refused, wrong, rotation) = ([], [], 0) }

    /// The route that worked last, and the others in rotation.
    mutating func takeNext() -> [Route] {
        let right = all.filter { !wrong.contains($0) }
        // A relay that takes every connection would otherwise win every dial.
        let usable = right.filter { !refused.contains($0) } + right.filter(refused.contains)
        guard usable.count > Self.routesPerDial else { return usable }
        defer { rotation += Self.routesPerDial - 1 }
        let otherCount: Int = usable.count - 1
        let others: [Route] = (0..<Self.routesPerDial - 1).map { (step: Int) in
            usable[1 + (rotation + step) % otherCount]
        }
        return [usable[0]] + others
    }

    /// Whether only the peer's own process should be at this route. Another process can advertise the same key.
    func isPeersOwn(_ route: Route) -> Bool { route == dialled || route == atLastHost || named.contains(route) }

    func mayBeRelay(_ route: Route) -> Bool { port != 0 && route == dialled && route != route.at(port: port) }

    /// Whether the peer's machine says that nothing listens where the peer did.
    var showsDeath: Bool {
        // Behind a relay, the address that we saw is not the peer's, and a refusal there says nothing.
        let own = atLastHost.flatMap { named.isEmpty || named.contains($0) ? [$0] : nil } ?? named
        let witnesses = own + [dialled].compactMap(\.self)
        return !witnesses.isEmpty && witnesses.allSatisfy { refused.contains($0) || wrong.contains($0) }
    }

    private var all: [Route] {
        // An advertiser can stop while its session goes on, so the session's port comes first at each address.
        let found = discovered.flatMap { port == 0 ? [$0] : [$0.at(port: port), $0] }
        let unnamed = found.filter { route in !named.contains { $0.host == route.host } }
        var seen: Set<Route> = []
        return ([dialled, atLastHost].compactMap(\.self) + unnamed + named + found).filter { seen.insert($0).inserted }
    }
}
