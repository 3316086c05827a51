import Session

enum ReceiveCommand {
    static let defaultType: String = "peertool-files"
    static let type: Operand = Operand(
        "TYPE", "A service type of your own, the same on both sides; \(defaultType) by default", required: false)

    private static let saveTo: Option = Option(
        Option.saveTo.name, value: "DIR", "Save into DIR, which is made if missing; the current folder by default",
        kind: .directory)
    private static let accept: Option = Option(
        "--accept", value: "WHAT", "Which offers to accept; ask by default", kind: .choice(["ask", "all", "none"]))
    private static let once: Option = Option("--once", "Exit when the sender of the first accepted offer has left")
    private static let update: Option = Option(
        "--update", "Bring a folder that the same sender has delivered up to date, instead of numbering the new one")
    /// Long enough to walk over from the other machine.
    private static let timeToAnswer: Duration = .seconds(300)

    static let command: Command = Command(
        name: "receive",
        summary: "Receive files, folders and text",
        details: [
            """
            It shows each offer, and whether its sender is known, new or changed, and reads the answer (y or n) from \
            standard input. If that has ended, the answer is no. A name that is taken gets a number, unless \
            --update applies. Text is shown without a question.
            """,
            "With --trust only paired peers get in, and with --save-to as well their files are taken without a question.",
        ],
        operands: [type],
        options: [saveTo, accept, update, once, .txt, Host.port, Host.pair, Host.expectContext] + Option.session,
        examples: [
            Command.Example("Receive into the current folder, asking first", "peertool receive"),
            Command.Example("Take only what has changed in a folder that came before", "peertool receive --update"),
            Command.Example(
                "Pair, and from then on take that peer's files",
                "peertool receive --trust box.trust --pair --save-to inbox"),
            Command.Example(
                "In a script, from whoever has the key",
                "peertool receive --save-to inbox --accept all --key-file secret --once"),
        ],
        runsUntilStopped: true,
        run: run)

    private static func run(_ arguments: Arguments) async throws {
        let chosen = arguments[accept].flatMap(Doorkeeper.Policy.init)
        // Even a paired peer does not drop files into whatever folder the command was started in.
        let asks = chosen.map { $0 == .ask } ?? !(arguments.has(.trust) && arguments.has(saveTo))
        var configuration = try arguments.sessionConfiguration()
        configuration.offerTimeout = timeToAnswer
        let host = try await Host(arguments, type: serviceType(arguments), accept: chosen, takesFiles: true)
        let folder = arguments[saveTo] ?? "."
        try Paths.requireWritableFolder(folder)
        let senders = KnownPeersFile()
        _ = try await senders.read()  // A damaged file is named now, and not when somebody is waiting.
        // Always kept, so that a folder that came without --update can be updated later.
        let history = Home.dataFolder.map { FolderHistory(at: $0 + "/deliveries", updates: arguments.has(update)) }
        let downloads = Downloads(
            folder: folder, timeToAnswer: asks ? timeToAnswer : nil, senders: senders, history: history,
            updates: arguments.has(update))
        if OutputFile.standardError.isTerminal, !arguments.has(.trust) {
            let words = ["peertool send", arguments[type], "PATH... --to", host.name.quotedForShell].compactMap { $0 }
            let place = folder == "." ? "this folder" : folder
            Console.note("Saving into \(place). To send here: \(words.joined(separator: " "), .bold)")
        }
        // The one question is about the offer, since an invitation does not say what is coming. With `--accept ask`,
        // a stranger to a trust store is asked about first.
        try await host.serve(
            configuration, SessionRunner.Behaviour(downloads: downloads, isInbox: true),
            admitting: chosen == .ask && !arguments.has(.trust) ? .all : chosen ?? .all, once: arguments.has(once))
    }

    private static func serviceType(_ arguments: Arguments) throws -> ServiceType {
        guard let word = arguments[type] else { return try ServiceType(defaultType) }
        guard !arguments.has(saveTo), word.contains("/") || Paths.kind(of: word) == .folder else {
            return try ServiceType(word)
        }
        let advice = "to save into that folder, write --save-to before it"
        guard let type = try? ServiceType(word) else { throw Failure.usage("'\(word)' is not a TYPE; \(advice)") }
        Console.warn("'\(word)' is taken as TYPE; \(advice)")
        return type
    }
}
