import Session

enum LinkConnectCommand {
    private static let address: Option = Option("--address", value: "HOST:PORT", "Dial this server, without discovery")
    private static let name: Option = Option("--name", value: "NAME", "Greet under this name (default: the machine's)")
    private static let server: Option = Option("--server", value: "NAME", "Connect only to the server of this name")
    private static let port: Option = Option("--port", value: "N", "Dial this port instead of the advertised one")
    private static let timeout: Option = Option("--timeout", value: "S", "How long to look for a server (default 5)")
    private static let keepAlive: Option = Option(
        "--keep-alive", value: "S", "Greet again after this long without a message, to notice a dead server")
    private static let window: Option = Option("--window", value: "N", "Take the strength over N messages (default 5)")
    private static let silentClose: Option = Option(
        "--silent-close", "Leave without a goodbye, on which Discoverable's own server exits")

    static let command: Command = Command(
        name: "link connect",
        summary: "Send lines over the acknowledged UDP link, and show its strength",
        details: [
            "Each input line is sent once, unencrypted, and is not repeated if it is lost. A line of more than 1024 "
                + "bytes or with a keyword in it is reported and skipped. The link closes when input ends, and "
                + "the exit code is 5 if the last line was not acknowledged."
        ],
        operands: [.linkType],
        options: [address, name, server, port, timeout, keepAlive, window, silentClose, .keywordPrefix, .discovery]
            + Option.network,
        examples: [
            Command.Example("Type to the first server found", "peertool link connect discoverable --keep-alive 1"),
            Command.Example("Send one message", "echo play | peertool link connect --address 192.0.2.1:1024"),
        ],
        runsUntilStopped: true,
        run: run)

    private static func run(_ arguments: Arguments) async throws {
        let link: AckLinkClient = try await open(arguments)
        // Neither task is a child: a signal must still let the last state be printed, and the link's end must
        // interrupt a wait for input.
        let sender: Task<Void, any Error> = Task {
            try await ensuring {
                try await link.waitUntilConnected()
                try await sendLinkInput(link.send)
                try await link.flush()
            } cleanUp: {
                await link.close(sayingGoodbye: !arguments.has(silentClose))
            }
        }
        let reporter: Task<Void, Never> = Task {
            for await event in link.events { report(event, of: link) }
            sender.cancel()
        }
        await withTaskCancellationHandler {
            await reporter.value
        } onCancel: {
            sender.cancel()
        }
        let sent: Result<Void, any Error> = await sender.result
        if let cause = link.state.cause, cause.code != .serverLeft { throw cause }
        if link.isLastMessageUnacknowledged, !Lifetime.isStopping {
            throw Failure(.connectionLost, "the last line was not acknowledged, so it may not have arrived")
        }
        try sent.get()
    }

    private static func open(_ arguments: Arguments) async throws -> AckLinkClient {
        try arguments.forbid(address, with: server, port)
        var configuration: AckLinkClient.Configuration = AckLinkClient.Configuration()
        configuration.discovery = arguments.engineConfiguration
        configuration.peerDiscovery = try arguments.systemDiscovery(publishes: false)
        configuration.discoveryTimeout = try arguments.seconds(timeout) ?? configuration.discoveryTimeout
        configuration.port = try arguments.port(port)
        configuration.keepAliveInterval = try arguments.seconds(keepAlive)
        configuration.strengthWindow = try arguments.integer(window, in: 1...1000) ?? configuration.strengthWindow
        configuration.keywordPrefix = arguments[.keywordPrefix] ?? configuration.keywordPrefix
        let deviceName: String = arguments[name] ?? System.hostName
        switch (try arguments.linkType(isLenient: true), arguments[address]) {
        case (let type?, nil):
            return try AckLinkClient(
                name: deviceName, type: type, serverName: arguments[server], configuration: configuration)
        case (nil, let text?):
            let endpoints: [Endpoint] = try await resolve(
                HostAndPort(text), arguments, timeout: configuration.discoveryTimeout)
            return try AckLinkClient(name: deviceName, endpoints: endpoints, configuration: configuration)
        default:
            throw Failure.usage("give either a TYPE, such as \(AckLink.defaultServiceType), or --address HOST:PORT")
        }
    }

    /// A host name that has no address fails the link like a server that cannot be resolved.
    private static func resolve(_ host: HostAndPort, _ arguments: Arguments, timeout: Duration) async throws
        -> [Endpoint]
    {
        do {
            return try await host.endpoints(arguments, timeout: timeout)
        } catch {
            guard case let failure = Failure(error), failure.code == .notFound else { throw error }
            report(.connecting, server: nil)
            report(.failed(AckLinkError(.notResolved, failure.message)), server: nil)
            throw failure
        }
    }

    private static func report(_ event: AckLinkClient.Event, of link: AckLinkClient) {
        switch event {
        case .state(let state): report(state, server: link.server)
        case .message(let text): Console.report(["event": "message", "text": .string(text)], "\(text)")
        case .strength(let percent):
            if Console.printsJSON {
                Console.print(json: ["event": "strength", "percent": JSON(percent)])
            } else if !Console.canDraw, percent < 100 {
                Console.note("Strength \(percent) %")
            }
            showMeter(percent, server: link.server)
        }
    }

    private static func report(_ state: AckLinkClient.State, server: Endpoint?) {
        var json: JSON = ["event": "state", "state": .string(state.name)]
        json["reason"] = state.cause.map { "\($0.code)" }
        json["detail"] = state.cause.map { .string($0.message) }
        if state == .connected { json["address"] = server.map { "\($0)" } }
        if Console.printsJSON { return Console.print(json: json) }
        switch state {
        case .connecting: Console.note("Connecting...")
        case .connected: Console.note("\("Connected", .green)\(server.map { " to \($0)" } ?? "")")
        case .disconnected(let cause):
            Console.note(cause?.code == .serverLeft ? "Disconnected: the server said goodbye" : "Disconnected")
        case .failed: break
        }
        showMeter(100, server: state == .connected ? server : nil)
    }

    private static func showMeter(_ percent: Int, server: Endpoint?) {
        guard let server, !Console.printsJSON else { return Console.hide(.meter) }
        let bar: StrengthBar = StrengthBar(percent: percent, server: server.description)
        Console.show(.meter) { [bar.row(columns: $0.columns)] }
    }
}

extension AckLinkClient.State {
    fileprivate var name: String {
        switch self {
        case .connecting: "connecting"
        case .connected: "connected"
        case .disconnected: "disconnected"
        case .failed: "failed"
        }
    }

    fileprivate var cause: AckLinkError? {
        switch self {
        case .connecting, .connected: nil
        case .disconnected(let cause): cause
        case .failed(let cause): cause
        }
    }
}
