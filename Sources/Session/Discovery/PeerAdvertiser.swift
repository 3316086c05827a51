/// Makes the local peer visible to browsers, and receives their invitations.
///
/// It can start and stop at any time, and stopping it leaves sessions connected.
public final class PeerAdvertiser: @unchecked Sendable {
    /// What happens to an advertiser.
    #if compiler(>=6.2.3)
    @nonexhaustive
    #endif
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

    private let driver: SessionDriver
    private var loop: EventLoop { driver.loop }
    // What follows belongs to the loop's lock, which every method here takes itself.
    private let audience: AdvertiserAudience
    private let publisher: Publisher?
    private var invitationPort: InvitationPort
    private var isClosed: Bool = false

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
        let audience = AdvertiserAudience(driver: localPeer.driver)
        self.audience = audience
        driver = localPeer.driver
        invitationPort = InvitationPort(number: port, driver: driver)
        publisher = try Publisher(localPeer, type: type, discoveryInfo: discoveryInfo, report: audience.show)
    }

    /// Creates an advertiser that takes invitations but publishes nothing. Pass its ``endpoints`` on in your own way.
    public init(unlisted localPeer: LocalPeer, port: UInt16 = 0) {
        audience = AdvertiserAudience(driver: localPeer.driver)
        driver = localPeer.driver
        invitationPort = InvitationPort(number: port, driver: driver)
        publisher = nil
    }

    /// What happens, for one reader. The sequence goes on across `stop()` and `start()`, and ends at `close()`.
    public var events: EventSequence<Event> { audience.events.sequence }

    /// The TCP port, or `nil` while stopped.
    public var port: UInt16? { loop.withLock { invitationPort.number } }

    /// The port at each address where it listens now, loopback last. There is none while it is stopped.
    public var endpoints: [Endpoint] { loop.withLock { invitationPort.number.map(driver.endpoints) ?? [] } }

    /// Starts listening and publishing, unless it already is.
    ///
    /// While an earlier service is still being withdrawn, publishing waits for that, and a failure arrives as an event.
    public func start() throws(SessionError) {
        let wish = try loop.withLock { () throws(SessionError) -> UInt64? in
            guard !isClosed else { throw SessionError(.closed, "the advertiser is closed; make a new one") }
            guard invitationPort.number == nil else { return nil }
            let port = try invitationPort.open(owner: .advertiser, audience: audience)
            publisher?.start(port: port) { self.invitationPort.close() }
            return publisher?.slot.latestWish
        }
        if let wish { try publisher?.slot.catchUp(with: wish) }
    }

    /// Replaces the discovery info. Browsers see an update.
    public func update(discoveryInfo: TXTRecord) throws(SessionError) {
        try publisher?.update(discoveryInfo: discoveryInfo)
    }

    /// Withdraws the service and closes the port. Invitations that the app has received can still be answered.
    public func stop() async {
        stopNow()
        await publisher?.slot.waitUntilCaughtUp()
        await loop.nextPoll()
    }

    /// Stops before it returns, and leaves the withdrawal to the background. A `start()` after it wins.
    public func stopNow() {
        loop.withLock {
            invitationPort.close()
            audience.forgetCodes()
            publisher?.stop()
        }
        publisher?.slot.catchUpUnheard()
    }

    /// Stops for good and ends ``events``.
    public func close() async {
        loop.withLock { isClosed = true }
        await stop()
        loop.withLock { audience.events.finish() }
    }
}
