import Session

/// What `connect`, `send` and `bench` share: finding a peer or taking its address, and inviting it.
struct Inviter: Sendable {
    private enum Target {
        case nearby(ServiceType, PeerPattern)
        case address(HostAndPort)
    }

    static let type: Operand = Operand("TYPE", Operand.serviceType.help, required: false)
    static let peer: Operand = Operand(
        "PEER", "A display name, an instance name, or at least 4 digits of a fingerprint", required: false)
    static let address: Option = Option("--address", value: "HOST:PORT", "Dial this instead of finding a peer")
    private static let context: Option = Option("--context", value: "TEXT", "Send TEXT with the invitation")
    private static let confirm: Option = Option("--confirm", "Ask you to compare the code before the context is sent")
    private static let ticket: Option = Option("--ticket", value: "TEXT", "Pair with the peer that issued this ticket")
    private static let ticketFile: Option = Option(
        "--ticket-file", value: "FILE", "The same from a file, where other users cannot see it", kind: .file)
    static let timeout: Option = Option(
        "--timeout", value: "S", "Allow S seconds for finding the peer and getting its answer (default 30)")

    static let operands: [Operand] = [type, peer]
    static let options: [Option] = [address, context, confirm, ticket, ticketFile, timeout]

    private static let firstPause: Duration = .milliseconds(50)
    private static let longestPause: Duration = .seconds(2)

    let discovery: any PeerDiscovery
    let limit: Duration
    private let arguments: Arguments
    private let target: Target
    private let context: [UInt8]
    private let pairingTicket: PairingTicket?

    /// Set where PEER is probably a mistake. It is thrown unless such a peer is there already.
    var doubtAboutPeer: Failure?
    /// The key behind PEER's name. No other is dialled.
    var knownPeer: PeerID?
    /// What else may be wrong if nobody is found.
    var hint: String?

    init(_ arguments: Arguments, command: String) async throws {
        try await self.init(
            arguments, type: arguments[Self.type], peer: arguments[Self.peer], usage: "peertool \(command) TYPE [PEER]")
    }

    init(_ arguments: Arguments, type: String?, peer: String?, usage: String) async throws {
        self.arguments = arguments
        discovery = try arguments.discovery(publishes: false)
        limit = try arguments.seconds(Self.timeout) ?? .seconds(30)
        context = Array((arguments[Self.context] ?? "").utf8)
        try InvitationRequest.check(context: context)
        if let address = arguments[Self.address] {
            guard peer == nil else {
                throw Failure.usage("--address cannot be combined with a PEER; --pin checks who answers")
            }
            target = .address(try HostAndPort(address))
        } else if let type {
            target = .nearby(try ServiceType(type), PeerPattern(peer))
        } else {
            throw Failure.usage("missing TYPE; usage: \(usage), or --address HOST:PORT")
        }
        pairingTicket = try await Self.readTicket(arguments)
    }

    /// It is `nil` if the peer is not found by discovery.
    var serviceType: ServiceType? { if case .nearby(let type, _) = target { type } else { nil } }

    var comparesCode: Bool { arguments.has(Self.confirm) }

    func localPeer(keptKey: KeptKey? = nil) async throws -> LocalPeer {
        guard comparesCode else { return try await arguments.localPeer(discovery: discovery, keptKey: keptKey) }
        if arguments.has(.pipe), !InputFile.standardInput.isTerminal {
            throw Failure.usage("--confirm cannot ask while --pipe reads standard input; use --pin instead")
        }
        return try await arguments.localPeer(discovery: discovery, keptKey: keptKey) { credentials in
            let rows: [StyledText] = ["Reached \(credentials.peer.styledName)"] + credentials.rows
            return (try? await Question(rows: rows, prompt: "Does it show the same code?").ask()) ?? false
        }
    }

    func invite(into session: PeerSession) async throws -> PeerID {
        let store = session.localPeer.trustStore
        let knownBefore = store?.peers.map(\.id)
        let peer = try await reach(from: session)
        if knownBefore?.contains(peer) == false { Console.reportPaired(with: peer) }
        return peer
    }

    private static func readTicket(_ arguments: Arguments) async throws -> PairingTicket? {
        try arguments.forbid(ticket, with: ticketFile)
        guard arguments.has(ticket) || arguments.has(ticketFile) else { return nil }
        guard arguments.has(.trust) else {
            throw Failure.usage("a ticket needs --trust FILE, to remember the pairing in")
        }
        if let text = arguments[ticket] { return try PairingTicket(text) }
        let file = try InputFile.named(arguments[ticketFile])
        let text = String(decoding: try await file.read(atLeast: 65_536), as: UTF8.self)
        do { return try PairingTicket(text) } catch { throw Failure(error.failure.code, "\(file.name): \(error)") }
    }

    private func reach(from session: PeerSession) async throws -> PeerID {
        let deadline: ContinuousClock.Instant = .now + limit
        switch target {
        case .address(let address):
            guard
                let endpoints = try await withTimeLimit(
                    limit, { try await address.endpoints(arguments, timeout: limit) })
            else { throw Failure(.notFound, "cannot find the host '\(address.host)' within \(limit.secondsText)") }
            return try await waitingForRoom(until: deadline) { timeout in
                guard let pairingTicket else {
                    return try await session.invite(at: endpoints, context: context, timeout: timeout)
                }
                return try await session.pair(using: pairingTicket, at: endpoints, context: context, timeout: timeout)
            }
        case .nearby(let type, let pattern):
            if let pairingTicket {
                return try await waitingForRoom(until: deadline) {
                    try await session.pair(using: pairingTicket, type: type, context: context, timeout: $0)
                }
            }
            // Whoever asks to compare a code may well mean a stranger.
            let store = comparesCode && pattern.text == nil ? nil : session.localPeer.trustStore
            let expected =
                try knownPeer.map(ExpectedKeys.init)
                ?? ExpectedKeys(matching: pattern, pins: arguments.pins(), store: store)
            return try await PeerFinder.browsing(type, with: discovery, as: session.localPeer.id) { finder in
                let isPicked = pattern.text == nil && Keyboard.isAvailable
                let peer =
                    try await isPicked ? PeerPicker(finder: finder).pick() : find(pattern, expected, with: finder)
                // The time that a person takes to choose is not counted.
                return try await waitingForRoom(until: isPicked ? .now + limit : deadline) {
                    try await session.invite(peer, context: context, timeout: $0)
                }
            }
        }
    }

    private func find(_ pattern: PeerPattern, _ expected: ExpectedKeys, with finder: PeerFinder) async throws
        -> NearbyPeer
    {
        if let doubtAboutPeer, try await !finder.sees(pattern, within: min(limit, .seconds(1))) { throw doubtAboutPeer }
        return try await finder.find(pattern, preferring: expected, within: limit, hint: hint)
    }

    /// Invites again while another command with this identity is connected, or the peer says to try later.
    private func waitingForRoom(
        until deadline: ContinuousClock.Instant, _ invite: (_ timeout: Duration) async throws -> PeerID
    ) async throws -> PeerID {
        var pause = Self.firstPause
        while true {
            do {
                return try await invite(max(deadline - .now, .milliseconds(1)))
            } catch let error as SessionError where [.alreadyConnected, .busy].contains(error.code) {
                // At random, or those that were refused together would come back together.
                let next: ContinuousClock.Instant = .now + pause * Double.random(in: 0.5...1)
                guard next < deadline else {
                    throw Failure(.declined, "\(error.message); a longer --timeout waits for longer")
                }
                if pause == Self.firstPause { Console.note("Waiting: \(error.message)") }
                try await Task.sleep(until: next)
                pause = min(pause * 2, Self.longestPause)
            }
        }
    }
}
