import Session

enum CallCommand {
    private static let name: Operand = Operand("NAME", "The call's name", required: false)
    private static let request: Operand = Operand(
        "REQUEST", "JSON, or - for standard input; {} by default", required: false)
    private static let raw: Option = Option("--raw", "Send the request as bytes, and not as JSON")
    private static let timeout: Option = Option(
        Inviter.timeout.name, value: "S", "Allow S seconds for finding the peer and getting the reply (default 30)")
    private static let usage: String = "peertool call TYPE PEER NAME [REQUEST]"

    static let command: Command = Command(
        name: "call",
        summary: "Have a peer run a call, and print its reply",
        details: [
            """
            The peer is an app, or 'peertool advertise --handle'. A call runs at most once. Exit codes 2 to 5 mean \
            that it has not run, 7 that it has run and failed, and 8 that it may have run.
            """
        ],
        operands: [Inviter.type, Exchange.peer, name, request],
        options: [raw, timeout] + Inviter.options.filter { $0.name != timeout.name } + Option.session,
        examples: [
            Command.Example("Zoom, within two seconds", #"peertool call cam box zoom '{"factor": 2}' --timeout 2"#),
            Command.Example(
                "At a paired peer", "peertool call cam box snap --identity my.id --trust my.trust > photo.jpg"),
        ],
        run: run)

    private static let timeForGoodbye: Duration = .milliseconds(500)

    private static func run(_ arguments: Arguments) async throws {
        let (inviter, name, text) = try await Exchange.inviter(arguments, rest: [Self.name, request], usage: usage)
        let body = try await body(from: text, isRaw: arguments.has(raw))
        if !Console.printsJSON { Console.sendDataToStandardError() }
        let runner = SessionRunner(
            try await inviter.localPeer(), try arguments.sessionConfiguration(),
            SessionRunner.Behaviour(notesDepartures: false, peerType: inviter.serviceType))
        let deadline: ContinuousClock.Instant = .now + inviter.limit
        var outcome: (peer: PeerID, reply: Body)?
        do {
            try await runner.hold(leavingWithin: timeForGoodbye) {
                let peer = try await inviter.invite(into: runner.session)
                // So that no later event is shown before "connected".
                try await runner.progress.wait { $0.firstPeer != nil }
                outcome = (peer, try await call(name, body, to: peer, in: runner.session, until: deadline))
            }
        } catch {
            // The reply says all there is to know, however the goodbye went.
            if outcome == nil { throw error }
        }
        if let outcome { try await print(outcome.reply, from: outcome.peer) }
    }

    private static func body(from text: String?, isRaw: Bool) async throws -> Body {
        let bytes = try await text == "-" ? WholeFile("-").bytes : Array((text ?? (isRaw ? "" : "{}")).utf8)
        if isRaw { return Body(bytes, isRaw: true) }
        let json = bytes.starts(with: "\u{feff}".utf8) ? Array(bytes.dropFirst(3)) : bytes
        do { _ = try JSON(parsing: json) } catch {
            throw Failure.usage("the request is not JSON: \(error); --raw sends it as it is")
        }
        return Body(json)
    }

    private static func call(
        _ name: String, _ body: Body, to peer: PeerID, in session: PeerSession, until deadline: ContinuousClock.Instant
    ) async throws -> Body {
        do {
            return try await session.call(named: name, body, to: peer, timeout: max(deadline - .now, .milliseconds(1)))
        } catch let error as CallError {
            let details: JSON = [
                "outcome": .string(error.outcome.rawValue), "reason": .string(error.cause.rawValue),
                "detail": .string(error.description),
            ]
            if Console.printsJSON { Console.print(json: peer.event("noReply", details)) }
            throw error
        } catch is CancellationError {
            throw Failure(.callUnknown, "interrupted; the call may have run")
        }
    }

    private static func print(_ reply: Body, from peer: PeerID) async throws {
        if Console.printsJSON { return Console.print(json: peer.event("reply", Exchange.details(of: reply))) }
        let output = OutputFile.standardOutput
        guard reply.isRaw else { return try await output.write(Array((Exchange.line(for: reply) + "\n").utf8)) }
        guard output.isTerminal else { return try await output.write(reply.bytes) }
        let lines = reply.bytes.split(separator: UInt8(ascii: "\n"), omittingEmptySubsequences: false)
        let shown = lines.dropLast(lines.last?.isEmpty == true ? 1 : 0).map { String(escaping: $0) + "\n" }
        try await output.write(Array(shown.joined().utf8))
    }
}
