import Foundation
import Session

/// Runs the `PeerSession` of an `MCSession`, and turns its events into calls of the delegate.
final class SessionRelay: @unchecked Sendable {
    private static let timeForGoodbye: Duration = .milliseconds(500)

    let device: LocalDevice
    let session: Result<PeerSession, MCError>
    let certificates: CertificateQuestions = CertificateQuestions()
    private let owner: Locked<Weak<MCSession>>
    private let attempts: Attempts = Attempts()
    private let connected: Locked<[MCPeerID]> = Locked([])
    private let resources: ResourceReceiver = ResourceReceiver()
    private let headStart: StreamHeadStart = StreamHeadStart()
    private let reported: Locked<ReportedStates> = Locked(ReportedStates())
    // These belong to the queue.
    private var objects: [PeerID: MCPeerID] = [:]
    private var failureReports: [PeerID: Task<Void, Never>] = [:]
    /// Those that are `connecting` after an attempt that the network has defeated.
    private var unreached: Set<PeerID> = []
    /// Keeps the session alive from a disconnect until its delegate has heard of that.
    private var partings: [PeerID: MCSession] = [:]

    init(on device: LocalDevice, encryption: MCEncryptionPreference, hasSecurityIdentity: Bool) {
        let owner = Locked(Weak<MCSession>())
        var configuration = PeerSession.Configuration(multipeerEncryption: encryption)
        configuration.approvePeer = { await owner.value.object?.relay.approve($0) ?? false }
        self.owner = owner
        self.device = device
        session =
            hasSecurityIdentity
            ? .failure(.securityIdentity) : device.localPeer.map { PeerSession($0, configuration: configuration) }
    }

    var connectedPeers: [MCPeerID] { connected.value }
    private var states: ReportedStates { reported.value }

    func start(for owner: MCSession) {
        self.owner.update { $0.object = owner }
        device.add(self)
        switch session {
        case .success(let session): device.queue.read(session.events) { await self.handle($0) }
        case .failure(let error): warn(error.description)
        }
    }

    func close() {
        disconnect(nil)
        if case .success(let session) = session { Task { await session.close() } }
    }

    /// Without a peer, it is for all of them.
    func disconnect(_ peer: PeerID?) {
        if let owner = owner.value.object {
            device.queue.run { [self] in
                for leaver in states.peers where peer == nil || leaver == peer { partings[leaver] = owner }
            }
        }
        attempts.cancel(at: peer)
        guard case .success(let session) = session else { return }
        if let peer { session.disconnectNow(peer) } else { session.disconnectAllNow() }
        connected.update { $0.removeAll { peer == nil || $0.peerID == peer } }
    }

    // MARK: Sending

    func session(with peer: PeerID) throws(MCError) -> PeerSession {
        let session = try session.get()
        guard session.state(of: peer) == .connected else {
            throw MCError(.notConnected, message: "\(peer) is not connected to this session")
        }
        return session
    }

    func send(_ bytes: [UInt8], to peers: [PeerID], delivery: PeerSession.Delivery) throws {
        let session = try session.get()
        guard let first = peers.first else { throw MCError(.invalidParameter, message: "the list of peers is empty") }
        guard peers.count > 1 else { return try session.enqueue(bytes, to: first, delivery: delivery) }
        var peers = peers
        while true {
            do { return try session.enqueue(bytes, to: peers, delivery: delivery) } catch {
                // One that has gone but is still in `connectedPeers` must not cost the others their message.
                let gone = Set(peers.filter { session.state(of: $0) != .connected })
                peers.removeAll(where: gone.contains)
                guard error.code == .notConnected, !gone.isEmpty, !peers.isEmpty,
                    gone.isSubset(of: connectedPeers.map(\.peerID))
                else { throw error }
            }
        }
    }

    // MARK: Connecting

    func invite(_ peer: PeerID, using invite: @escaping @Sendable (PeerSession) async throws -> Void) {
        attempt(at: peer, answering: nil) { session in
            // Just after a disconnect, the peer may not have had the goodbye yet.
            for _ in 0..<3 {
                do { return try await invite(session) } catch {
                    guard (error as? SessionError)?.code == .alreadyConnected else { throw error }
                }
                try await Task.sleep(for: Self.timeForGoodbye)
            }
            try await invite(session)
        }
    }

    func accept(_ invitation: Invitation) {
        attempt(at: invitation.peer, answering: invitation) { try await invitation.accept(into: $0) }
    }

    func isEngaged(with peer: PeerID) -> Bool {
        attempts.contains(peer) || isInSession(peer) || states[peer] != .notConnected
    }

    private func attempt(
        at peer: PeerID, answering invitation: Invitation?,
        _ connect: @escaping @Sendable (PeerSession) async throws -> Void
    ) {
        device.queue.run {
            self.partings[peer] = nil
            self.report(peer, .connecting)
        }
        attempts.start(at: peer) { [session] in
            try Task.checkCancellation()
            try await connect(session.get())
        } didEnd: { [self] failure, hasGotThrough in
            if let error = failure.map(MCError.init(restating:)) {
                invitation?.decline()
                if ![.cancelled, .notConnected].contains(error.code) { warn("\(peer) did not connect: \(error)") }
            }
            let wasLost =
                switch (failure as? SessionError)?.code {
                case .unreachable, .wrongPeer, .connectionLost: true
                // Otherwise a person has not answered, and must not be asked again and again.
                case .timedOut: invitation == nil && !hasGotThrough
                default: false
                }
            device.queue.run { [self] in
                if wasLost, states[peer] == .connecting { unreached.insert(peer) }
                reportFailureSoon(of: peer)
            }
        }
    }

    private func approve(_ credentials: PeerCredentials) async -> Bool {
        let peer = credentials.peer
        attempts.noteHandshake(with: peer)
        device.queue.run { [self] in if isInSession(peer) { report(peer, .connecting) } }
        return await certificates.ask(about: credentials, on: device.queue) { [self] in
            isInSession(peer) ? owner.value.object : nil
        }
    }

    private func isInSession(_ peer: PeerID) -> Bool { (try? session.get())?.state(of: peer) != nil }

    // MARK: On the queue

    /// Apps tear down at `notConnected`, so a failed invitation stays `connecting` while one that crosses it may
    /// succeed.
    func reportFailureSoon(of peer: PeerID) {
        device.queue.assertCurrent()
        guard states[peer] == .connecting else { return }
        failureReports[peer]?.cancel()
        failureReports[peer] = device.queue.run(after: device.surroundings.crossingTime) { [self] in
            guard states[peer] == .connecting, !attempts.contains(peer), !isInSession(peer),
                !device.hasOpenInvitation(from: peer)
            else { return }
            let wasLost = unreached.contains(peer)
            report(peer, .notConnected)
            device.engagementEnded(with: peer, wasLost: wasLost)
        }
    }

    private func handle(_ event: PeerSession.Event) async {
        switch event {
        case .message(let message):
            // A sender says "done", or leaves, as soon as its completion handler has run.
            await resources.finishing.wait(for: message.sender)
            await device.queue.perform {
                self.tell(about: message.sender) { $0.session($1, didReceive: Data(message.bytes), fromPeer: $2) }
            }
        case .state(let peer, let state):
            if case .notConnected = state { await resources.underWay.wait(for: peer) }
            await device.queue.perform { self.note(state, of: peer) }
        case .stream(let source):
            let bytes = IncomingBytes(from: source)
            await headStart.wait(for: bytes)
            await device.queue.perform {
                let (stream, name) = (PeerInputStream(bytes), ChannelName.decode(source.name))
                self.tell(about: source.peer) { $0.session($1, didReceive: stream, withName: name, fromPeer: $2) }
            }
        case .file(let file):
            await device.queue.perform { self.receive(file) }
        case .offer:
            // One file then comes as `.file`, which `decline()` would prevent. Several are declined.
            break
        default:
            break
        }
    }

    private func note(_ state: PeerState, of peer: PeerID) {
        device.queue.assertCurrent()
        switch state {
        case .connecting:
            if isInSession(peer) { report(peer, .connecting) }
        case .connected:
            report(peer, .connected)
            device.didConnect(to: peer)
        case .notConnected(let reason):
            guard states[peer] == .connected else { return reportFailureSoon(of: peer) }
            report(peer, .notConnected)
            // The app may have invited again before it heard of this.
            if attempts.contains(peer) { report(peer, .connecting) }
            device.engagementEnded(with: peer, wasLost: reason.code == .connectionLost)
        @unknown default:
            break
        }
    }

    private func report(_ peer: PeerID, _ state: MCSessionState) {
        device.queue.assertCurrent()
        for step in reported.update({ $0.advance(peer, to: state) }) {
            let object = MCPeerID.remote(peer)
            objects[peer] = object
            connected.update { $0 = $0.filter { $0.peerID != peer } + (step == .connected ? [object] : []) }
            failureReports.removeValue(forKey: peer)?.cancel()
            unreached.remove(peer)
            tell(about: peer) { $0.session($1, peer: $2, didChange: step) }
            if step == .notConnected { (objects[peer], partings[peer]) = (nil, nil) }
        }
    }

    private func receive(_ file: IncomingFile) {
        guard owner.value.object?.delegate != nil else { return file.decline() }
        let (name, progress) = (ChannelName.decode(file.offeredName), ResourceProgress(size: file.size))
        tell(about: file.peer) { $0.session($1, didStartReceivingResourceWithName: name, fromPeer: $2, with: progress) }
        resources.receive(file, progress: progress, on: device.queue) { url, error in
            self.tell(about: file.peer) {
                $0.session($1, didFinishReceivingResourceWithName: name, fromPeer: $2, at: url, withError: error)
            }
        }
    }

    private func tell(about peer: PeerID, _ call: (any MCSessionDelegate, MCSession, MCPeerID) -> Void) {
        device.queue.assertCurrent()
        guard let owner = owner.value.object else { return }
        let object = objects[peer] ?? .remote(peer)
        callDelegate(owner.delegate) { call($0, owner, object) }
    }
}
