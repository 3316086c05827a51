/// An advertiser, a browser and a session that work together, as most apps need them to.
///
/// The group invites and accepts by its policies. It reconnects after a lost connection, but not after a refusal or a
/// deliberate disconnect. The app sends and receives through ``session``, and must `close()` the group when done.
public final class PeerGroup: @unchecked Sendable {
    /// What happens to a group. Messages and peer states are events of its session.
    @nonexhaustive
    public enum Event: Sendable {
        /// The local peer is visible under this instance name. It comes again after a rename or a resume.
        case published(name: String, port: UInt16)
        /// Under the policy `ask`, an invitation to decline or to accept into the group's session.
        case invitation(Invitation)
        /// An inviter holds its context back until its user has confirmed the comparison code, so show the code now.
        case verifying(PeerCredentials)
        /// Publishing or browsing has failed. The group goes on; suspending and resuming tries again.
        case failed(SessionError)
        /// Messages for a member have been given up. Unread reports about one member are added together.
        case undelivered(UndeliveredMessages)
    }

    /// What one call has asked of discovery, to tell it from what later calls ask.
    private struct Wishes {
        let serial: UInt64
        let publishing: UInt64
        let browsing: UInt64
    }

    /// The session that every member is connected to.
    public let session: PeerSession

    let driver: GroupDriver
    private let configuration: Configuration
    private let browser: PeerBrowser
    private var loop: EventLoop { session.loop }
    @MainActor private var list: NearbyPeerList?

    // What follows belongs to the loop's lock.
    private let publisher: Publisher
    /// The group is running while this is open.
    private var port: InvitationPort
    private var wantsAdvertising: Bool = true
    private var wantsBrowsing: Bool = true
    private var wishCount: UInt64 = 0
    private var isFollowingBrowser: Bool = false
    private var isClosed: Bool = false

    /// Creates a group that has not started.
    public init(_ localPeer: LocalPeer, type: ServiceType, configuration: Configuration) throws(SessionError) {
        try InvitationRequest.check(context: configuration.context)
        try InvitationRequest.check(timeout: configuration.invitationTimeout)
        self.configuration = configuration
        session = PeerSession(localPeer, configuration: configuration.session, group: configuration.rules)
        driver = GroupDriver(session: session, configuration: configuration)
        browser = PeerBrowser(localPeer, type: type)
        port = InvitationPort(number: configuration.port, driver: localPeer.driver)
        publisher = try Publisher(
            localPeer, type: type, discoveryInfo: configuration.discoveryInfo, report: driver.show)
    }

    /// What happens. An app need not read it: events that are out of date are dropped. It ends at
    /// `close()`.
    public var events: EventSequence<Event> { driver.events.sequence }

    /// The nearby peers with their states, and the pending invitations.
    @MainActor public var nearby: NearbyPeerList {
        if let list { return list }
        let list = NearbyPeerList(peers: [])
        self.list = list
        driver.keepUpToDate(list)
        return list
    }

    /// The members for which messages are being held, the longest gone first.
    public var awayMembers: [PeerID] { loop.withLock { session.driver.read { $0.awayMembers(of: session.id) } } }

    /// Starts advertising, browsing and inviting, unless it already has.
    public func start() throws(SessionError) {
        let wishes = try loop.withLock { () throws(SessionError) -> Wishes? in
            guard !isClosed else { throw SessionError(.closed, "the group is closed; make a new one") }
            guard port.number == nil else { return nil }
            _ = try port.open(owner: .group(session.id), audience: driver)
            followBrowser()
            driver.command(.resume)
            return applyWishes()
        }
        guard let wishes else { return }
        do { try catchUp(with: wishes) } catch {
            loop.withLock { if wishes.serial == wishCount { stopRunning() } }
            catchUpUnheard()
            throw error
        }
    }

    /// Invites a peer from ``nearby`` with the group's context, even one that refused before. It returns once the peer
    /// is connected.
    public func invite(_ peer: PeerID) async throws {
        guard let nearby = try sightingToInvite(peer) else { return }
        let context = await configuration.makeContext?(peer, nearby.discoveryInfo).payloadBytes ?? configuration.context
        try await invite(peer, context: context)
    }

    /// Invites a peer from ``nearby`` with a context for this invitation alone.
    public func invite(_ peer: PeerID, context: some PeerPayload) async throws {
        guard let nearby = try sightingToInvite(peer) else { return }
        try await session.invite(nearby, context: context.payloadBytes, timeout: configuration.invitationTimeout)
    }

    /// Disconnects a peer and stops redialling it. It is no longer a member, so the accept policy applies if it returns.
    ///
    /// The peer's reason has the departure `removed`. In a mesh it stays connected to the other members.
    public func remove(_ peer: PeerID) async {
        let goodbye = loop.withLock { session.driver.beginGoodbyes { .session(session.id, .remove(peer, $0)) } }
        await session.driver.waitForGoodbyes(goodbye)
    }

    /// Replaces the discovery info.
    public func update(discoveryInfo: TXTRecord) throws(SessionError) {
        try publisher.update(discoveryInfo: discoveryInfo)
    }

    /// Withdraws the service and turns newcomers' invitations away, as a game does once it has begun.
    ///
    /// Members stay connected, and can come back after a loss. It holds across `suspend()` and `resume()`.
    public func stopAdvertising() {
        change { wantsAdvertising = false }
        catchUpUnheard()
    }

    /// Undoes `stopAdvertising()`.
    public func startAdvertising() throws(SessionError) {
        try catchUp(with: change { wantsAdvertising = true })
    }

    /// Stops looking for peers, and so inviting newcomers. Lost members are still redialled at their last addresses.
    public func stopBrowsing() {
        change { wantsBrowsing = false }
        catchUpUnheard()
    }

    /// Undoes `stopBrowsing()`.
    public func startBrowsing() throws(SessionError) {
        try catchUp(with: change { wantsBrowsing = true })
    }

    /// Leaves in good order and closes every socket, as an app should before it goes to the background.
    public func suspend() async { await leave { .disconnectAll($0) } }

    /// Suspends before it returns, and leaves the goodbyes to the background. A `resume()` after it wins.
    public func suspendNow() {
        loop.withLock {
            stopRunning()
            session.driver.handle(.session(session.id, .disconnectAll(nil)))
        }
        catchUpUnheard()
    }

    /// Starts again and reconnects with the members, who do not ask their users again.
    ///
    /// It may be called before `suspend()` has returned. A failure of discovery then arrives as an event.
    public func resume() throws(SessionError) { try start() }

    /// Leaves for good, closes the session and ends ``events``.
    public func close() async {
        loop.withLock { isClosed = true }
        await leave { .close($0) }
        await browser.close()
        loop.withLock { driver.events.finish() }
    }

    private func leave(_ command: (CallID) -> SessionCommand) async {
        let goodbyes = loop.withLock {
            stopRunning()
            return session.driver.beginGoodbyes { .session(session.id, command($0)) }
        }
        catchUpUnheard()
        await session.driver.waitForGoodbyes(goodbyes)
        await publisher.slot.waitUntilCaughtUp()
        await browser.slot.waitUntilCaughtUp()
        await loop.nextTurn()
    }

    /// Gives `nil` if the peer is connected already.
    private func sightingToInvite(_ peer: PeerID) throws(SessionError) -> NearbyPeer? {
        let (record, isRunning) = loop.withLock { (driver.records[peer], port.number != nil) }
        guard isRunning else { throw SessionError(.closed, "the group is not running; start or resume it first") }
        if record?.state == .connected { return nil }
        guard let sighting = record?.sighting else { throw SessionError(.unreachable, "\(peer) is not nearby") }
        return sighting
    }

    @discardableResult
    private func change(_ setting: () -> Void) -> Wishes {
        loop.withLock {
            setting()
            return applyWishes()
        }
    }

    private func catchUp(with wishes: Wishes) throws(SessionError) {
        do { try publisher.slot.catchUp(with: wishes.publishing) } catch {
            browser.slot.catchUpUnheard()
            throw error
        }
        try browser.slot.catchUp(with: wishes.browsing)
    }

    private func catchUpUnheard() {
        publisher.slot.catchUpUnheard()
        browser.slot.catchUpUnheard()
    }

    // MARK: With the lock

    @discardableResult
    private func applyWishes() -> Wishes {
        driver.command(.setAdmitsNewcomers(wantsAdvertising))
        driver.command(.setInvitesNewcomers(wantsBrowsing))
        if let number = port.number, wantsAdvertising { publisher.start(port: number) {} } else { publisher.stop() }
        if port.number != nil, wantsBrowsing { browser.wantSearch() } else { browser.dropSearch() }
        wishCount += 1
        return Wishes(serial: wishCount, publishing: publisher.slot.latestWish, browsing: browser.slot.latestWish)
    }

    private func stopRunning() {
        driver.command(.suspend)
        port.close()
        applyWishes()
    }

    private func followBrowser() {
        guard !isFollowingBrowser else { return }
        isFollowingBrowser = true
        Task { [driver, events = browser.events] in
            for await event in events { driver.follow(event) }
        }
    }
}
