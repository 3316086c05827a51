/// Makes the local peer visible to browsers, and receives their invitations.
///
/// It can start and stop at any time, and stopping it leaves sessions connected.
public final class PeerAdvertiser: @unchecked Sendable {
    /// What happens to an advertiser.
    @nonexhaustive
    public enum Event: Sendable {
        /// The service is visible under this instance name. It comes again after a rename.
        case published(name: String, port: UInt16)
        /// A peer asks to connect. Accept or decline, now or after asking a person.
        case invitation(Invitation)
        /// An inviter holds its context back until its user has confirmed the comparison code, so show the code now.
        case verifying(PeerCredentials)
        /// The service could not stay published. Its port stays open until `stop()`.
        case failed(SessionError)
    }

    private let localPeer: LocalPeer

    // `control` orders starts and stops, which call discovery and so cannot hold the loop's lock. Take it first.
    private let control: ThreadLock = ThreadLock()
    private var service: ServiceDescription
    private var publication: (any PeerPublication)?
    private var isClosed: Bool = false

    private let loop: EventLoop = .connections
    private let queue: EventQueue<Event> = EventQueue()
    private let chosenPort: UInt16
    private var listener: InvitationListener?
    /// Counts the stops, which tells a late report from a current one.
    private var run: Int = 0

    /// Creates an advertiser that has not started.
    ///
    /// - Parameters:
    ///   - localPeer: Who is advertised.
    ///   - type: The service type that browsers look for.
    ///   - discoveryInfo: What anyone on the network may read before inviting. Keys that start with `_` are reserved.
    ///   - port: The TCP port to listen on, or 0 for any.
    public init(
        _ localPeer: LocalPeer, type: ServiceType, discoveryInfo: TXTRecord = TXTRecord(), port: UInt16 = 0
    ) throws(SessionError) {
        self.localPeer = localPeer
        chosenPort = port
        service = ServiceDescription(
            name: Advertisement.instanceName(for: localPeer.id), type: type, port: port,
            txt: try Advertisement.txt(for: localPeer.id, discoveryInfo: discoveryInfo))
        try Self.validate(service)
    }

    /// What happens. The sequence goes on across `stop()` and `start()`, and ends at `close()`.
    public var events: EventSequence<Event> { queue.sequence }

    /// The TCP port, or `nil` while stopped.
    public var port: UInt16? { loop.withLock { listener?.port } }

    /// Starts listening and publishing, unless it already is.
    public func start() throws(SessionError) {
        try control.withLock { () throws(SessionError) in
            guard !isClosed else { throw SessionError(.closed, "the advertiser is closed; make a new one") }
            guard publication == nil else { return }
            let (port, run) = try loop.withLock { () throws(SessionError) in (try listen(), self.run) }
            service.port = port
            do {
                publication = try localPeer.discovery.publish(service) { self.record($0, port: port, run: run) }
            } catch {
                stopListening()
                throw SessionError(discovery: error)
            }
        }
    }

    /// Replaces the discovery info. Browsers see an update.
    public func update(discoveryInfo: TXTRecord) throws(SessionError) {
        try control.withLock { () throws(SessionError) in
            var changed: ServiceDescription = service
            changed.txt = try Advertisement.txt(for: localPeer.id, discoveryInfo: discoveryInfo)
            try Self.validate(changed)
            do { try publication?.update(txt: changed.txt) } catch { throw SessionError(discovery: error) }
            service = changed
        }
    }

    /// Withdraws the service and closes the port. Invitations that the app has received can still be answered.
    public func stop() async {
        let publication: (any PeerPublication)? = control.withLock {
            stopListening()
            return self.publication.take()
        }
        await publication?.stop()
        await loop.nextTurn()
    }

    /// Stops for good and ends ``events``.
    public func close() async {
        control.withLock { isClosed = true }
        await stop()
        loop.withLock { queue.finish() }
    }

    private static func validate(_ service: ServiceDescription) throws(SessionError) {
        do { try service.validate() } catch { throw SessionError(discovery: error) }
    }

    private func listen() throws(SessionError) -> UInt16 {
        // Keeping the port of the last run lets peers that remember it get through without discovery.
        let listener: InvitationListener =
            if service.port != chosenPort,
                let again = try? InvitationListener(localPeer, port: service.port, events: queue)
            {
                again
            } else {
                try InvitationListener(localPeer, port: chosenPort, events: queue)
            }
        self.listener = listener
        return listener.port
    }

    private func stopListening() {
        loop.withLock {
            run += 1
            listener.take()?.close()
        }
    }

    private func record(_ outcome: Result<String, any Error>, port: UInt16, run: Int) {
        let result: Result<String, SessionError> = outcome.mapError(SessionError.init(discovery:))
        loop.withLock {
            guard run == self.run else { return }
            // Another host can force rename after rename, so only the newest status waits to be read.
            queue.removeAll(where: \.isStatus)
            switch result {
            case .success(let name): queue.append(.published(name: name, port: port))
            case .failure(let error): queue.append(.failed(error))
            }
        }
    }
}

extension PeerAdvertiser.Event {
    var isStatus: Bool {
        switch self {
        case .published, .failed: true
        case .invitation, .verifying: false
        }
    }
}
