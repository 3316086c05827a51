import Testing

@testable import Session

/// The shipping core on a simulated machine, under a small app that records what it is told.
///
/// It fails the test as soon as states come out of order, a call ends twice, or unread messages outgrow their credit.
final class SimulatedPeer: TransportClient {
    /// A call of the app's. Its result is `nil` while it is suspended.
    final class Call {
        let id: CallID
        fileprivate(set) var result: Result<PeerID?, SessionError>?

        fileprivate init(_ id: CallID) { self.id = id }

        var hasSucceeded: Bool { if case .success = result { true } else { false } }
        var error: SessionError? { if case .failure(let error) = result { error } else { nil } }
    }

    let identity: PeerIdentity
    let machine: SimulatedMachine
    private(set) var core: SessionCore!
    private(set) var session: SessionID!
    private(set) var port: UInt16 = 0

    /// `nil` leaves an invitation in `invitations`.
    var accepts: Bool? = true
    var acceptsContext: (([UInt8]) -> Bool)?
    /// What `verifyPeer` says. `nil` never answers.
    var trusts: (PeerCredentials) -> Bool? = { _ in true }
    /// What `approvePeer` says. `nil` leaves the question in `approvals`.
    var approves: Bool? = true
    /// What the trust store would hold, if the policy has one.
    var trusted: Set<PeerID> = []
    var validSecrets: Set<[UInt8]> = []
    /// Whether the app takes `verifying` events and invitations.
    var takesInvitations = true
    var onMessage: ((PeerMessage) -> Void)?
    var isReading = true { didSet { drain() } }

    private(set) var invitations: [(id: ConnectionID, peer: PeerID, context: [UInt8])] = []
    private(set) var shownCodes: [String] = []
    private(set) var judged: [PeerCredentials] = []
    private(set) var approvals: [(id: ConnectionID, credentials: PeerCredentials)] = []
    private(set) var messages: [PeerMessage] = []
    private(set) var streams: [StreamID] = []
    private(set) var streamEvents: [StreamID: [ChannelEvent]] = [:]
    private(set) var calls: [CallID: Call] = [:]
    private(set) var history: [PeerID: [PeerState]] = [:]
    private(set) var interrupted: Set<PeerID> = []
    private(set) var interruptionCount = 0
    private(set) var watchesTrustStore = false
    private(set) var restarted: [PeerID] = []
    private(set) var missedCounts: [Int] = []
    private(set) var undelivered: [UndeliveredMessages] = []

    private let policy: SecurityPolicy
    private let configuration: PeerSession.Configuration
    private let group: GroupRules?
    private var unread: Queue<AppEvent> = Queue()
    private var unreadCost: [PeerID: Int] = [:]
    private var timer: Instant?

    init(
        _ identity: PeerIdentity, policy: SecurityPolicy, configuration: PeerSession.Configuration, group: GroupRules?,
        on machine: SimulatedMachine
    ) {
        self.identity = identity
        self.policy = policy
        self.configuration = configuration
        self.group = group
        self.machine = machine
        machine.client = self
        launch()
    }

    var id: PeerID { identity.peerID }
    var now: Instant { machine.network.now }
    var route: Route { Route(Endpoint(machine.address, port: port)) }
    var members: [PeerID] { core.members(of: session) }
    var meshRoute: Route? {
        machine.listeners.keys.first { $0 != port }.map { Route(Endpoint(machine.address, port: $0)) }
    }
    var advertisement: NearbyPeer { NearbyPeer(id: id, type: try! ServiceType("test"), endpoints: [route.endpoint]) }

    func isConnected(to other: SimulatedPeer) -> Bool { members.contains(other.id) && other.members.contains(id) }

    /// "connecting", "connected", or the code of the reason for not being connected.
    func states(of other: SimulatedPeer) -> [String] {
        history[other.id, default: []].map {
            if case .notConnected(let error) = $0 { error.code.rawValue } else { "\($0)" }
        }
    }

    /// Why the peer last went.
    func reason(for other: SimulatedPeer) -> SessionError? {
        history[other.id, default: []].compactMap { if case .notConnected(let error) = $0 { error } else { nil } }.last
    }

    /// A new process with the same key and another port.
    func restart() {
        machine.killProcess()
        (invitations, messages, streams, streamEvents, calls, history) = ([], [], [], [:], [:], [:])
        (unread, unreadCost, timer, interrupted, undelivered) = (Queue(), [:], nil, [], [])
        launch()
    }

    // MARK: The app's calls

    func handle(_ command: Command) {
        core.handle(command, now: now)
        drain()
    }

    func handle(_ command: SessionCommand) { handle(.session(session, command)) }

    @discardableResult
    func call(_ command: (CallID) -> SessionCommand) -> Call {
        let call = Call(core.makeSerial())
        calls[call.id] = call
        handle(command(call.id))
        return call
    }

    @discardableResult
    func invite(_ other: SimulatedPeer, context: [UInt8] = [], timeout: TimeSpan = .seconds(30)) -> Call {
        let request = InvitationRequest(
            routes: [other.route], expected: other.id.fingerprint, knownPeer: other.id, context: context,
            deadline: now + timeout, dialDeadline: now + timeout)
        return call { .invite(request, $0) }
    }

    func join(_ host: SimulatedPeer, sourceLocation: SourceLocation = #_sourceLocation) throws {
        invite(host)
        try #require(machine.network.run { isConnected(to: host) }, sourceLocation: sourceLocation)
    }

    @discardableResult
    func send(
        _ bytes: [UInt8], to recipients: OutgoingMessage.Recipients, as delivery: PeerSession.Delivery = .reliable,
        timeout: TimeSpan? = nil, isFromEventLoop: Bool = false
    ) -> Call {
        var message = OutgoingMessage(bytes: bytes, recipients: recipients, delivery: delivery)
        message.isFromEventLoop = isFromEventLoop
        var result = Result<PeerID?, SessionError>.success(nil)
        do throws(SessionError) {
            // The same three steps as in `PeerSession`.
            if !sendIfSimple(message), try !core.sendIfThereIsRoom(message, in: session, now: now) {
                return call { .send(message, timeout: timeout, $0) }
            }
        } catch { result = .failure(error) }
        let call = Call(core.makeSerial())
        call.result = result
        drain()
        return call
    }

    /// Gives the error, if there is one.
    @discardableResult
    func enqueue(_ bytes: [UInt8], to recipients: OutgoingMessage.Recipients) -> SessionError? {
        defer { drain() }
        let message = OutgoingMessage(bytes: bytes, recipients: recipients, delivery: .reliable)
        if sendIfSimple(message) { return nil }
        do { try core.enqueue(message, in: session, now: now) } catch { return error }
        return nil
    }

    private func sendIfSimple(_ message: OutgoingMessage) -> Bool {
        guard message.delivery == .reliable, case .one(let peer) = message.recipients else { return false }
        return core.sendIfSimple(message.bytes, to: peer.fingerprint, in: session)
    }

    func openStream(to other: SimulatedPeer) throws -> StreamID {
        defer { drain() }
        return try core.openChannel(.stream(name: "s"), to: other.id, in: session)
    }

    func write(_ bytes: [UInt8], to stream: StreamID) {
        let call = Call(core.makeSerial())
        calls[call.id] = call
        handle(.stream(stream, .write(bytes, call.id)))
    }

    func data(on stream: StreamID) -> [UInt8] {
        streamEvents[stream, default: []].reduce(into: []) { if case .data(let bytes) = $1 { $0 += bytes } }
    }

    func see(_ other: SimulatedPeer, isWanted: Bool = true) {
        handle(.discovered(other.id, [other.route]))
        handle(.group(.see(other.advertisement, isWanted: isWanted)))
    }

    /// Takes one event although the app is not reading.
    func readOneEvent() {
        takeEvent()
        drain()
    }

    // MARK: The driver's part

    func makeConnectionID() -> ConnectionID { core.makeSerial() }
    func log(_ level: LogEntry.Level, _ message: String) {}

    func handle(_ input: TransportInput) {
        core.handle(input, now: now)
        drain()
    }

    private func launch() {
        core = SessionCore(
            identity: identity, policy: policy, limits: StrangerLimits(descriptorLimit: 1024), isLogging: false
        ) { [unowned network = machine.network] in network.randomBytes($0) }
        session = core.makeSerial()
        let portID: PortID = core.makeSerial()
        port = try! machine.listen(portID, number: 0, for: self)
        handle(.openSession(session, configuration, group: group))
        handle(.openPort(portID, owner: group == nil ? .advertiser : .group(session)))
        if group != nil { handle(.group(.resume)) }
    }

    private func drain() {
        while true {
            switch core.poll() {
            case .action(let action): machine.perform(action, of: core, for: self, now: now)
            case .event(let event): note(event)
            case nil:
                guard isReading, !unread.isEmpty else { return armTimer() }
                takeEvent()
            }
        }
    }

    private func armTimer() {
        guard let deadline = core.nextDeadline, deadline < timer ?? deadline + .seconds(1) else { return }
        timer = deadline
        machine.schedule(at: deadline) { [unowned self] in
            guard timer == deadline else { return }
            timer = nil
            core.advance(to: now)
            drain()
        }
    }

    private func note(_ event: AppEvent) {
        switch event {
        case .callEnded(let id, let result):
            #expect(calls[id] != nil && calls[id]?.result == nil, "a call ended twice")
            calls[id]?.result = result
        case .state(_, let peer, let state):
            record(state, of: peer)
            unread.append(event)
        case .message(_, let message):
            checkArrival(of: message)
            unread.append(event)
        case .handshake, .channelOpened:
            unread.append(event)
        case .stream(let id, let event):
            streamEvents[id, default: []].append(event)
        case .port(_, let event):
            if takesInvitations { answer(event) }
        case .question(let id, let question):
            if let verdict = answer(question, about: id) { core.handle(.verdict(id, verdict), now: now) }
        case .watchTrustStore(let isWanted):
            watchesTrustStore = isWanted
        case .interrupted(_, let peer):
            #expect(history[peer]?.last == .connected && interrupted.insert(peer).inserted, "interrupted out of turn")
            interruptionCount += 1
            unread.append(event)
        case .restored(_, let peer):
            #expect(interrupted.remove(peer) != nil, "restored out of turn")
            unread.append(event)
        case .restarted(_, let peer):
            #expect(history[peer]?.last == .connecting, "a restart was told out of order")
            restarted.append(peer)
            unread.append(event)
        case .missed(_, _, let count):
            missedCounts.append(count)
            unread.append(event)
        case .layerBytes, .died:
            break
        case .callArrived, .runCancelled, .callAnswered, .updatesWaiting:
            Issue.record("calls and topics are tested on the test network")
        case .group(_, .undelivered(let report)):
            undelivered.append(report)
        case .sessionEnded, .sessionRemoved, .invitationEnded, .questionWithdrawn, .group, .log:
            break
        }
    }

    private func answer(_ question: Question, about id: ConnectionID) -> Verdict? {
        switch question {
        case .lookUp(let peer, let secret):
            return trusted.contains(peer) ? .yes : secret.map(validSecrets.contains) == true ? .holdsTicket : .no
        case .verify(let credentials):
            judged.append(credentials)
            return trusts(credentials).map { $0 ? .yes : .no }
        case .approve(let credentials, _):
            approvals.append((id, credentials))
            return approves.map { $0 ? .yes : .no }
        case .recheck(let peer, let secret, let isApproved):
            if secret.flatMap({ validSecrets.remove($0) }) != nil || isApproved { trusted.insert(peer) }
            return trusted.contains(peer) ? .yes : .no
        }
    }

    private func answer(_ event: PortEvent) {
        switch event {
        case .verifying(let id, _):
            core.handle(.invitation(id, .codeShown), now: now)
        case .invitation(let id, let details):
            invitations.append((id, details.credentials.peer, details.context))
            shownCodes.append(details.credentials.comparisonCode)
            core.handle(.invitation(id, group == nil ? .shown : .codeShown), now: now)
            guard let accepts = acceptsContext?(details.context) ?? accepts else { return }
            core.handle(accepts ? .session(session, .accept(id, nil)) : .invitation(id, .decline), now: now)
        case .failed(let error):
            Issue.record(error)
        }
    }

    private func takeEvent() {
        guard let event = unread.popFirst() else { return }
        core.didTakeEvents(count: 1, in: session)
        if case .channelOpened(let stream, _, _) = event { streams.append(stream) }
        guard case .message(_, let message) = event else { return }
        if !message.isDatagram {
            unreadCost[message.sender]? -= ProtocolLimits.cost(ofMessageSize: message.bytes.count)
        }
        messages.append(message)
        if let onMessage { machine.schedule(at: now) { onMessage(message) } }
    }

    private func record(_ state: PeerState, of peer: PeerID) {
        let last = history[peer]?.last
        let isInOrder =
            switch state {
            case .connecting: last != .connecting && last != .connected
            case .connected: last == .connecting
            case .notConnected: last == .connecting || last == .connected
            }
        #expect(isInOrder, "\(id) was told \(state) after \(String(describing: last))")
        history[peer, default: []].append(state)
        interrupted.remove(peer)
        if state == .connected { unreadCost[peer] = min(unreadCost[peer] ?? 0, 0) }
    }

    private func checkArrival(of message: PeerMessage) {
        #expect(history[message.sender]?.last == .connected, "a message came from a peer that is not connected")
        guard !message.isDatagram else { return }
        #expect(unreadCost[message.sender] ?? 0 < ProtocolLimits.messageWindow, "unread messages outgrew their credit")
        unreadCost[message.sender, default: 0] += ProtocolLimits.cost(ofMessageSize: message.bytes.count)
    }
}

extension GroupRules {
    static let open = GroupRules(accepting: .everyone)
    static let asking = GroupRules(accepting: .ask)

    init(accepting: Accepting, context: [UInt8] = []) {
        self.init(
            accepting: accepting, context: context, invitationTimeout: .seconds(30), reconnectionPeriod: .seconds(3600),
            holding: Backlogs.Limits(period: .seconds(120), bytes: 4 << 20))
    }
}

extension SimulatedNetwork {
    /// Every pair is connected, over one connection.
    func isFullMesh(_ members: [SimulatedPeer]) -> Bool {
        members.allSatisfy { $0.members.count == members.count - 1 && $0.machine.socketCount == members.count - 1 }
    }

    func connectedPair(configure: (inout PeerSession.Configuration) -> Void = { _ in }) throws
        -> (bob: SimulatedPeer, alice: SimulatedPeer)
    {
        let (bob, alice) = try (add("bob", configure: configure), add("alice", configure: configure))
        try bob.join(alice)
        run(for: .milliseconds(500))
        return (bob, alice)
    }
}
