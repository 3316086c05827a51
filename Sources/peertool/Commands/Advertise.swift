import Session

enum AdvertiseCommand {
    private static let accept: Option = Option(
        "--accept", value: "WHO", "Whose invitations to accept; ask by default", kind: .choice(["ask", "all", "none"]))
    private static let echo: Option = Option("--echo", "Send each message and stream back")
    private static let once: Option = Option("--once", "Exit when the first accepted peer has left")

    static let command: Command = Command(
        name: "advertise",
        summary: "Wait for invitations",
        details: [
            "With --accept ask, the answer (y or n) is read from standard input. If that has ended, the answer is no.",
            "With --trust, remembered peers are accepted and strangers refused; --accept ask then asks about strangers.",
        ],
        operands: [.serviceType],
        options: [
            .txt, Host.port, accept, Host.pair, Host.expectContext, echo, CallHandlers.option, .saveTo, .pipe, once,
        ] + Option.session,
        examples: [
            Command.Example(
                "Be found, and answer", "peertool advertise nearby-devices --name alice --accept all --echo"),
            Command.Example("Receive files, asking first", "peertool advertise drop --save-to inbox"),
            Command.Example(
                "Pair, and let nobody else in", "peertool advertise box --identity box.id --trust box.trust --pair"),
            Command.Example(
                "Answer calls from paired peers",
                "peertool advertise cam --identity box.id --trust box.trust --handle zoom ./zoom.sh"),
            Command.Example("Receive a stream", "peertool advertise drop --pipe --once | tar x"),
        ],
        runsUntilStopped: true,
        run: run)

    private static func run(_ arguments: Arguments) async throws {
        let chosen = arguments[accept].flatMap(Doorkeeper.Policy.init)
        // Behind a trust store, "all" is all whom it remembers.
        let policy = chosen ?? (arguments.has(.trust) ? .all : .ask)
        try arguments.forbid(.pipe, with: echo)
        if arguments.has(.pipe), policy == .ask, !InputFile.standardInput.isTerminal {
            throw Failure.usage("--accept ask cannot ask while --pipe reads standard input; add --accept all")
        }
        let handlers = try CallHandlers(arguments.all(CallHandlers.option))
        let configuration = try arguments.sessionConfiguration()
        let type = try ServiceType(arguments.required(.serviceType))
        let host = try await Host(arguments, type: type, accept: chosen, takesFiles: arguments.has(.saveTo))
        if let folder = arguments[.saveTo] { try Paths.requireWritableFolder(folder) }
        if arguments.has(.pipe) { Pipe.prepare() }
        let behaviour = SessionRunner.Behaviour(
            echoes: arguments.has(echo), servesPipe: arguments.has(.pipe), handlers: handlers,
            downloads: Downloads(folder: arguments[.saveTo]))
        try await ensuring(
            { try await host.serve(configuration, behaviour, admitting: policy, once: arguments.has(once)) },
            cleanUp: handlers.stop)
    }
}
