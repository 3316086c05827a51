import MDNS

enum ResolveCommand {
    enum Target: Equatable {
        case address(InternetAddress)
        case host(DNSName)
        case instance(DNSName)
    }

    private static let name: Operand = Operand("NAME", "A .local host, a service instance, or an IP address")
    private static let type: Operand = Operand("TYPE", "The service type, if NAME is only an instance", required: false)
    private static let timeout: Option = Option("--timeout", value: "S", "Give up after S seconds (default 5)")

    static let command: Command = Command(
        name: "resolve",
        summary: "Look up a .local host, a service instance or an address",
        operands: [name, type],
        options: [timeout] + Option.network,
        examples: [
            Command.Example("The addresses of a host", "peertool resolve printer.local"),
            Command.Example("Where a service is", "peertool resolve 'Room 2.1._ipp._tcp.local'"),
            Command.Example("The name that goes with an address", "peertool resolve 192.0.2.9"),
        ],
        run: run)

    private static func run(_ arguments: Arguments) async throws {
        let target: Target = try target(arguments.required(name), type: arguments[type])
        let limit: Duration = try arguments.seconds(timeout) ?? .seconds(5)
        try await arguments.withEngine { engine in
            switch target {
            case .address(let address):
                report(try await engine.hostName(of: address, timeout: limit), at: [address.description])
            case .host(let host):
                let addresses: [ScopedAddress] = try await engine.addresses(ofHost: host, timeout: limit)
                report(host, at: addresses.map(\.description))
            case .instance(let instance):
                let service: DiscoveredService = try await engine.resolve(instance: instance, timeout: limit)
                Console.report(service.json(event: "resolved"), service.line)
            }
        }
    }

    private static func report(_ host: DNSName, at addresses: [String]) {
        guard Console.printsJSON else { return Console.print(lines: addresses.map { "\(host.hostText)\t\($0)" }) }
        Console.print(
            json: [
                "event": "resolved", "host": .string(host.hostText), "addresses": .array(addresses.map(JSON.string)),
            ])
    }

    static func target(_ text: String, type: String?) throws -> Target {
        if let type { return .instance(try ServiceType(lenient: type).domainName.prepending(label: text)) }
        if let address = InternetAddress(text.splitOnce(at: "%").head) { return .address(address) }
        let name: DNSName = try DNSName(typed: text)
        guard name.hasSuffix(.local), name != .local else {
            throw Failure.usage("'\(text)' is neither an IP address nor a name that ends in .local")
        }
        guard let type = ServiceType(domainName: try DNSName(labels: name.labels.suffix(3))) else { return .host(name) }
        guard name.labelCount > 3 else {
            throw Failure.usage("'\(text)' is a service type; 'peertool browse \(type)' lists its instances")
        }
        // An instance is one label, so the dots in "Room 2.1" need no escape.
        let label: [UInt8] = Array(name.labels.dropLast(3).joined(separator: ".".utf8))
        return .instance(try type.domainName.prepending(label: label))
    }
}
