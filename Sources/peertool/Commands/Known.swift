import Session

/// The commands that read and change the peers that `send` and `receive` know.
enum KnownCommands {
    private static let peer: Operand = Operand("PEER", "A name, or at least 4 digits of a fingerprint")

    static let list: Command = Command(
        name: "known list",
        summary: "List the keys that send and receive have met",
        options: [.json],
        examples: [
            Command.Example("Which key goes with which name", "peertool known list"),
            Command.Example("In a script", "peertool known list --json"),
        ],
        run: listPeers)

    static let forget: Command = Command(
        name: "known forget",
        summary: "Forget a key that send or receive has met",
        details: ["The next transfer under that name is a first one again."],
        operands: [peer],
        options: [.json],
        examples: [
            Command.Example("A machine has been set up anew", "peertool known forget desk"),
            Command.Example("Only one of its keys", "peertool known forget 3fa9c2d1"),
        ],
        run: forgetPeer)

    private static func listPeers(_: Arguments) async throws {
        let entries = try await KnownPeersFile().read().entries
        if Console.printsJSON {
            for entry in entries { Console.print(json: entry.event("known")) }
        } else if entries.isEmpty {
            Console.note("No peer is known.")
        } else {
            Console.print(table(of: entries))
        }
    }

    private static func forgetPeer(_ arguments: Arguments) async throws {
        let (text, file) = (try arguments.required(peer), KnownPeersFile())
        let pattern = PeerPattern(text)
        func isMeant(_ entry: KnownPeers.Entry) -> Bool { !pattern.select(from: [entry.peer]).isEmpty }
        let chosen = try await file.read().entries.filter(isMeant)
        guard !chosen.isEmpty else {
            throw Failure(.notFound, "no peer '\(text)' is known; 'peertool known list' shows those that are")
        }
        // One name has a key for each role, and one key may have had several names.
        guard Set(chosen.map(\.peer)).count == 1 || Set(chosen.map { $0.peer.displayName.lowercased() }).count == 1
        else {
            for line in table(of: chosen).lines(width: 1000) { Console.note(line) }
            throw Failure.usage("several peers match '\(text)'; name one by more digits of its fingerprint")
        }
        try await file.update { $0.entries.removeAll(where: isMeant) }
        for entry in chosen {
            Console.reportProgress(
                entry.event("forgotten"), "Forgot the \(entry.role.rawValue) \(entry.peer.styledNameAndKey)")
        }
    }

    private static func table(of entries: [KnownPeers.Entry]) -> Table {
        Table(
            columns: ["NAME", "ROLE", "FINGERPRINT"].map { Table.Column($0, atLeast: 0) },
            rows: entries.map { [$0.peer.styledName, "\($0.role.rawValue)", "\($0.peer.fingerprint)"] })
    }
}

extension KnownPeers.Entry {
    fileprivate func event(_ kind: String) -> JSON { peer.event(kind, ["role": .string(role.rawValue)]) }
}
