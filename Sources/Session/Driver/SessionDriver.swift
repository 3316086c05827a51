/// Runs one local peer's `SessionCore` on a transport and the clock, and hands its events to the app's objects.
///
/// It has no rules. Its methods need the loop's lock, apart from the `async` ones.
final class SessionDriver: TransportClient, @unchecked Sendable {
    let loop: EventLoop
    let trust: TrustGate?
    private let core: SessionCore
    let exchanges: ExchangeAudience
    private let transport: any SessionTransport
    private let logHandler: LogHandler?
    private let judges: Judges
    @exclusivity(unchecked) private var timer: LoopTimer?

    private var calls: [CallID: Waiter<PeerID?>] = [:]
    /// Disconnects that are under way. No cancellation ends the wait for one.
    private var goodbyes: [CallID: Goodbye] = [:]
    @exclusivity(unchecked) private var sessions: SerialTable<SessionState, SessionAudience> = SerialTable()
    private var ports: [PortID: any PortAudience] = [:]
    private var invitations: [ConnectionID: Invitation] = [:]
    /// A stream that the app lets go of tells the core.
    private var streams: [StreamID: Weak<PeerStream>] = [:]

    init(identity: PeerIdentity, policy: SecurityPolicy, log: LogHandler?, on machine: Machine) {
        loop = machine.loop
        core = SessionCore(
            identity: identity, policy: policy, limits: StrangerLimits(descriptorLimit: machine.descriptorLimit),
            isLogging: log != nil, randomBytes: machine.randomBytes)
        transport = machine.transport
        exchanges = ExchangeAudience(on: loop)
        logHandler = log
        trust = policy.trustStore.map { TrustGate($0, of: identity.peerID, on: machine.loop) }
        judges = Judges(verifyPeer: policy.verifyPeer, trust: trust)
        timer = LoopTimer(on: loop) { [weak self] in self?.advance() }
        trust?.report(to: self)
    }

    // MARK: From the app

    /// For the core's getters.
    func read<Value>(_ getter: (SessionCore) -> Value) -> Value {
        loop.assertLocked()
        return getter(core)
    }

    func handle(_ command: Command) {
        loop.assertLocked()
        core.handle(command, now: loop.now)
        drain()
    }

    func openSession(_ configuration: PeerSession.Configuration, group: GroupRules?) -> SessionAudience {
        let audience = SessionAudience(of: core.makeSerial(), configuration: configuration, driver: self)
        sessions[audience.id] = audience
        handle(.openSession(audience.id, configuration, group: group))
        return audience
    }

    func openPort(number: UInt16, owner: PortOwner, audience: any PortAudience) throws(SessionError)
        -> (id: PortID, number: UInt16)
    {
        let id: PortID = core.makeSerial()
        let number = try transport.listen(id, number: number, for: self)
        ports[id] = audience
        handle(.openPort(id, owner: owner))
        return (id, number)
    }

    /// Where others reach a port of ours, loopback last.
    func endpoints(ofPort number: UInt16) -> [Endpoint] { transport.endpoints(ofPort: number) }

    func closePort(_ id: PortID) {
        handle(.closePort(id))
        loop.releaseAfterUnlock(ports.removeValue(forKey: id))
    }

    func sendIfSimple(_ bytes: [UInt8], to peer: Fingerprint, in session: SessionID) -> Bool {
        loop.assertLocked()
        guard core.sendIfSimple(bytes, to: peer, in: session) else { return false }
        if core.hasOutput { drain() }
        return true
    }

    func sendIfThereIsRoom(_ message: OutgoingMessage, in session: SessionID) throws(SessionError) -> Bool {
        defer { drain() }
        return try core.sendIfThereIsRoom(message, in: session, now: loop.now)
    }

    func enqueue(_ message: OutgoingMessage, in session: SessionID) throws(SessionError) {
        defer { drain() }
        try core.enqueue(message, in: session, now: loop.now)
    }

    func openStream(_ header: ChannelHeader, to peer: PeerID, in session: SessionID) throws(SessionError) -> PeerStream
    {
        defer { drain() }
        return makeStream(try core.openChannel(header, to: peer, in: session), name: header.name, peer: peer)
    }

    func handle(_ command: ExchangeCommand, in session: SessionID) {
        loop.assertLocked()
        core.handle(command, in: session, now: loop.now)
        drain()
    }

    func makeSerial<Kind>() -> Serial<Kind> { core.makeSerial() }

    func publish(_ body: Body, on topic: String, isLatest: Bool, in session: SessionID) throws(SessionError) {
        try core.checkPublishing(body, in: session)
        handle(.publish(body, topic: topic, isLatest: isLatest), in: session)
    }

    func takeUpdate(from subscription: SubscriptionID, in session: SessionID) -> Subscriptions.Next? {
        defer { drain() }
        let next = core.takeUpdate(from: subscription, in: session)
        if next == nil { exchanges.noteNothingWaiting(for: subscription) }
        return next
    }

    func didTakeEvents(count: Int, in session: SessionID) {
        core.didTakeEvents(count: count, in: session)
        drain()
    }

    /// Suspends until the core ends the call. A cancellation sends `withdrawal` before the core can do any more.
    @discardableResult
    nonisolated(nonsending) func call(
        _ command: (CallID) throws -> Command, withdrawal: @escaping (CallID) -> Command
    ) async throws -> PeerID? {
        try await loop.wait { (waiter: Waiter<PeerID?>) in
            let call: CallID = core.makeSerial()
            let command = try command(call)
            calls[call] = waiter
            waiter.onCancel = { self.handle(withdrawal(call)) }
            handle(command)
        }
    }

    /// Starts a disconnect, for which `waitForGoodbyes` can then wait.
    func beginGoodbyes(_ command: (CallID) -> Command) -> Goodbye {
        let goodbye = Goodbye(core.makeSerial())
        goodbyes[goodbye.call] = goodbye
        handle(command(goodbye.call))
        return goodbye
    }

    /// Gives the reason if a peer may lack something. A cancelled task waits too, but only long enough for a goodbye to
    /// reach a live peer.
    @discardableResult
    func waitForGoodbyes(_ goodbye: Goodbye) async -> SessionError? {
        let failure = await withTaskCancellationHandler {
            await goodbye.outcome
        } onCancel: {
            loop.withLock { handle(.hurry(goodbye.call)) }
        }
        await trust?.waitUntilSaved()
        return failure
    }

    func release(_ stream: StreamID) {
        streams[stream] = nil
        handle(.stream(stream, .release))
    }

    // MARK: From the transport and the clock

    func makeConnectionID() -> ConnectionID { core.makeSerial() }

    func handle(_ input: TransportInput) {
        core.handle(input, now: loop.now)
        drain()
    }

    func log(_ level: LogEntry.Level, _ message: String) {
        if let logHandler { loop.afterUnlock { logHandler(LogEntry(level, message)) } }
    }

    private func advance() {
        for audience in sessions.values { core.didTakeEvents(count: audience.takeUntoldCount(), in: audience.id) }
        core.advance(to: loop.now)
        drain()
    }

    // MARK: From the core

    /// Nothing that this loop calls comes back into it.
    private func drain() {
        loop.assertLocked()
        while let output = core.poll() {
            switch consume output {
            case .action(let action): transport.perform(action, of: core, for: self, now: loop.now)
            case .event(let event): deliver(event)
            }
        }
        timer?.deadline = core.nextDeadline
    }

    private func deliver(_ event: consuming AppEvent) {
        switch consume event {
        case .message(let session, let message):
            sessions[session]?.events.append(.message(message))
        case .stream(let id, let event):
            if streams[id]?.object?.handle(event) == .ended { streams[id] = nil }
        case .callArrived(let session, let run, let call):
            exchanges.startRun(run, of: call, in: session, for: self)
        case .runCancelled(let run):
            exchanges.cancelRun(run)
        case .callAnswered(let call, let result):
            exchanges.answer(call, with: result)
        case .updatesWaiting(let subscription):
            exchanges.noteUpdatesWaiting(for: subscription)
        case .layerBytes(let session, let name, let bytes, let peer):
            sessions[session]?.layers[name]?.report(.bytes(bytes, from: peer))
        case .died(let session, let peer):
            sessions[session]?.tellLayers(.died(peer))
        case .callEnded(let call, let result):
            calls.removeValue(forKey: call)?.resume(with: result.mapError { $0 })
            if let goodbye = goodbyes.removeValue(forKey: call) { loop.afterUnlock { goodbye.end(with: result) } }
        case .state(let session, let peer, let state):
            sessions[session]?.report(PeerStateChange(peer: peer, state: state))
            trust?.note(state, of: peer, in: session)
            if case .notConnected = state, let audience = sessions[session], let dropped = audience.noteEndOfVisit() {
                core.didTakeEvents(count: audience.takeUntoldCount(), in: session)
                core.forgetReports(at: dropped, in: session)
            }
        case .interrupted(let session, let peer):
            sessions[session]?.events.append(.interrupted(peer))
        case .restored(let session, let peer):
            sessions[session]?.events.append(.restored(peer))
        case .restarted(let session, let peer):
            sessions[session]?.events.append(.restarted(peer))
        case .missed(let session, let peer, let count):
            sessions[session]?.events.append(.missed(peer, count: count))
        case .handshake(let session, let credentials):
            sessions[session]?.events.append(.handshake(credentials))
        case .channelOpened(let id, let peer, let header):
            let stream = streams[id]?.object ?? makeStream(id, name: header.name, peer: peer)
            sessions[id.session]?.report(stream, header: header)
        case .sessionEnded(let session):
            sessions[session]?.finish()
            exchanges.dropHandlers(of: session)
        case .sessionRemoved(let session):
            sessions.remove(session)
            exchanges.dropHandlers(of: session)
        case .group(let session, let event):
            sessions[session]?.group?.handle(event)
        case .port(let port, let event):
            deliver(event, to: ports[port])
        case .invitationEnded(let id, let port, let outcome):
            invitations.removeValue(forKey: id)?.end(outcome)
            ports[port]?.invitationEnded(id, outcome: outcome)
        case .watchTrustStore(let isWanted):
            trust?.setWatching(isWanted)
        case .question(let id, let question):
            let approvePeer =
                if case .approve(_, let session) = question { sessions[session]?.approvePeer } else {
                    Judges.Closure?.none
                }
            judges.ask(question, about: id, approvePeer: approvePeer, for: self)
        case .questionWithdrawn(let id):
            judges.withdrawQuestion(about: id, on: loop)
        case .log(let entry):
            log(entry.level, entry.message)
        }
    }

    private func deliver(_ event: PortEvent, to audience: (any PortAudience)?) {
        switch event {
        case .verifying(let id, let credentials):
            audience?.show(credentials, of: id)
        case .invitation(let id, let details):
            let invitation = Invitation(id, details, driver: self)
            invitations[id] = invitation
            audience?.show(invitation)
        case .failed(let error):
            audience?.portFailed(error)
        }
    }

    private func makeStream(_ id: StreamID, name: String, peer: PeerID) -> PeerStream {
        let stream = PeerStream(id, name: name, peer: peer, driver: self)
        streams[id] = Weak(object: stream)
        return stream
    }
}

private struct Weak<Object: AnyObject> {
    weak var object: Object?
}
