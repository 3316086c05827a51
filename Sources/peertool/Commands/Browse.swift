import MDNS

enum BrowseCommand {
    private static let type: Operand = Operand(
        "TYPE", Operand.serviceType.help + " Every type when it is left out", required: false)
    private static let subtype: Option = Option("--subtype", value: "S", "List only services with this subtype")
    private static let timeout: Option = Option("--timeout", value: "S", "Stop after S seconds")
    private static let count: Option = Option(
        "--count", value: "N", "Stop once N are found; exit with 3 if --timeout comes first")

    static let command: Command = Command(
        name: "browse",
        summary: "List services as they come, change and go",
        details: [
            """
            A terminal shows a live table. A pipe gets one line for each event, with tabs between its fields: \
            found, updated or lost, then name, type, host:port, addresses and TXT pairs.
            """
        ],
        operands: [type],
        options: [subtype, timeout, count] + Option.network,
        examples: [
            Command.Example("See everything on the network", "peertool browse"),
            Command.Example("List printers for two seconds", "peertool browse _ipp._tcp --timeout 2"),
            Command.Example(
                "Wait for one web server, in a script", "peertool browse http --count 1 --timeout 5 --json"),
        ],
        runsUntilStopped: true,
        run: run)

    private static func run(_ arguments: Arguments) async throws {
        let type: ServiceType? = try arguments[type].map { try ServiceType(lenient: $0) }
        let limit: Duration? = try arguments.seconds(timeout)
        let count: Int? = try arguments.integer(count, in: 1...Int.max)
        if type == nil, arguments.has(subtype) { throw Failure.usage("--subtype needs a TYPE") }
        let showsTable: Bool = !Console.printsJSON && OutputFile.standardOutput.isTerminal && Console.canDraw
        let table: ServiceTable? = showsTable ? ServiceTable(type: type) : nil

        let found: Int = try await arguments.withEngine { engine in
            let browser: ServiceBrowser =
                try type.map { try engine.browse($0, subtype: arguments[subtype]) } ?? engine.browseAllTypes()
            await table?.start()
            let found: Int = await withCancellation(after: limit) { await follow(browser, upTo: count, in: table) }
            await table?.finish()
            return found
        }
        try Task.checkCancellation()
        guard let count, let limit, found < count else { return }
        let advice: String = found == 0 ? "; 'peertool doctor' can tell why" : ""
        throw Failure(.notFound, "found \(found) of \(count) within \(limit.secondsText)\(advice)")
    }

    /// Shows events until `count` different services have been found, and returns how many were.
    private static func follow(_ browser: ServiceBrowser, upTo count: Int?, in table: ServiceTable?) async -> Int {
        var found: Set<[DNSName]> = []
        for await event in browser {
            if let table { await update(table, with: event) } else { report(event) }
            guard let count, case .found(let service) = event else { continue }
            found.insert([service.fullName, service.host])
            if found.count == count { break }
        }
        return found.count
    }

    private static func update(_ table: ServiceTable, with event: ServiceBrowser.Event) async {
        switch event {
        case .found(let service), .updated(let service): await table.set(service, for: service.id)
        case .lost(let service): await table.set(nil, for: service.id)
        }
    }

    private static func report(_ event: ServiceBrowser.Event) {
        switch event {
        case .found(let service): Console.report(service.json(event: "found"), "\("found", .green)\t\(service.line)")
        case .updated(let service):
            Console.report(service.json(event: "updated"), "\("updated", .yellow)\t\(service.line)")
        case .lost(let service):
            Console.report(
                service.identifyingJSON(event: "lost"),
                "\("lost", .red)\t\(service.displayName, .bold)\t\(service.type)")
        }
    }
}
