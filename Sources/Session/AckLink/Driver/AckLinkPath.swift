import MDNS

/// The client's sockets for one address of the server. Use it only with the loop's lock held.
///
/// Only a connected socket is told of refusals, but it is deaf to a server that answers from another of its addresses.
/// So until the handshake ends, an unconnected socket listens on the same port.
final class AckLinkPath {
    enum Event {
        case received([UInt8], from: Endpoint)
        case failed(SystemError)
        /// The system had taken the sockets away, and there are new ones.
        case reopened
    }

    /// Whether the system has ever taken a datagram from this path.
    private(set) var hasSent: Bool = false
    private let loop: EventLoop
    private let handler: (Event) -> Void
    private var server: Endpoint
    private var isKept: Bool = false
    /// The server knows a client by its port, so new sockets get the same one if they can.
    private var localPort: UInt16?
    private var connected: AckLinkSocket?
    private var companion: AckLinkSocket?
    private var reopenTimer: ReopenTimer?

    init(to endpoint: Endpoint, on loop: EventLoop, handler: @escaping (Event) -> Void) throws(SystemError) {
        self.loop = loop
        self.handler = handler
        server = endpoint
        try open()
        reopenTimer = ReopenTimer(on: loop) { self.reopen() }
    }

    /// A datagram that the system has no room or no socket for is lost like any other.
    func send(_ datagram: [UInt8]) throws(SystemError) {
        guard let socket = connected?.socket else { return }
        // An error left by an earlier datagram would otherwise be reported in place of sending this one.
        let earlier: SystemError? = socket.pendingError
        do {
            try datagram.withUnsafeBufferPointer { (bytes) throws(SystemError) in
                try socket.sendDatagram(UnsafeRawBufferPointer(bytes))
            }
        } catch {
            guard error.isReclaimed else { throw error }
            return replaceSockets()
        }
        hasSent = true
        if let earlier { throw earlier }
    }

    func noteError() {
        connected?.socket.setReportsUnreachableHost(false)
    }

    func keep(server: Endpoint) {
        self.server = server
        isKept = true
        companion.take()?.close()
        connected?.socket.setReportsUnreachableHost(false)
        try? connected?.socket.setAddressReuse(false)
        try? connected?.socket.connect(to: server)
    }

    func close() {
        closeSockets()
        reopenTimer.take()?.cancel()
    }

    private func open() throws(SystemError) {
        let socket = try Socket(.datagram, family: server.family)
        if let localPort { try? socket.bind(to: Endpoint(.unspecified(server.family), port: localPort)) }
        try socket.orClose { () throws(SystemError) in try socket.connect(to: server) }
        localPort = socket.localEndpoint?.port
        connected = AckLinkSocket(socket, on: loop, handler: receive)
        guard !isKept else { return }
        socket.setReportsUnreachableHost(true)
        companion = (try? Self.socket(sharingPortOf: socket)).map { AckLinkSocket($0, on: loop, handler: receive) }
    }

    private func closeSockets() {
        companion.take()?.close()
        connected.take()?.close()
    }

    private func replaceSockets() {
        closeSockets()
        reopenTimer?.request()
    }

    private func reopen() {
        do {
            try open()
            handler(.reopened)
        } catch {
            // The network is often not back yet when a suspended app wakes.
            reopenTimer?.request()
        }
    }

    private func receive(_ reception: AckLinkSocket.Reception) {
        switch reception {
        case .success(let (bytes, info)): handler(.received(bytes, from: info.source))
        case .failure(let error) where error.isReclaimed: replaceSockets()
        case .failure(let error): handler(.failed(error))
        }
    }

    private static func socket(sharingPortOf first: Socket) throws(SystemError) -> Socket? {
        guard let port = first.localEndpoint?.port else { return nil }
        let second: Socket = try Socket(.datagram, family: first.family)
        try second.orClose { () throws(SystemError) in
            try first.setAddressReuse(true)
            try second.setAddressReuse(true)
            try second.bind(to: Endpoint(.unspecified(first.family), port: port))
        }
        return second
    }
}
