import Session

enum LinkServeCommand {
    private static let port: Option = Option(
        "--port", value: "N", "The UDP port (default \(AckLink.defaultPort)); 0 lets the system choose")
    private static let name: Option = Option(
        "--name", value: "NAME", "Advertise under this name (default: the machine's)")
    private static let maximumClients: Option = Option(
        "--max-clients", value: "N", "Refuse clients beyond this many (default 256)")
    private static let idleTimeout: Option = Option(
        "--idle-timeout", value: "S", "Forget a client that is silent for this long (default 300)")

    static let command: Command = Command(
        name: "link serve",
        summary: "Serve the acknowledged UDP link, and print what clients send",
        details: [
            "The server is advertised as TYPE, or as \(AckLink.defaultServiceType). Each input line is sent to every "
                + "client. The link is not encrypted, and anyone who can reach the port from a private or "
                + "local address can send."
        ],
        operands: [.linkType],
        options: [port, name, maximumClients, idleTimeout, .keywordPrefix, .allowPublic, .discovery] + Option.network,
        examples: [
            Command.Example("Serve apps built on Discoverable", "peertool link serve"),
            Command.Example("Hand messages to a script", "peertool link serve remote --port 0 --json | ./player"),
        ],
        runsUntilStopped: true,
        run: run)

    private static func run(_ arguments: Arguments) async throws {
        let type: ServiceType = try arguments.linkType(isLenient: false) ?? AckLink.defaultServiceType
        var configuration: AckLinkServer.Configuration = AckLinkServer.Configuration()
        (configuration.type, configuration.name) = (type, arguments[name] ?? System.hostName)
        configuration.discovery = arguments.engineConfiguration
        configuration.peerDiscovery = try arguments.systemDiscovery(publishes: true)
        configuration.port = try arguments.port(port) ?? configuration.port
        configuration.maximumClients =
            try arguments.integer(maximumClients, in: 1...Int.max) ?? configuration.maximumClients
        configuration.idleTimeout = try arguments.seconds(idleTimeout) ?? configuration.idleTimeout
        configuration.keywordPrefix = arguments[.keywordPrefix] ?? configuration.keywordPrefix
        configuration.allowsPublicAddresses = arguments.has(.allowPublic)
        let server = try AckLinkServer(configuration: configuration)
        let usesDaemon: Bool = configuration.peerDiscovery != nil
        // Reporting outlives a signal, so that every message that was acknowledged is still printed.
        let reporter: Task<Void, Never> = Task {
            for await event in server.events {
                // Our own engine's failure to start is thrown, but the daemon's arrives here.
                if case .notPublished(let error) = event, usesDaemon {
                    Lifetime.stop(.failure(Failure(error)))
                } else {
                    report(event, type: type, port: server.port)
                }
            }
        }
        try await ensuring {
            try await sendLinkInput { try server.sendToAll($0) }
            try await waitUntilCancelled()
        } cleanUp: {
            await server.close()
            await reporter.value
        }
    }

    private static func report(_ event: AckLinkServer.Event, type: ServiceType, port: UInt16) {
        switch event {
        case .published(let name): Console.reportPublished(name: name, type: type, port: port)
        case .notPublished(let error): Console.warn("the server is not advertised: \(error)")
        case .connected(let client):
            Console.reportProgress(
                client.event("state", ["state": "connected"]), "\(client.styledName) connected from \(client.id)")
        case .message(let text, let client):
            Console.report(client.event("message", ["text": .string(text)]), "\(client.styledName): \(text)")
        case .disconnected(let client, let reason):
            Console.reportProgress(
                client.event("state", ["state": "disconnected", "reason": "\(reason)"]),
                "\(client.styledName) disconnected (\("\(reason)"))")
        }
    }
}

extension AckLinkServer.Client {
    fileprivate var styledName: StyledText { "\(name ?? id.host.description, .bold)" }

    fileprivate func event(_ kind: String, _ details: JSON) -> JSON {
        let start: JSON = ["event": .string(kind), "peer": name.map(JSON.string) ?? .null, "address": "\(id)"]
        return start.merging(details)
    }
}
