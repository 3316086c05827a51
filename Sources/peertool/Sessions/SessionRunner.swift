import Session

/// A session whose events are shown, and whose files and streams are served, while a command does its own part.
final class SessionRunner: Sendable {
    struct Behaviour: Sendable {
        var echoes: Bool = false
        var servesPipe: Bool = false
        var handlers: CallHandlers?
        var downloads: Downloads = Downloads(folder: nil)
        /// For a command that lets anyone connect, serves no streams, and asks only about files. A peer counts as the
        /// first once something of its own has been accepted.
        var isInbox: Bool = false
        /// Off where the command ends with the peer, and so gives the reason itself.
        var notesDepartures: Bool = true
        var isChat: Bool = false
        /// What to browse for while the peer is interrupted, in case it has a new address.
        var peerType: ServiceType?
    }

    struct Progress: Sendable {
        var messageCount: Int = 0
        /// How many connections each connected peer has.
        var connections: [PeerID: Int] = [:]
        var firstPeer: PeerID?
        /// Why the first peer that connected is gone.
        var firstDeparture: SessionError?
        /// The first file or pipe that did not arrive whole.
        var firstProblem: Failure?

        var hasFirstPeerLeft: Bool { firstDeparture != nil || firstPeer.map(isConnected) == false }

        func isConnected(_ peer: PeerID) -> Bool { connections[peer] != nil }
    }

    let session: PeerSession
    let progress: Watched<Progress>
    let behaviour: Behaviour
    private let pipeUsers: AsyncSemaphore = AsyncSemaphore(limit: 1)

    init(_ session: PeerSession, _ behaviour: Behaviour, progress: Watched<Progress> = Watched(Progress())) {
        self.session = session
        self.progress = progress
        self.behaviour = behaviour
        behaviour.handlers?.install(in: session)
    }

    /// Makes a session that does not introduce its peers to each other.
    convenience init(
        _ localPeer: LocalPeer, _ configuration: PeerSession.Configuration, _ behaviour: Behaviour,
        progress: Watched<Progress> = Watched(Progress())
    ) {
        var configuration = configuration
        configuration.topology = .hostAndClients
        self.init(PeerSession(localPeer, configuration: configuration), behaviour, progress: progress)
    }

    /// Runs `body`, and then leaves the session in good order however `body` ended. It fails if a peer may lack
    /// something that was sent to it.
    func hold(leavingWithin limit: Duration? = nil, during body: () async throws -> Void) async throws {
        // Not a child task: after a signal it still has the last states to show.
        let listener: Task<Void, Never> = Task { await listen() }
        var loss: SessionError?
        try await ensuring(body) {
            loss = await withCancellation(after: limit) { [session] in await session.closeReportingLoss() }
            await listener.value
        }
        if let loss { throw Failure(.connectionLost, loss.message) }
    }

    /// Returns once the first peer has left, with the reason.
    func firstDeparture() async throws -> SessionError { try await progress.first(\.firstDeparture) }

    private func listen() async {
        await ChildTasks.run { group in
            var echoes: [PeerID: EchoQueue] = [:]
            var connected: Set<PeerID> = []
            let browser = behaviour.peerType.map { PeerBrowser(session.localPeer, type: $0) }
            for await event in session.events {
                switch event {
                case .state(let peer, let state):
                    let wasConnected = connected.remove(peer) != nil
                    report(state, of: peer, wasConnected: wasConnected)
                    if state == .connected {
                        connected.insert(peer)
                        recordArrival(of: peer)
                    } else if case .notConnected(let reason) = state, wasConnected {
                        echoes.removeValue(forKey: peer)?.stop()
                        recordDeparture(of: peer, because: reason)
                    }
                case .handshake(let credentials):
                    guard !behaviour.isChat else { continue }
                    Console.reportProgress(
                        credentials.peer.event("handshake", credentials.json),
                        "Inviting \(credentials.peer.styledNameAndKey), code \(credentials.spacedCode, .bold)")
                case .message(let message):
                    Console.report(message)
                    progress.update { $0.messageCount += 1 }
                    // Where a person is asked, a stranger's word must not end the wait for files.
                    if behaviour.isInbox, !behaviour.downloads.asks { recordAcceptance(of: message.sender) }
                    guard behaviour.echoes else { continue }
                    let queue: EchoQueue = echoes[message.sender] ?? EchoQueue(to: message.sender, in: session)
                    echoes[message.sender] = queue
                    await queue.add(message)
                case .interrupted(let peer):
                    // The addresses that are known get dialled whether or not this works.
                    try? browser?.start()
                    Console.reportProgress(
                        peer.event("interrupted"), "\(peer.styledNameAndKey) is not answering; waiting")
                case .restored(let peer):
                    browser?.stopNow()
                    Console.reportProgress(peer.event("restored"), "\(peer.styledNameAndKey) is back")
                case .restarted(let peer):
                    // Only in a chat is that news: elsewhere, each command of a peer is a new start.
                    guard Console.printsJSON || behaviour.isChat else { continue }
                    Console.reportProgress(peer.event("restarted"), "\(peer.styledNameAndKey) has restarted")
                case .missed(let peer, let count):
                    Console.warn("missed \(counted(count, "line")) from \(peer.displayName)")
                    if Console.printsJSON { Console.print(json: peer.event("missed", ["count": JSON(count)])) }
                case .file(let file): group.addTask { await self.receive(file.offer) }
                case .offer(let offer): group.addTask { await self.receive(offer) }
                case .stream(let stream): group.addTask { await self.serve(stream) }
                }
            }
            await browser?.close()
            if Lifetime.isStopping { group.cancelAll() }
        }
    }

    private func report(_ state: PeerState, of peer: PeerID, wasConnected: Bool) {
        if Console.printsJSON {
            Console.print(json: peer.event("state", state.json))
        } else if state == .connected {
            let isPlain: Bool = session.credentials(of: peer)?.isEncrypted == false
            Console.note("Connected to \(peer.styledNameAndKey)\(isPlain ? ", not encrypted" : "", .yellow)")
        } else if case .notConnected(let reason) = state, reason.code != .disconnected, behaviour.notesDepartures,
            wasConnected
        {
            Console.note("\(peer.styledNameAndKey) \(reason.code == .peerLeft ? "left" : "is gone: \(reason)")")
        }
    }

    private func recordArrival(of peer: PeerID) {
        progress.update { $0.connections[peer, default: 0] += 1 }
        if !behaviour.isInbox { recordAcceptance(of: peer) }
    }

    private func recordAcceptance(of peer: PeerID) { progress.update { $0.firstPeer = $0.firstPeer ?? peer } }

    private func recordDeparture(of peer: PeerID, because reason: SessionError) {
        progress.update { progress in
            progress.connections[peer] = progress.connections[peer].flatMap { $0 > 1 ? $0 - 1 : nil }
            guard peer == progress.firstPeer, !progress.isConnected(peer) else { return }
            progress.firstDeparture = progress.firstDeparture ?? reason
        }
    }

    private func receive(_ download: IncomingOffer) async {
        guard let folder = await behaviour.downloads.folder(for: download, in: session) else { return }
        recordAcceptance(of: download.peer)
        do {
            let report = try await download.saveAndReport(in: folder, history: behaviour.downloads.history)
            if !report.isComplete { progress.update { $0.firstProblem = $0.firstProblem ?? Failure(.incomplete, "") } }
        } catch {
            noteProblem(error, with: "\(download.title) from \(download.peer.displayName)")
        }
    }

    private func serve(_ stream: PeerStream) async {
        do {
            if behaviour.isInbox {
                try await TextMessage.confirm(on: stream)
            } else if let service = StreamService(rawValue: stream.name) {
                try await service.serve(stream)
            } else if behaviour.echoes {
                try await StreamService.echo.serve(stream)
            } else if behaviour.servesPipe {
                await servePipe(stream)
            } else {
                stream.cancel()
                Console.warn("refused a stream from \(stream.peer.displayName); --pipe accepts one")
            }
        } catch {
            stream.cancel()
        }
    }

    private func servePipe(_ stream: PeerStream) async {
        do {
            // As with `nc -l`, a person at the terminal need not press Control-D once the peer has finished.
            try await pipeUsers.withPermit {
                try await Pipe.join(stream, in: self, endsWithPeer: InputFile.standardInput.isTerminal)
            }
        } catch let error as FileError {
            Lifetime.stop(.failure(Failure(error)))
        } catch {
            noteProblem(error, with: "the pipe from \(stream.peer.displayName)")
        }
    }

    private func noteProblem(_ error: any Error, with subject: String) {
        if Lifetime.isStopping { return }
        let cause: Failure = Failure(error)
        Console.warn("\(subject) is incomplete: \(cause.message)")
        progress.update { $0.firstProblem = $0.firstProblem ?? Failure(cause.code, "") }
    }
}
