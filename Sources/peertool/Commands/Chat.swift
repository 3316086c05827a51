import Session

enum ChatCommand {
    static let command: Command = Command(
        name: "chat",
        summary: "Join everyone nearby, and send each line of input to all",
        details: [
            """
            Anybody who uses the same TYPE joins; --key-file or --pin keeps a chat private. \
            Lines from a pipe wait until somebody is there to read them, and a member that is lost gets \
            the lines that it missed if it is back within two minutes.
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

    private static func run(_ arguments: Arguments) async throws {
        let type: ServiceType = try ServiceType(arguments.required(.serviceType))
        var configuration = PeerGroup.Configuration(inviting: .everyone, accepting: .everyone)
        configuration.session = try arguments.sessionConfiguration()
        let discovery = try arguments.discovery(publishes: true)
        let localPeer = try await arguments.localPeer(discovery: discovery)
        let group = try PeerGroup(localPeer, type: type, configuration: configuration)
        let conversation: Conversation = Conversation(group.session, Conversation.Behaviour(notesHandshakes: false))
        try group.start()
        try await conversation.hold {
            try await ensuring {
                try await race(
                    { try await follow(group, type: type) },
                    {
                        if arguments.has(.identity) { try await warnOfClone(of: localPeer.id, type, discovery) }
                        try await waitUntilCancelled()
                    },
                    { try await sendInput(to: group, in: conversation, delivery: arguments.delivery) })
            } cleanUp: {
                await group.close()
                // After a signal this task is cancelled, and would not read what closing has given up.
                await Task { for await case .undelivered(let lines) in group.events { Console.report(lines) } }.value
            }
        }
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

    private static func sendInput(to group: PeerGroup, in conversation: Conversation, delivery: PeerSession.Delivery)
        async throws
    {
        let isTyped: Bool = Keyboard.isAvailable
        var lines: TypedLines = TypedLines(prompt: "\(conversation.session.localPeer.id.displayName, .green)> ")
        var heldBytes = 0
        if isTyped { Console.note("\("/who lists who is here. Ctrl-D leaves.", .dim)") }
        while var line = try await lines.next() {
            if isTyped, line.filter({ $0 != UInt8(ascii: " ") }).elementsEqual("/who".utf8) {
                listMembers(of: group)
                continue
            }
            if isTyped, line.elementsEqual("//who".utf8) { line.removeFirst() }
            let isAlone = group.session.connectedPeers.isEmpty
            heldBytes = isAlone ? heldBytes + line.count + 64 : 0
            // A pipe can wait, so it is never read so far ahead that the group would have to give lines up.
            let isHeld = delivery == .reliable && !group.awayMembers.isEmpty && (isTyped || heldBytes <= 1 << 20)
            if isAlone, !isHeld, isTyped { Console.warn("nobody is here to read that") }
            if !isHeld, !isTyped { try await conversation.progress.wait { !$0.connections.isEmpty } }
            do {
                if delivery == .reliable {
                    try await group.broadcast(line)
                } else {
                    try await group.session.broadcast(line, delivery: delivery)
                }
            } catch let error as SessionError {
                Console.warn(error.message)
            }
        }
        // Control-D leaves the chat, but the end of a pipe does not.
        if !isTyped { try await waitUntilCancelled() }
    }
}
