import MDNS

/// The server's end of the link, without I/O.
struct AckLinkServerMachine {
    /// A client's address, and the one of ours that it dialled: the only one that it hears replies from.
    struct Route: Equatable {
        let remote: Endpoint
        let local: ScopedAddress
    }

    enum Output: Equatable {
        case send([UInt8], Route)
        case event(AckLinkServer.Event)
    }

    private struct Entry {
        var client: AckLinkServer.Client
        var route: Route
        var lastHeard: Instant
    }

    private let keywords: AckLinkKeywords
    private let maximumClients: Int
    private let idleTimeout: TimeSpan
    private var entries: [Endpoint: Entry] = [:]
    private var outputs: [Output] = []
    /// Nobody is idle before this. It can be too early, which saves a search on every datagram.
    private(set) var nextDeadline: Instant?

    init(configuration: AckLinkServer.Configuration) throws(AckLinkError) {
        try configuration.validate()
        keywords = try AckLinkKeywords(prefix: configuration.keywordPrefix)
        maximumClients = configuration.maximumClients
        idleTimeout = TimeSpan(configuration.idleTimeout)
    }

    /// The one heard from longest ago comes first.
    var clients: [AckLinkServer.Client] { entries.values.sorted { $0.lastHeard < $1.lastHeard }.map(\.client) }

    mutating func takeOutputs() -> [Output] {
        defer { outputs = [] }
        return outputs
    }

    mutating func handle(_ datagram: [UInt8], on route: Route, now: Instant) {
        // No client sends this, and answering it would let two servers acknowledge each other for ever.
        guard datagram != keywords.ack else { return }
        outputs.append(.send(keywords.ack, route))
        entries[route.remote]?.lastHeard = now
        entries[route.remote]?.route = route
        switch keywords.read(datagram) {
        case .greeting(let name):
            guard admit(route, name: name, now: now) != nil else { return }
            outputs.append(.send(keywords.shake(address: route.local.address.description), route))
        case .text(let text):
            // A client that was forgotten, or that outlived an earlier server, does not know to greet again.
            guard let client = entries[route.remote]?.client ?? admit(route, name: nil, now: now) else { return }
            outputs.append(.event(.message(text, from: client)))
        case .goodbye: remove(route.remote, .left)
        case .ack, .shake, .junk: break
        }
    }

    mutating func handleTimeout(now: Instant) {
        guard let nextDeadline, nextDeadline <= now else { return }
        for client in clients where entries[client.id].map({ $0.lastHeard + idleTimeout <= now }) == true {
            remove(client.id, .idle)
        }
        self.nextDeadline = entries.values.map(\.lastHeard).min().map { $0 + idleTimeout }
    }

    mutating func send(_ text: String, to id: Endpoint) throws(AckLinkError) {
        let datagram: [UInt8] = try keywords.message(text)
        guard let entry = entries[id] else { throw AckLinkError(.closed, "the client at \(id) is not connected") }
        outputs.append(.send(datagram, entry.route))
    }

    mutating func sendToAll(_ text: String) throws(AckLinkError) {
        let datagram: [UInt8] = try keywords.message(text)
        outputs += entries.values.map { .send(datagram, $0.route) }
    }

    mutating func disconnect(_ id: Endpoint) {
        guard let entry = entries[id] else { return }
        outputs.append(.send(keywords.goodbye, entry.route))
        remove(id, .closed)
    }

    mutating func close() {
        for client in clients { disconnect(client.id) }
        nextDeadline = nil
    }

    /// Adds or renames a client, or tells it that there is no room.
    private mutating func admit(_ route: Route, name: String?, now: Instant) -> AckLinkServer.Client? {
        let client: AckLinkServer.Client = AckLinkServer.Client(id: route.remote, name: name)
        if entries[client.id]?.client == client { return client }
        if entries[client.id] == nil, entries.count >= maximumClients {
            // Any stray text makes a nameless client, so those must not keep others out.
            let nameless: [Entry] = entries.values.filter { $0.client.name == nil }
            guard let oldest = nameless.min(by: { $0.lastHeard < $1.lastHeard }) else {
                outputs.append(.send(keywords.goodbye, route))
                return nil
            }
            remove(oldest.client.id, .idle)
        }
        entries[client.id] = Entry(client: client, route: route, lastHeard: now)
        nextDeadline = nextDeadline ?? now + idleTimeout
        outputs.append(.event(.connected(client)))
        return client
    }

    private mutating func remove(_ id: Endpoint, _ reason: AckLinkServer.DisconnectReason) {
        if let entry = entries.removeValue(forKey: id) { outputs.append(.event(.disconnected(entry.client, reason))) }
    }
}
