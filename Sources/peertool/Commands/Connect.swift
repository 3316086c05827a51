import Session

enum ConnectCommand {
    private static let send: Option = Option("--send", value: "TEXT", "Send TEXT as a message", repeats: true)
    private static let file: Option = Option(
        "--file", value: "PATH", "Send a file or a folder", kind: .source, repeats: true)
    private static let wait: Option = Option(
        "--wait", value: "N", "Wait for N incoming messages before leaving, or for --timeout")

    static let command: Command = Command(
        name: "connect",
        summary: "Find a peer, invite it and talk",
        details: [
            """
            With --send or --file it delivers them and exits. Otherwise it sends each line of input as a message, \
            until input ends. Without PEER, a terminal shows a picker, and a script gets the only peer there is.
            """
        ],
        operands: Inviter.operands,
        options: [send, file, wait, .pipe, .unreliable, .saveTo] + Inviter.options + Option.session,
        examples: [
            Command.Example(
                "Say hello and wait for a reply", "peertool connect nearby-devices alice --send hello --wait 1"),
            Command.Example("Choose a peer and send it a file", "peertool connect drop --file talk.pdf"),
            Command.Example("Send a stream", "tar c photos | peertool connect drop alice --pipe"),
            Command.Example(
                "Pair once; later, leave the ticket out",
                "peertool connect box --ticket VCNY-... --identity my.id --trust my.trust"),
            Command.Example("Where there is no multicast", "peertool connect --address 192.0.2.1:4000"),
        ],
        adviceOnExtraOperand: { $0.has(file) ? severalFilesAdvice : nil },
        run: run)

    private static let severalFilesAdvice: String =
        "--file takes one path; to send several, use 'peertool send TYPE [--to PEER] PATH...'"

    private static func run(_ arguments: Arguments) async throws {
        let inviter = try await makeInviter(arguments)
        let expected: Int = try arguments.integer(wait, in: 0...Int.max) ?? 0
        try arguments.forbid(.pipe, with: send, file, wait, .unreliable)
        let upload = try await Upload(arguments.all(file).map { $0 == "-" ? "./-" : $0 }, named: nil)
        if let folder = arguments[.saveTo] { try Paths.requireWritableFolder(folder) }
        if arguments.has(.pipe) { Pipe.prepare() }
        let configuration = try arguments.sessionConfiguration()
        let limit = try arguments.seconds(Inviter.timeout)
        let runner: SessionRunner = SessionRunner(
            try await inviter.localPeer(), configuration,
            SessionRunner.Behaviour(
                downloads: Downloads(folder: arguments[.saveTo]), notesDepartures: false, peerType: inviter.serviceType)
        )
        let session: PeerSession = runner.session

        try await runner.hold {
            let peer: PeerID = try await inviter.invite(into: session)
            // So that no later event is shown before "connected".
            try await runner.progress.wait { $0.firstPeer != nil }
            if arguments.has(.pipe) {
                return try await Pipe.open(to: peer, in: runner)
            }
            let replies = AwaitedReplies(count: expected, limit: limit, in: runner)
            try await sendMessages(arguments, to: peer, in: runner, awaiting: replies)
            let shortfall = try await upload?.send(to: peer, in: session, answerWithin: limit)
            try await replies.wait()
            if let shortfall { throw shortfall }
        }
    }

    /// In `--file a.jpg b.jpg`, the second file takes the place of PEER, or of the TYPE that `--address` does not need.
    private static func makeInviter(_ arguments: Arguments) async throws -> Inviter {
        var inviter = try await Inviter(arguments, command: "connect")
        let isDialled = arguments.has(Inviter.address)
        guard arguments.has(file), let word = arguments[isDialled ? Inviter.type : Inviter.peer],
            let kind = Paths.kind(of: word)
        else { return inviter }
        let advice = "'\(word)' is taken as \(isDialled ? "TYPE" : "PEER"), and is not sent: \(severalFilesAdvice)"
        // A folder may well be named after a peer, and a script may be waiting for that peer to start.
        if !isDialled, word.contains("/") || kind == .regular && word.contains(".") {
            inviter.doubtAboutPeer = .usage(advice)
        } else {
            Console.warn(advice)
        }
        return inviter
    }

    /// Returns once the peer has them all.
    private static func sendMessages(
        _ arguments: Arguments, to peer: PeerID, in runner: SessionRunner, awaiting replies: AwaitedReplies
    ) async throws {
        let (session, delivery): (PeerSession, PeerSession.Delivery) = (runner.session, arguments.delivery)
        for text in arguments.all(send) { try await session.send(Array(text.utf8), to: peer, delivery: delivery) }
        if !arguments.has(send), !arguments.has(file) {
            try await race(
                {
                    var lines: TypedLines = TypedLines(prompt: "> ")
                    while let line = try await lines.next() {
                        try await replies.pausing { try await session.send(line, to: peer, delivery: delivery) }
                    }
                },
                { try await replies.failWhenOverdue() },
                { throw try await runner.firstDeparture() })
        }
        try await session.flush(to: peer)
    }
}
