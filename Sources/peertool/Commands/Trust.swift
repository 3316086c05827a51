import Session

/// The commands that read and change a `--trust` file.
enum TrustCommands {
    private static let file: Operand = Operand("FILE", "The file that was given as --trust", kind: .file)
    private static let peer: Operand = Operand("PEER", "A display name, or at least 4 digits of a fingerprint")
    private static let ticketID: Operand = Operand("ID", "A ticket's ID, from 'peertool trust list FILE --tickets'")
    private static let tickets: Option = Option("--tickets", "List the tickets that still work, in place of the peers")
    private static let issuer: Option = Option(
        Option.identity.name, value: "FILE", "The identity that is used with this trust file", kind: .file)
    private static let lasting: Option = Option("--lasting", "For any number of peers, until it is withdrawn")

    static let list: Command = Command(
        name: "trust list",
        summary: "List the peers that are remembered",
        operands: [file],
        options: [tickets, .json],
        examples: [
            Command.Example("Who can connect", "peertool trust list box.trust"),
            Command.Example("Which tickets are out", "peertool trust list box.trust --tickets"),
        ],
        run: { arguments in
            let store = try TrustStore.load(from: arguments.required(file))
            if arguments.has(tickets) { Console.report(store.tickets) } else { Console.report(store.peers) }
        })

    static let forget: Command = Command(
        name: "trust forget",
        summary: "Forget a peer, and disconnect it",
        details: ["A program that is running with FILE disconnects the peer within a second."],
        operands: [file, peer],
        options: [.json],
        examples: [
            Command.Example("By name", "peertool trust forget box.trust phone"),
            Command.Example("One of two with the same name", "peertool trust forget box.trust 3fa9"),
        ],
        run: forgetPeer)

    static let ticket: Command = Command(
        name: "trust ticket",
        summary: "Print a pairing ticket",
        details: ["It works once and for ten minutes, also with a program that is running already."],
        operands: [file],
        options: [issuer, lasting, .json],
        examples: [
            Command.Example("Let one more device pair", "peertool trust ticket box.trust --identity box.id"),
            Command.Example(
                "Make a label", "peertool trust ticket box.trust --identity box.id --lasting | qrencode -o label.png"),
        ],
        run: issueTicket)

    static let withdraw: Command = Command(
        name: "trust withdraw",
        summary: "Make a ticket worthless",
        details: ["Peers that have paired with it stay trusted."],
        operands: [file, ticketID],
        options: [.json],
        examples: [
            Command.Example("A label has been lost", "peertool trust withdraw box.trust 9c01d2e4"),
            Command.Example("In a script", "peertool trust withdraw box.trust 9c01d2e4 --json"),
        ],
        run: withdrawTicket)

    private static func forgetPeer(_ arguments: Arguments) throws {
        let (path, text) = try (arguments.required(file), arguments.required(peer))
        let store = try TrustStore.load(from: path)
        let chosen = PeerPattern(text).select(from: store.peers.map(\.id))
        guard let match = chosen.first else {
            throw Failure(.notFound, "'\(path)' has no peer '\(text)'; 'peertool trust list' shows those that it has")
        }
        guard chosen.count == 1 else {
            let table = Table(store.peers.filter { chosen.contains($0.id) })
            for line in table.lines(width: 1000) { Console.note(line) }
            throw Failure.usage("\(chosen.count) peers match '\(text)'; name one by the start of its fingerprint")
        }
        try store.forget(match)
        Console.reportProgress(match.event("forgotten"), "Forgot \(match.styledNameAndKey)")
        if store.tickets.contains(where: { $0.expiresAt == nil }) {
            Console.warn("it can pair again if it has a lasting ticket; see 'peertool trust withdraw --help'")
        }
    }

    private static func issueTicket(_ arguments: Arguments) throws {
        guard let path = arguments[issuer] else {
            let own = KeptKey.path(ofReceiver: System.hostName).map { "; that of a plain 'receive' is '\($0)'" }
            throw Failure.usage("a ticket names the key of its issuer, so it needs --identity FILE\(own ?? "")")
        }
        // A new key would make a ticket that nobody can ever use.
        let identity = try PeerIdentity.load(from: path)
        let store = try TrustStore.loadOrCreate(at: arguments.required(file))
        try store.printTicket(for: identity.peerID, command: "connect|send", isLasting: arguments.has(lasting))
    }

    private static func withdrawTicket(_ arguments: Arguments) throws {
        let (path, id) = try (arguments.required(file), arguments.required(ticketID).lowercased())
        let store = try TrustStore.load(from: path)
        guard store.tickets.contains(where: { $0.id == id }) else {
            throw Failure(.notFound, "'\(path)' has no valid ticket '\(id)'; 'peertool trust list --tickets' shows IDs")
        }
        try store.withdrawTicket(id)
        Console.reportProgress(["event": "withdrawn", "ticketID": .string(id)], "Withdrew the ticket \(id)")
    }
}
