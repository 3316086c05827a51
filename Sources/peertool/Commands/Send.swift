import Session

enum SendCommand {
    private static let to: Option = Option("--to", value: "PEER", Inviter.peer.help)
    private static let text: Option = Option("--text", value: "TEXT", "Show TEXT at the receiver")
    /// The first word may be either, which `SendOperands` sorts out.
    private static let type: Operand = Operand("TYPE", ReceiveCommand.type.help, required: false, kind: .source)
    private static let path: Operand = Operand(
        "PATH", "A file, a folder, a pipe, a pattern such as '*.jpg', or - for standard input", required: false,
        kind: .source, repeats: true)
    private static let usage: String = "peertool send [TYPE] PATH... --to PEER"
    /// Time for the answers to one question, with some to spare.
    private static let patienceForOtherType: Duration = .milliseconds(300)

    static let command: Command = Command(
        name: "send",
        summary: "Send files, folders or text",
        details: [
            """
            The peer runs 'peertool receive', or 'peertool advertise --save-to'. Without --to, a terminal shows a \
            picker, and a script fails. The first transfer remembers the key behind the name, after you have compared \
            a code if you are at a terminal. From then on, another key under that name is refused.
            """,
            """
            It exits with 0 once everything is verified and on the peer's disk. After an interruption, the same \
            command resumes. If something has to be left out, such as an unreadable file, the rest \
            arrives, each is named, and the exit code is 6.
            """,
        ],
        operands: [type, path],
        options: [to, text, Upload.name] + Inviter.options + Option.session,
        examples: [
            Command.Example("Send a folder and a file", "peertool send album notes.txt --to desk"),
            Command.Example("Send what a program prints", "pg_dump shop | peertool send - --as dump.sql --to desk"),
            Command.Example("Send a link", "peertool send --text https://example.org/ --to desk"),
            Command.Example("Where there is no multicast", "peertool send --address 192.0.2.1:4000 album"),
        ],
        run: run)

    private static func run(_ arguments: Arguments) async throws {
        let operands = SendOperands(arguments.all(type) + arguments.all(path), hasText: arguments.has(text))
        try requirePath(among: operands, arguments)
        var inviter = try await Inviter(
            arguments, type: operands.type ?? ReceiveCommand.defaultType, peer: arguments[to], usage: usage)
        let configuration = try arguments.sessionConfiguration()
        let paths = try operands.paths.flatMap { try Paths.expanding($0) }
        let upload = try await Upload(paths, named: arguments[Upload.name])
        guard arguments.has(to) || arguments.has(Inviter.address) || arguments.namesKeys || Keyboard.isAvailable else {
            throw Failure.usage("a script must name its receiver with --to PEER, or anyone nearby could get the files")
        }
        let check = try await ReceiverCheck(
            arguments, pattern: PeerPattern(arguments[to]), hasComparedCode: inviter.comparesCode,
            file: KnownPeersFile())
        inviter.knownPeer = check.knownPeer
        inviter.hint = operands.type.map { "'\($0)' was taken as TYPE, since no file has that name" }
        let runner = SessionRunner(
            try await inviter.localPeer(keptKey: .sender), configuration,
            SessionRunner.Behaviour(notesDepartures: false, peerType: inviter.serviceType))
        try await runner.hold {
            let session = runner.session
            let peer = try await invite(with: inviter, into: session, doubting: operands.doubtfulPath)
            // So that no later event is shown before "connected".
            try await runner.progress.wait { $0.firstPeer != nil }
            guard let credentials = session.credentials(of: peer) else { throw try await runner.firstDeparture() }
            try await race({ try await check.judge(credentials) }, { throw try await runner.firstDeparture() })
            if let text = arguments[text] {
                try await TextMessage.deliver(text, to: peer, in: session, within: inviter.limit)
                await check.remember(peer)
                if !Console.printsJSON { Console.note("Sent the text to \(peer.styledName)") }
            }
            guard let upload else { return }
            // Remembered at once, so that only this key gets the rest if the transfer breaks off.
            let limit = try arguments.seconds(Inviter.timeout)
            let shortfall = try await upload.send(to: peer, in: session, answerWithin: limit) {
                await check.remember(peer)
            }
            await check.remember(peer)
            if let shortfall { throw shortfall }
        }
    }

    private static func requirePath(among operands: SendOperands, _ arguments: Arguments) throws(Failure) {
        guard !arguments.has(text) else { return }
        guard let first = operands.paths.first else {
            throw .usage("missing PATH, - --as NAME or --text; usage: \(usage)")
        }
        if let last = operands.paths.dropFirst().last, !arguments.has(to), !Paths.exists(last),
            (try? ServiceType(last)) != nil
        {
            throw .usage("no file is called '\(last)'; if it is the receiver, write --to \(last)")
        }
        guard operands.type == nil, !Paths.exists(first), (try? ServiceType(first)) != nil else { return }
        throw .usage("missing PATH, since no file is called '\(first)'; usage: \(usage)")
    }

    /// A receiver whose type is the first path leaves it open what was meant, and a guess could send the wrong files.
    private static func invite(with inviter: Inviter, into session: PeerSession, doubting word: String?) async throws
        -> PeerID
    {
        guard let word else { return try await inviter.invite(into: session) }
        let type = try ServiceType(word)
        return try await PeerFinder.browsing(type, with: inviter.discovery, as: session.localPeer.id) { finder in
            let earliest: ContinuousClock.Instant = .now + patienceForOtherType
            return try await race(
                {
                    let peer = try await inviter.invite(into: session)
                    try await Task.sleep(until: earliest)
                    return peer
                },
                {
                    _ = try await finder.sees(PeerPattern(nil), within: nil)
                    throw Failure.usage(
                        "'\(word)' is a path here, and also the TYPE of a receiver; write ./\(word) for the path, or "
                            + "\(type) for the type")
                })
        }
    }
}
