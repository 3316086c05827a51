import Session

enum SubscribeCommand {
    private static let topic: Operand = Operand("TOPIC", "The topic's name", required: false)
    private static let count: Option = Option("--count", value: "N", "Exit after N values")
    private static let raw: Option = Option("--raw", "Write the bytes of each value as they are, with nothing between")
    private static let usage: String = "peertool subscribe TYPE PEER TOPIC"

    static let command: Command = Command(
        name: "subscribe",
        summary: "Print what a peer publishes on a topic",
        details: ["Each value is one line: JSON as JSON, and other bytes escaped. It ends when the peer leaves."],
        operands: [Inviter.type, Exchange.peer, topic],
        options: [count, raw] + Inviter.options + Option.session,
        examples: [
            Command.Example("Follow a value", "peertool subscribe cam box battery"),
            Command.Example("Save one frame", "peertool subscribe cam box frames --raw --count 1 > frame.jpg"),
        ],
        runsUntilStopped: true,
        run: run)

    private static func run(_ arguments: Arguments) async throws {
        let (inviter, name, _) = try await Exchange.inviter(arguments, rest: [topic], usage: usage)
        let wanted = try arguments.integer(count, in: 1...Int.max)
        try arguments.forbid(raw, with: .json)
        if arguments.has(raw), OutputFile.standardOutput.isTerminal {
            throw Failure.usage("--raw would let the peer write to your terminal; send it to a file or a pipe")
        }
        if !Console.printsJSON { Console.sendDataToStandardError() }
        let runner = SessionRunner(
            try await inviter.localPeer(), try arguments.sessionConfiguration(),
            SessionRunner.Behaviour(notesDepartures: false, peerType: inviter.serviceType))
        let subscriber = Subscriber(to: name, isLatest: false, in: runner.session)
        try await runner.hold {
            let peer = try await inviter.invite(into: runner.session)
            // So that no later event is shown before "connected".
            try await runner.progress.wait { $0.firstPeer != nil }
            guard !runner.session.lacksCallsAndTopics(peer) else {
                throw Failure(.declined, "\(peer.displayName) has no topics; it needs a later version of Vicinity")
            }
            let printed = try await race(
                { try await printValues(of: subscriber, topic: name, upTo: wanted, isRaw: arguments.has(raw)) },
                {
                    _ = try await runner.firstDeparture()
                    // That ends the other job, once it has printed what has arrived.
                    await runner.session.close()
                    try await waitUntilCancelled()
                })
            try Task.checkCancellation()
            guard printed != wanted, let reason = runner.progress.value.firstDeparture else { return }
            if wanted != nil || reason.code != .peerLeft { throw reason }
        }
    }

    private static func printValues(of subscriber: Subscriber, topic: String, upTo wanted: Int?, isRaw: Bool)
        async throws -> Int
    {
        var printed = 0
        while printed != wanted, let (sender, body) = try await subscriber.next() {
            if Console.printsJSON {
                let details: JSON = ["topic": .string(topic)]
                Console.print(json: sender.event("value", details.merging(Exchange.details(of: body))))
            } else {
                try await OutputFile.standardOutput.write(
                    isRaw ? body.bytes : Array((Exchange.line(for: body) + "\n").utf8))
            }
            printed += 1
        }
        return printed
    }
}
