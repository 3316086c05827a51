/// A group's port, service and search, which start and stop together. It outlives a released `PeerGroup` to close them.
///
/// Its variables belong to the loop's lock, which each way in takes or asserts.
final class GroupPresence: @unchecked Sendable {
    /// What one call has asked of discovery, to tell it from what later calls ask.
    private struct Wishes {
        let serial: UInt64
        let publishing: UInt64
        let browsing: UInt64
    }

    /// The connections stay up until each layer has settled its affairs.
    private struct HandOver {
        let layers: [GroupLayer]
        let startCount: UInt64
    }

    private let session: PeerSession
    private let driver: GroupDriver
    private let browser: PeerBrowser
    private let publisher: Publisher
    private var loop: EventLoop { session.loop }
    /// The group is running while this is open.
    private var port: InvitationPort
    private var wantsAdvertising: Bool = true
    private var wantsBrowsing: Bool = true
    private var wishCount: UInt64 = 0
    private var startCount: UInt64 = 0
    private var isFollowingBrowser: Bool = false
    private var isClosed: Bool = false

    init(of driver: GroupDriver, type: ServiceType, configuration: PeerGroup.Configuration) throws(SessionError) {
        self.driver = driver
        session = driver.session
        browser = PeerBrowser(session.localPeer, type: type)
        port = InvitationPort(number: configuration.port, driver: session.driver)
        publisher = try Publisher(
            session.localPeer, type: type, discoveryInfo: configuration.discoveryInfo, report: driver.show)
    }

    var isOpen: Bool { loop.withLock { !isClosed } }
    var isRunning: Bool { loop.withLock { port.number != nil } }

    func start() throws(SessionError) {
        let wishes = try loop.withLock { () throws(SessionError) -> Wishes? in
            guard !isClosed else { throw SessionError(.closed, "the group is closed; make a new one") }
            startCount += 1
            session.audience.tellLayers(.resumed)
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

    func update(discoveryInfo: TXTRecord) throws(SessionError) { try publisher.update(discoveryInfo: discoveryInfo) }

    func startAdvertising() throws(SessionError) { try catchUp(with: change { wantsAdvertising = true }) }
    func startBrowsing() throws(SessionError) { try catchUp(with: change { wantsBrowsing = true }) }

    func stopAdvertising() {
        change { wantsAdvertising = false }
        catchUpUnheard()
    }

    func stopBrowsing() {
        change { wantsBrowsing = false }
        catchUpUnheard()
    }

    func suspend() async { await leave { .disconnectAll($0) } }

    func suspendNow() {
        let handOver: HandOver? = loop.withLock {
            stopRunning()
            if session.audience.layers.isEmpty { session.driver.handle(.session(session.id, .disconnectAll(nil))) }
            return beginHandOver()
        }
        catchUpUnheard()
        if let handOver { Task { await finish(handOver) { .disconnectAll($0) } } }
    }

    func close() async {
        loop.withLock { isClosed = true }
        await leave { .close($0) }
        await browser.close()
        loop.withLock { driver.events.finish() }
    }

    private func leave(_ command: (CallID) -> SessionCommand) async {
        let (handOver, atOnce): (HandOver?, Goodbye?) = loop.withLock {
            stopRunning()
            let handOver: HandOver? = beginHandOver()
            return (handOver, handOver == nil ? beginGoodbyes(command) : nil)
        }
        catchUpUnheard()
        let goodbyes: Goodbye? = if let handOver { await finish(handOver, command) } else { atOnce }
        guard let goodbyes else { return }
        await session.driver.waitForGoodbyes(goodbyes)
        await publisher.slot.waitUntilCaughtUp()
        await browser.slot.waitUntilCaughtUp()
        await loop.nextPoll()
    }

    /// Gives `nil`, and disconnects nobody, if the group has been started again meanwhile.
    @discardableResult
    private func finish(_ handOver: HandOver, _ command: (CallID) -> SessionCommand) async -> Goodbye? {
        for layer in handOver.layers { await layer.waitUntilLeft() }
        return loop.withLock { startCount == handOver.startCount ? beginGoodbyes(command) : nil }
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
        loop.assertLocked()
        driver.command(.setAdmitsNewcomers(wantsAdvertising))
        driver.command(.setInvitesNewcomers(wantsBrowsing))
        if let number = port.number, wantsAdvertising { publisher.start(port: number) {} } else { publisher.stop() }
        if port.number != nil, wantsBrowsing { browser.wantSearch() } else { browser.dropSearch() }
        wishCount += 1
        return Wishes(serial: wishCount, publishing: publisher.slot.latestWish, browsing: browser.slot.latestWish)
    }

    private func beginHandOver() -> HandOver? {
        loop.assertLocked()
        guard !session.audience.layers.isEmpty else { return nil }
        session.audience.tellLayers(.leaving)
        return HandOver(layers: Array(session.audience.layers.values), startCount: startCount)
    }

    private func beginGoodbyes(_ command: (CallID) -> SessionCommand) -> Goodbye {
        session.driver.beginGoodbyes { .session(session.id, command($0)) }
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
