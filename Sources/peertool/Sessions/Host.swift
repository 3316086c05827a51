import Session

/// What `advertise` and `receive` share: being found, and serving those who are let in.
struct Host {
    static let port: Option = Option("--port", value: "N", "Listen on this port; any free one by default")
    static let expectContext: Option = Option(
        "--expect-context", value: "TEXT", "Decline invitations with any other context")
    static let pair: Option = Option("--pair", "Print a ticket, with which one peer can pair in the next ten minutes")

    var name: String { localPeer.id.displayName }

    private let type: ServiceType
    private let port: UInt16
    private let expectedContext: [UInt8]?
    private let printsTicket: Bool
    private let localPeer: LocalPeer
    private let advertiser: PeerAdvertiser

    /// One that takes files keeps its key, since `send` remembers it.
    init(_ arguments: Arguments, type: ServiceType, accept: Doorkeeper.Policy?, takesFiles: Bool) async throws {
        self.type = type
        port = try arguments.port(Self.port) ?? 0
        expectedContext = arguments[Self.expectContext].map { Array($0.utf8) }
        let info = try arguments.txtRecord()
        printsTicket = arguments.has(Self.pair)
        if printsTicket, !arguments.has(.trust) {
            throw Failure.usage("--pair needs --trust FILE, to remember the pairing in")
        }
        if printsTicket, accept == Doorkeeper.Policy.none {
            throw Failure.usage("--pair cannot be combined with --accept none")
        }
        localPeer = try await arguments.localPeer(
            discovery: arguments.discovery(publishes: true), keptKey: takesFiles ? .receiver(type) : nil,
            asksAboutStrangers: accept == .ask)
        advertiser = try PeerAdvertiser(localPeer, type: type, discoveryInfo: info, port: port)
    }

    /// With `once` it returns when the first peer has left.
    func serve(
        _ configuration: PeerSession.Configuration, _ behaviour: SessionRunner.Behaviour,
        admitting policy: Doorkeeper.Policy, once: Bool
    ) async throws {
        try start()
        if printsTicket {
            try localPeer.trustStore?.printTicket(for: localPeer.id, command: behaviour.isInbox ? "send" : "connect")
        }
        let runner = SessionRunner(localPeer, configuration, behaviour)
        let seating = Seating(main: runner, configuration: configuration)
        let doorkeeper = Doorkeeper(policy: policy, expectedContext: expectedContext, seating: seating)
        try await runner.hold {
            try await ensuring {
                try await race(
                    { try await follow(with: doorkeeper) },
                    { try await runner.progress.wait { once && $0.hasFirstPeerLeft } })
            } cleanUp: {
                await advertiser.close()
            }
        }
        try Task.checkCancellation()
        // What went wrong has been shown already; with --once the exit code tells it too.
        let outcome = runner.progress.value
        if let problem = outcome.firstProblem { throw problem }
        if let reason = outcome.firstDeparture, reason.code != .peerLeft { throw Failure(.connectionLost, "") }
    }

    private func start() throws {
        do {
            try advertiser.start()
        } catch {
            guard error.code == .portInUse else { throw error }
            let advice = "to announce the program that has it, use 'peertool publish \(type) --port \(port)'"
            throw Failure(.failure, "port \(port) is in use; \(advice)")
        }
    }

    private func follow(with doorkeeper: Doorkeeper) async throws {
        try await ChildTasks.run { group in
            for await event in advertiser.events {
                switch event {
                case .published(let name, let port):
                    Console.reportPublished(name: name, type: type, port: port, by: localPeer.id)
                case .invitation(let invitation): group.addTask { await doorkeeper.answer(invitation) }
                case .verifying(let credentials):
                    Console.reportProgress(
                        credentials.peer.event("handshake", credentials.json),
                        "\(credentials.peer.styledNameAndKey) is comparing the code \(credentials.spacedCode, .bold)")
                case .failed(let error): throw error
                }
            }
        }
    }
}
