/// An advertiser, a browser and a session that work together, as most apps need them to.
///
/// The group invites and accepts by its policies. It reconnects after a lost connection, but not after a refusal or a
/// deliberate disconnect. The app sends and receives through ``session``. Keep the group for as long as it should run:
/// releasing it closes it, as `close()` does.
public final class PeerGroup: Sendable {
    /// What happens to a group. Messages and peer states are events of its session.
    #if compiler(>=6.2.3)
    @nonexhaustive
    #endif
    public enum Event: Sendable {
        /// The local peer is visible under this instance name. It comes again after a rename or a resume.
        case published(name: String, port: UInt16)
        /// Under the policy `ask`, a stranger to decline or to accept into the group's session.
        case invitation(Invitation)
        /// An inviter holds its context back until its user has confirmed the comparison code, so show the code now.
        case verifying(PeerCredentials)
        /// Publishing or browsing has failed. The group goes on; suspending and resuming tries again.
        case failed(SessionError)
        /// Messages for a member have been given up. Unread reports about one member are added together.
        case undelivered(UndeliveredMessages)
    }

    /// The session that every member is connected to.
    public let session: PeerSession

    let driver: GroupDriver
    private let configuration: Configuration
    private let presence: GroupPresence
    private var loop: EventLoop { session.loop }
    var topology: PeerSession.Topology { configuration.session.topology }
    /// The `NearbyPeerList`, whose type a stored property cannot name before iOS 17.
    @MainActor private var list: AnyObject?

    /// Creates a group that has not started.
    public init(_ localPeer: LocalPeer, type: ServiceType, configuration: Configuration) throws(SessionError) {
        try InvitationRequest.check(context: configuration.context)
        try InvitationRequest.check(timeout: configuration.invitationTimeout)
        self.configuration = configuration
        session = PeerSession(localPeer, configuration: configuration.session, group: configuration.rules)
        driver = GroupDriver(session: session, configuration: configuration)
        presence = try GroupPresence(of: driver, type: type, configuration: configuration)
    }

    deinit {
        // The last reference can go while the lock is held.
        Task { [presence] in if presence.isOpen { await presence.close() } }
    }

    /// What happens. An app need not read it: events that are out of date are dropped. It ends at
    /// `close()`.
    public var events: EventSequence<Event> { driver.events.sequence }

    /// The nearby peers with their states, and the pending invitations.
    @available(macOS 14, iOS 17, tvOS 17, *)
    @MainActor public var nearby: NearbyPeerList {
        if let list = list as? NearbyPeerList { return list }
        let list = NearbyPeerList(peers: [])
        self.list = list
        driver.keepUpToDate(list)
        return list
    }

    /// The members for which messages are being held, the longest gone first.
    public var awayMembers: [PeerID] { loop.withLock { session.driver.read { $0.awayMembers(of: session.id) } } }

    /// Starts advertising, browsing and inviting, unless it already has.
    public func start() throws(SessionError) { try presence.start() }

    /// Invites a peer from ``nearby``, even one that refused before or was removed, and returns once it is connected.
    ///
    /// The accept policy is not asked about it. Without a `context`, the group's own goes along.
    public func invite(_ peer: PeerID, context: (any PeerPayload)? = nil) async throws {
        guard presence.isRunning else {
            throw SessionError(.closed, "the group is not running; start or resume it first")
        }
        let record = loop.withLock { driver.records[peer] }
        guard record?.state != .connected else { return }
        guard let nearby = record?.sighting else { throw SessionError(.unreachable, "\(peer) is not nearby") }
        var bytes = context?.payloadBytes
        if bytes == nil { bytes = await configuration.makeContext?(peer, nearby.discoveryInfo).payloadBytes }
        try await session.invite(
            nearby, context: bytes ?? configuration.context, timeout: configuration.invitationTimeout)
    }

    /// Disconnects a peer, which stays out until the app invites it or says yes to a new invitation from it.
    ///
    /// The peer's reason has the departure `removed`. In a mesh it stays connected to the other members.
    public func remove(_ peer: PeerID) async {
        let goodbye = loop.withLock { session.driver.beginGoodbyes { .session(session.id, .remove(peer, $0)) } }
        await session.driver.waitForGoodbyes(goodbye)
    }

    /// Replaces the discovery info.
    public func update(discoveryInfo: TXTRecord) throws(SessionError) {
        try presence.update(discoveryInfo: discoveryInfo)
    }

    /// Withdraws the service and turns newcomers' invitations away, as a game does once it has begun.
    ///
    /// Members stay connected, and can come back after a loss. It holds across `suspend()` and `resume()`.
    public func stopAdvertising() { presence.stopAdvertising() }

    /// Undoes `stopAdvertising()`.
    public func startAdvertising() throws(SessionError) { try presence.startAdvertising() }

    /// Stops looking for peers, and so inviting newcomers. Lost members are still redialled at their last addresses.
    public func stopBrowsing() { presence.stopBrowsing() }

    /// Undoes `stopBrowsing()`.
    public func startBrowsing() throws(SessionError) { try presence.startBrowsing() }

    /// Leaves in good order and closes every socket, as an app should before it goes to the background.
    public func suspend() async { await presence.suspend() }

    /// Suspends before it returns, and leaves the goodbyes to the background. A `resume()` after it wins.
    ///
    /// A shared state hands over in the background too, and the connections stay up until it has.
    public func suspendNow() { presence.suspendNow() }

    /// Starts again and reconnects with the members, who do not ask their users again.
    ///
    /// It may be called before `suspend()` has returned. A failure of discovery then arrives as an event.
    public func resume() throws(SessionError) { try start() }

    /// Leaves for good, closes the session and ends ``events``.
    public func close() async { await presence.close() }
}
