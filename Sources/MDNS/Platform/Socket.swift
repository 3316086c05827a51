import VicinityLibc

// The methods of `Socket` hide the C functions of the same name.
private func systemBind(_ socket: CInt, _ address: UnsafePointer<sockaddr>, _ size: socklen_t) -> CInt {
    bind(socket, address, size)
}
private func systemConnect(_ socket: CInt, _ address: UnsafePointer<sockaddr>, _ size: socklen_t) -> CInt {
    connect(socket, address, size)
}
private func systemListen(_ socket: CInt, _ backlog: CInt) -> CInt { listen(socket, backlog) }

/// A non-blocking TCP or UDP socket of one family. Its owner closes it exactly once.
package struct Socket: Sendable {
    package enum Kind: Sendable { case stream, datagram }

    package let descriptor: CInt
    package let family: InternetAddress.Family

    #if canImport(Darwin)
    static let sendFlags: CInt = 0
    #else
    static let sendFlags: CInt = CInt(MSG_NOSIGNAL)
    #endif

    /// Opens a socket. One for IPv6 carries IPv6 only.
    package init(_ kind: Kind, family: InternetAddress.Family) throws(SystemError) {
        #if canImport(Darwin)
        let type: CInt = kind == .stream ? SOCK_STREAM : SOCK_DGRAM
        #else
        let type: CInt = CInt((kind == .stream ? SOCK_STREAM : SOCK_DGRAM).rawValue | SOCK_CLOEXEC.rawValue)
        #endif
        try self.init(
            adopting: systemCall("socket") { socket(family == .ipv4 ? AF_INET : AF_INET6, type, 0) }, family: family)
        try orClose { () throws(SystemError) in
            #if canImport(Darwin)
            // An accepted socket inherits this, and refuses to have it set if its peer has already reset it.
            try enable(SO_NOSIGPIPE, level: SOL_SOCKET)
            #endif
            if family == .ipv6 { try enable(IPV6_V6ONLY, level: CInt(IPPROTO_IPV6)) }
        }
    }

    private init(adopting descriptor: CInt, family: InternetAddress.Family) throws(SystemError) {
        self.descriptor = descriptor
        self.family = family
        try orClose { () throws(SystemError) in try prepareForEventLoop(descriptor) }
    }

    /// Runs the rest of a socket's set-up, and closes the socket if that fails.
    package func orClose(_ setUp: () throws(SystemError) -> Void) throws(SystemError) {
        do { try setUp() } catch {
            close()
            throw error
        }
    }

    package func close() { closeDescriptor(descriptor) }

    package func setOption<Value>(_ name: CInt, level: CInt, to value: Value) throws(SystemError) {
        try systemCall("setsockopt") {
            withUnsafeBytes(of: value) { setsockopt(descriptor, level, name, $0.baseAddress, socklen_t($0.count)) }
        }
    }

    package func enable(_ name: CInt, level: CInt) throws(SystemError) {
        try setOption(name, level: level, to: CInt(1))
    }

    /// Asks for a larger receive buffer. The system may grant less.
    package func requestReceiveBuffer(bytes: CInt) {
        try? setOption(SO_RCVBUF, level: SOL_SOCKET, to: bytes)
    }

    package func bind(to endpoint: Endpoint) throws(SystemError) {
        try systemCall("bind") { endpoint.withSocketAddress { systemBind(descriptor, $0, $1) } }
    }

    /// Starts to connect. A stream socket turns writable when the attempt ends; `pendingError` then says how.
    package func connect(to endpoint: Endpoint) throws(SystemError) {
        let code: CInt = endpoint.withSocketAddress { systemConnect(descriptor, $0, $1) == 0 ? 0 : errno }
        guard [0, EINPROGRESS, EINTR].contains(code) else { throw SystemError(call: "connect", code: code) }
    }

    package var pendingError: SystemError? {
        var code: CInt = 0
        var length: socklen_t = socklen_t(MemoryLayout<CInt>.size)
        if getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &code, &length) != 0 { code = errno }
        return code == 0 ? nil : SystemError(call: "connect", code: code)
    }

    package var localEndpoint: Endpoint? { Endpoint.filled { getsockname(descriptor, $0, &$1) }.endpoint }

    /// Binds and listens. Port 0 lets the system choose.
    package func listen(at endpoint: Endpoint) throws(SystemError) {
        try enable(SO_REUSEADDR, level: SOL_SOCKET)
        try bind(to: endpoint)
        try systemCall("listen") { systemListen(descriptor, 1024) }
    }

    /// Gives `nil` when no connection is waiting.
    package func accept() throws(SystemError) -> (socket: Socket, remote: Endpoint)? {
        var remote: Endpoint?
        let accepted: CInt? = try nonBlockingCall(CloseOnExec.acceptName) {
            let (result, endpoint) = Endpoint.filled { CloseOnExec.accept(descriptor, $0, &$1) }
            remote = endpoint
            return result
        }
        guard let accepted else { return nil }
        return (try Socket(adopting: accepted, family: family), remote ?? Endpoint(.unspecified(family), port: 0))
    }

    package func disableNagle() { try? enable(TCP_NODELAY, level: CInt(IPPROTO_TCP)) }

    /// The socket polls as writable only while less than this waits to be sent, so that urgent frames can overtake bulk.
    package func limitUnsentBytes(to count: CInt) {
        try? setOption(TCP_NOTSENT_LOWAT, level: CInt(IPPROTO_TCP), to: count)
    }

    /// Gives the count of bytes taken, or `nil` when there is no room.
    package func send(_ bytes: UnsafeRawBufferPointer) throws(SystemError) -> Int? {
        try nonBlockingCall("send") { sendto(descriptor, bytes.baseAddress, bytes.count, Self.sendFlags, nil, 0) }
    }

    /// Gives the count of bytes read, 0 at the end of a stream, or `nil` when nothing is waiting.
    package func receive(into buffer: UnsafeMutableRawBufferPointer) throws(SystemError) -> Int? {
        try nonBlockingCall("recv") { recv(descriptor, buffer.baseAddress, buffer.count, 0) }
    }

    package func finishSending() { _ = shutdown(descriptor, CInt(SHUT_WR)) }

    /// Frees a listener's port at once. After `close` alone, a `poll` in progress would still hold it.
    package func stopListening() { _ = shutdown(descriptor, CInt(SHUT_RDWR)) }
}
