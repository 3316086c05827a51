import MDNS

enum PublishCommand {
    private static let type: Operand = Operand("TYPE", Operand.serviceType.help, required: false)
    private static let port: Option = Option("--port", value: "N", "The port that the other program listens on")
    private static let name: Option = Option("--name", value: "NAME", "The instance name; this machine's by default")
    private static let subtype: Option = Option("--subtype", value: "S", "Publish under a subtype too", repeats: true)
    private static let host: Option = Option("--host", value: "H", "Publish for another host, such as nas.local")
    private static let address: Option = Option("--address", value: "A", "An address of that host", repeats: true)
    private static let from: Option = Option(
        "--from", value: "FILE", "Publish each JSON line of FILE (- is standard input)", kind: .file)
    private static let noRename: Option = Option("--no-rename", "Fail if the name is taken, instead of numbering it")
    private static let lenientType: Option = Option("--lenient-type", "Allow a type that breaks the naming rules")

    static let command: Command = Command(
        name: "publish",
        summary: "Publish a service that another program serves",
        details: [
            "The service stays published until peertool is stopped. It needs TYPE and --port, or --from.",
            """
            A line of a --from file has name, type, port and txt, and may have subtypes, host and addresses. \
            If any line is bad, nothing is published.
            """,
            #"{"name":"Wiki","type":"http","port":8080,"txt":{"path":"/"}}"#,
        ],
        operands: [type],
        options: [port, name, .txt, subtype, host, address, from, noRename, lenientType] + Option.network,
        examples: [
            Command.Example(
                "A web server on this machine", "peertool publish http --port 8080 --name Wiki --txt path=/"),
            Command.Example(
                "A device that cannot speak for itself",
                "peertool publish ssh --port 22 --name NAS --host nas.local --address 192.0.2.9"),
            Command.Example("Many services", "peertool publish --from services.jsonl"),
        ],
        runsUntilStopped: true,
        run: run)

    private static func run(_ arguments: Arguments) async throws {
        var services: [ServiceDescription] = try await services(from: arguments)
        for index in services.indices where arguments.has(noRename) { services[index].onConflict = .fail }
        try await arguments.withEngine { engine in
            for await (index, event) in events(of: try engine.publish(services)) {
                switch event {
                case .published(let name), .renamed(let name):
                    Console.reportPublished(name: name, type: services[index].type, port: services[index].port)
                case .failed(let error): throw error
                }
            }
        }
    }

    /// One queue instead of a task for each service. Printing stays off the engine's thread, which must not block.
    private static func events(of registrations: [ServiceRegistration]) -> AsyncStream<(Int, ServiceRegistration.Event)>
    {
        AsyncStream(bufferingPolicy: .bufferingNewest(3 * registrations.count + 100)) { queue in
            for (index, registration) in registrations.enumerated() {
                registration.observe { queue.yield((index, $0)) }
            }
        }
    }

    private static func services(from arguments: Arguments) async throws -> [ServiceDescription] {
        let reader: ServiceReader = ServiceReader(allowsAnyType: arguments.has(lenientType))
        if let path = arguments[from] {
            try arguments.forbid(from, with: port, name, .txt, subtype, host, address)
            guard arguments[type] == nil else { throw Failure.usage("--from cannot be combined with a TYPE") }
            return try await reader.services(in: InputLines(.named(path), limit: 1 << 20))
        }
        guard let type = try arguments[type].map(reader.type) else {
            throw Failure.usage("missing TYPE; usage: peertool publish TYPE --port N, or peertool publish --from FILE")
        }
        guard let port = try arguments.port(port) else { throw Failure.usage("publish needs --port N") }
        let service: ServiceDescription = ServiceDescription(
            name: arguments[name], type: type, port: port, txt: try arguments.txtRecord(),
            subtypes: arguments.all(subtype), host: try reader.host(arguments[host], at: arguments.all(address)))
        try service.validate()
        return [service]
    }
}
