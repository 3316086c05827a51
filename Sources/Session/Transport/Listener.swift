/// Takes the connections of one TCP port. It belongs to the loop's lock.
final class Listener {
    enum Event {
        case accepted(Socket, from: Endpoint)
        case cannotAccept(SystemError)
        /// A connection from the internet has been closed unread. This comes once a minute at most.
        case refused(warning: String)
        /// The system has taken the port away, and it cannot be had again for now.
        case lost(SessionError)
    }

    private static let acceptsPerPoll: Int = 32
    private static let pauseAfterFailure: TimeSpan = .milliseconds(100)

    private let sockets: PortSockets
    private let loop: EventLoop
    private let handler: (Event) -> Void
    private var filter: SourceFilter
    private var pause: LoopTimer?

    var port: UInt16 { sockets.port }

    init(port: UInt16, scope: ListeningScope, on loop: EventLoop, handler: @escaping (Event) -> Void)
        throws(SessionError)
    {
        do { sockets = try PortSockets(.stream, port: port, scope: scope, on: loop) } catch {
            throw Self.failure(error, at: port)
        }
        self.loop = loop
        self.handler = handler
        filter = SourceFilter(scope)
        pause = LoopTimer(on: loop) { self.sockets.isReading = true }
        sockets.start { self.handle($0) }
    }

    func close() {
        pause.take()?.deadline = nil
        sockets.close()
    }

    private func handle(_ event: PortSockets.Event) {
        switch event {
        case .readable(let socket):
            accept(from: socket)
        case .lost(let cause):
            let error: SessionError = Self.failure(cause, at: port)
            handler(.lost(SessionError(error.code, "the system has closed the port for invitations: \(error)")))
        }
    }

    private func accept(from listener: Socket) {
        var hasFailed = false
        for _ in 0..<Self.acceptsPerPoll where sockets.isOpen(listener) {
            do {
                guard let (socket, remote) = try listener.accept() else { return }
                hasFailed = false
                admit(socket, from: remote)
            } catch {
                if error.isAbortedConnection { continue }
                if error.isReclaimed { return sockets.replaceSockets() }
                guard !hasFailed else {
                    // The listener stays readable, so waiting is the only way not to spin.
                    pause?.deadline = loop.now + Self.pauseAfterFailure
                    sockets.isReading = false
                    return
                }
                hasFailed = true
                // The handler may free a descriptor for the next try.
                handler(.cannotAccept(error))
            }
        }
    }

    private func admit(_ socket: Socket, from remote: Endpoint) {
        let source: InternetAddress = remote.host.address
        if filter.serves(source, at: loop.now) { return handler(.accepted(socket, from: remote)) }
        socket.close()
        guard let warning = filter.warning(about: source, at: loop.now) else { return }
        handler(.refused(warning: "\(warning); to serve it, authenticate peers or allow public addresses"))
    }

    private static func failure(_ error: SystemError, at port: UInt16) -> SessionError {
        guard error.isAddressInUse else {
            return SessionError(.network, "cannot listen on TCP port \(port): \(error.reason)")
        }
        return SessionError(.portInUse, "TCP port \(port) is in use by another program")
    }
}
