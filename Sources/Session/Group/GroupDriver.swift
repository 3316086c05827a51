/// Joins a group in the core to the app: its events, its closures and its picker.
///
/// Its variables belong to the loop's lock, which each way in takes or asserts.
final class GroupDriver: PortAudience, @unchecked Sendable {
    private static let maximumUnreadCodes: Int = 64

    let events: EventQueue<PeerGroup.Event>
    private var loop: EventLoop { session.loop }
    let session: PeerSession
    private let configuration: PeerGroup.Configuration
    /// The invitations that the app has been asked about.
    private var shownInvitations: [Invitation] = []
    /// The codes of inviters that hold their context back.
    private var comparisons: [(id: ConnectionID, credentials: PeerCredentials)] = []
    private var decisions: [ConnectionID: Task<Void, Never>] = [:]
    private var contextMakers: [PeerID: Task<Void, Never>] = [:]
    /// Brings the app's `NearbyPeerList` up to date, once it has asked for one.
    private var refreshList: (@MainActor () -> Void)?
    private var isListStale: Bool = false

    /// Call without the lock.
    init(session: PeerSession, configuration: PeerGroup.Configuration) {
        self.session = session
        self.configuration = configuration
        events = EventQueue(on: session.loop)
        events.onTake = { [weak self] event in self?.noteTaken(event) }
        loop.withLock { session.audience.group = self }
    }

    var records: [PeerID: PeerRecord] { session.driver.read { $0.groupRecords(of: session.id) } }

    func command(_ command: GroupCommand) { session.driver.handle(.session(session.id, .group(command))) }

    /// Call without the lock, since the invite policy is the app's code.
    func follow(_ event: PeerBrowser.Event) {
        switch event {
        case .found(let peer), .updated(let peer):
            let isWanted = configuration.inviting.wants(peer)
            loop.withLock { command(.see(peer, isWanted: isWanted)) }
        case .lost(let peer):
            loop.withLock { command(.lose(peer.id)) }
        case .failed(let error):
            loop.withLock { show(.failed(error)) }
        }
    }

    // MARK: From the core and from discovery

    func handle(_ event: GroupEvent) {
        loop.assertLocked()
        switch event {
        case .changed:
            refreshListSoon()
        case .contextNeeded(let peer, let discoveryInfo):
            contextMakers[peer] = Task {
                let context = await configuration.makeContext?(peer, discoveryInfo).payloadBytes ?? []
                guard !Task.isCancelled else { return }
                loop.withLock {
                    contextMakers[peer] = nil
                    command(.invite(peer, context: context))
                }
            }
        case .contextUnwanted(let peer):
            if let task = contextMakers.removeValue(forKey: peer) { loop.afterUnlock { task.cancel() } }
        case .attemptFailed(let peer, let error):
            // Discovery can be the app's code, or block.
            Task { [discovery = session.localPeer.discovery] in discovery.reconfirm(peer, after: error) }
        case .undelivered(let report):
            show(report)
        }
    }

    private func show(_ report: UndeliveredMessages) {
        events.rewrite { unread in
            let earlier = unread.extractAll { $0.undelivered?.peer == report.peer }.compactMap(\.undelivered)
            guard unread.elements.count(where: { $0.undelivered != nil }) < ProtocolLimits.unreportedLosses else {
                return
            }
            let count = earlier.reduce(report.count) { $0 + $1.count }
            unread.append(.undelivered(UndeliveredMessages(peer: report.peer, count: count, reason: report.reason)))
        }
    }

    func show(_ credentials: PeerCredentials, of id: ConnectionID) {
        loop.assertLocked()
        if events.count >= Self.maximumUnreadCodes {
            events.removeAll { if case .verifying = $0 { true } else { false } }
        }
        comparisons.append((id, credentials))
        events.append(.verifying(credentials))
        refreshListSoon()
    }

    func show(_ invitation: Invitation) {
        loop.assertLocked()
        comparisons.removeAll { $0.id == invitation.connection }
        guard let decide = configuration.accepting.decide else {
            shownInvitations.append(invitation)
            events.append(.invitation(invitation))
            return refreshListSoon()
        }
        decisions[invitation.connection] = Task {
            loop.withLock { revealCode(of: invitation.connection) }
            let isWelcome = await decide(invitation)
            loop.withLock {
                let id = invitation.connection
                guard decisions.removeValue(forKey: id) != nil else { return }
                session.driver.handle(isWelcome ? .session(session.id, .accept(id, nil)) : .invitation(id, .decline))
            }
        }
    }

    func invitationEnded(_ id: ConnectionID, outcome: InvitationOutcome) {
        loop.assertLocked()
        // The closure may have accepted by itself, and cancelling would undo that.
        if let task = decisions.removeValue(forKey: id), outcome != .accepted { loop.afterUnlock { task.cancel() } }
        shownInvitations.removeAll { $0.connection == id }
        comparisons.removeAll { $0.id == id }
        events.removeAll { if case .invitation(let unread) = $0 { unread.connection == id } else { false } }
        refreshListSoon()
    }

    func portFailed(_ error: SessionError) { show(.failed(error)) }

    /// Only the newest report of each kind waits to be read: that the service is published does not mend the search.
    func show(_ report: Publisher.Report) {
        loop.assertLocked()
        switch report {
        case .published(let name, let port):
            events.removeAll { if case .published = $0 { true } else { false } }
            events.append(.published(name: name, port: port))
        case .failed(let error):
            events.removeAll { if case .failed = $0 { true } else { false } }
            events.append(.failed(error))
        }
    }

    private func noteTaken(_ event: PeerGroup.Event) {
        switch event {
        case .invitation(let invitation):
            revealCode(of: invitation.connection)
        case .verifying(let credentials):
            if let id = comparisons.first(where: { $0.credentials == credentials })?.id { revealCode(of: id) }
        case .published, .failed, .undelivered:
            break
        }
    }

    /// Not before the app has the code, or an inviter could collect codes unseen.
    private func revealCode(of id: ConnectionID) { session.driver.handle(.invitation(id, .codeShown)) }

    // MARK: The picker

    /// Call without the lock.
    @available(macOS 14, iOS 17, tvOS 17, *)
    @MainActor func keepUpToDate(_ list: NearbyPeerList) {
        let refreshList: @MainActor () -> Void = { [weak self, weak list] in if let list { self?.refresh(list) } }
        loop.withLock { self.refreshList = refreshList }
        refresh(list)
    }

    private func refreshListSoon() {
        guard let refreshList, !isListStale else { return }
        isListStale = true
        loop.afterUnlock { Task { @MainActor in refreshList() } }
    }

    @available(macOS 14, iOS 17, tvOS 17, *)
    @MainActor private func refresh(_ list: NearbyPeerList) {
        let (records, invitations, codes) = loop.withLock {
            isListStale = false
            for id in shownInvitations.map(\.connection) + comparisons.map(\.id) { revealCode(of: id) }
            return (self.records, shownInvitations, comparisons.map(\.credentials))
        }
        let entries = records.values.filter { $0.isVisible || $0.isInSession }
            .sorted { $0.serial < $1.serial }
            .map { NearbyPeerList.Entry(id: $0.id, advertisement: $0.isVisible ? $0.sighting : nil, state: $0.state) }
        list.show(peers: entries, invitations: invitations, comparisons: codes)
    }
}

extension PeerGroup.Event {
    fileprivate var undelivered: UndeliveredMessages? {
        if case .undelivered(let report) = self { report } else { nil }
    }
}
