import MDNS

/// The client's sockets for one address of the server. Use it only with the loop's lock held.
///
/// Only a connected socket is told of refusals, but it is deaf to a server that answers from another of its addresses.
/// So until the handshake ends, an unconnected socket listens on the same port.
final class AckLinkPath {
    private let connected: AckLinkSocket
    private var companion: AckLinkSocket?

    init(to endpoint: Endpoint, on loop: EventLoop, handler: @escaping (AckLinkSocket.Reception) -> Void)
        throws(SystemError)
    {
        let socket: Socket = try Socket(.datagram, family: endpoint.family)
        try socket.orClose { () throws(SystemError) in try socket.connect(to: endpoint) }
        socket.setReportsUnreachableHost(true)
        connected = AckLinkSocket(socket, on: loop, handler: handler)
        companion = (try? Self.socket(sharingPortOf: socket)).map { AckLinkSocket($0, on: loop, handler: handler) }
    }

    /// A datagram that the system has no room for is lost like any other.
    func send(_ datagram: [UInt8]) throws(SystemError) {
        let socket: Socket = connected.socket
        // An error left by an earlier datagram would otherwise be reported in place of sending this one.
        let earlier: SystemError? = socket.pendingError
        _ = try datagram.withUnsafeBufferPointer { (bytes) throws(SystemError) in
            try socket.send(UnsafeRawBufferPointer(bytes))
        }
        if let earlier { throw earlier }
    }

    func noteError() {
        connected.socket.setReportsUnreachableHost(false)
    }

    func keep(server: Endpoint) {
        companion.take()?.close()
        connected.socket.setReportsUnreachableHost(false)
        try? connected.socket.setAddressReuse(false)
        try? connected.socket.connect(to: server)
    }

    func close() {
        companion?.close()
        connected.close()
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
