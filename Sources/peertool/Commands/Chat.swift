import Session

enum ChatCommand {
    static let command: Command = Command(
        name: "chat",
        summary: "Join everyone nearby, and send each line of input to all",
        details: [
            """
            Anybody who uses the same TYPE joins; --key-file or --pin keeps a chat private. \
            Lines from a pipe wait until somebody is there to read them, and a member that is lost gets \
            the lines that it missed if it is back within two minutes. A pipe waits for it, so that none is given up.
            """,
            "At a terminal, /who lists who is here, and //who sends that word. Control-D leaves.",
        ],
        operands: [.serviceType],
        options: [.unreliable] + Option.session,
        examples: [
            Command.Example("Run this on every machine", "peertool chat lunch --name alice"),
            Command.Example("Only for those who have the key", "peertool chat lunch --key-file team.key"),
        ],
        runsUntilStopped: true,
        run: run)

    /// How far a pipe is read ahead of a member that is away, so that a trickle of lines still reaches the others.
    private static let mostBytesAhead: Int = 1 << 20
    /// For those bytes, and for all that was on its way when the member was lost.
    private static let mostHeldBytes: Int = 32 << 20
    /// After a signal, the time for the last lines to be confirmed.
    private static let timeToLeave: Duration = .seconds(2)

    private static func run(_ arguments: Arguments) async throws {
        let type: ServiceType = try ServiceType(arguments.required(.serviceType))
        var configuration = PeerGroup.Configuration(inviting: .everyone, accepting: .everyone)
        configuration.maximumHeldBytes = mostHeldBytes
        configuration.session = try arguments.sessionConfiguration()
        let discovery = try arguments.discovery(publishes: true)
        let localPeer = try await arguments.localPeer(discovery: discovery)
        let group = try PeerGroup(localPeer, type: type, configuration: configuration)
        let runner: SessionRunner = SessionRunner(group.session, SessionRunner.Behaviour(isChat: true))
        try group.start()
        try await runner.hold {
            var failure: (any Error)?
            do {
                try await race(
                    { try await follow(group, type: type) },
                    {
                        if arguments.has(.identity) { try await warnOfClone(of: localPeer.id, type, discovery) }
                        try await waitUntilCancelled()
                    },
                    { try await sendInput(to: group, delivery: arguments.delivery) })
            } catch {
                failure = error
            }
            // After a signal this task is cancelled, and would neither wait nor read what closing has given up.
            try await Task { try await leave(group) }.value
            if let failure { throw failure }
        }
    }

    private static func leave(_ group: PeerGroup) async throws {
        let reporter = Task { for await case .undelivered(let lines) in group.events { Console.report(lines) } }
        await withCancellation(after: Lifetime.isStopping ? timeToLeave : nil) { await group.close() }
        await reporter.value
        do { try await group.session.flush() } catch let error as SessionError where error.code != .closed {
            throw Failure(.connectionLost, error.message)
        } catch {}
    }

    private static func follow(_ group: PeerGroup, type: ServiceType) async throws {
        for await event in group.events {
            switch event {
            case .published(let name, let port):
                Console.reportPublished(name: name, type: type, port: port, by: group.session.localPeer.id)
            case .undelivered(let lines): Console.report(lines)
            case .failed(let error): throw error
            default: break
            }
        }
    }

    /// Two members with one key never meet, and the others take them for one.
    private static func warnOfClone(of own: PeerID, _ type: ServiceType, _ discovery: any PeerDiscovery) async throws {
        try await PeerFinder.browsing(type, with: discovery, as: own) { finder in
            let address = try await finder.clone.first { $0?.addressOfAnotherMachine }
            Console.warn("the member at \(address) \(PeerFinder.sameKeyAdvice)")
        }
    }

    private static func listMembers(of group: PeerGroup) {
        func sorted(_ peers: [PeerID]) -> [PeerID] {
            peers.sorted {
                ($0.displayName.lowercased(), $0.fingerprint) < ($1.displayName.lowercased(), $1.fingerprint)
            }
        }
        func json(_ peers: [PeerID]) -> JSON {
            .array(peers.map { ["peer": .string($0.displayName), "id": .string($0.fingerprint.description)] })
        }
        let (here, away) = (sorted(Array(group.session.connectedPeers)), sorted(group.awayMembers))
        if Console.printsJSON {
            return Console.print(json: ["event": "members", "here": json(here), "away": json(away)])
        }
        Console.note(here.isEmpty ? "Nobody else is here." : "\(here.count + 1) here:")
        if !here.isEmpty { Console.note("  \(group.session.localPeer.id.styledNameAndKey), you") }
        for peer in here { Console.note("  \(peer.styledNameAndKey)") }
        for peer in away { Console.note("  \(peer.styledNameAndKey) \("is away; lines are kept for it", .dim)") }
    }

    /// A pipe can wait, so no line of it goes to nobody, or has to be given up for a member that may yet return.
    private static func waitForReaders(in group: PeerGroup, forAll: Bool, countingAway: Bool) async throws {
        // No event tells that a member is no longer waited for.
        while countingAway && !group.awayMembers.isEmpty ? forAll : group.session.connectedPeers.isEmpty {
            try await Task.sleep(for: .milliseconds(50))
        }
    }

    private static func sendInput(to group: PeerGroup, delivery: PeerSession.Delivery) async throws {
        let isTyped: Bool = Keyboard.isAvailable
        var lines: TypedLines = TypedLines(prompt: "\(group.session.localPeer.id.displayName, .green)> ")
        var bytesAhead = 0
        if isTyped { Console.note("\("/who lists who is here. Ctrl-D leaves.", .dim)") }
        while var line = try await lines.next() {
            if isTyped, line.filter({ $0 != UInt8(ascii: " ") }).elementsEqual("/who".utf8) {
                listMembers(of: group)
                continue
            }
            if isTyped, line.elementsEqual("//who".utf8) { line.removeFirst() }
            let isAnyAway = delivery == .reliable && !group.awayMembers.isEmpty
            bytesAhead = isAnyAway ? bytesAhead + line.count + 64 : 0
            if !isTyped {
                try await waitForReaders(
                    in: group, forAll: bytesAhead > mostBytesAhead, countingAway: delivery == .reliable)
            } else if !isAnyAway, group.session.connectedPeers.isEmpty {
                Console.warn("nobody is here to read that")
            }
            do {
                try await group.session.broadcast(line, delivery: delivery)
            } catch let error as SessionError {
                Console.warn(error.message)
            }
        }
        // Control-D leaves the chat, but the end of a pipe does not.
        if !isTyped { try await waitUntilCancelled() }
    }
}
