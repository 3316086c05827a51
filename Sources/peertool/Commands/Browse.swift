import MDNS

enum BrowseCommand {
    private struct Tally {
        /// Each name with its host, kept only for `--count`.
        var found: Set<[DNSName]> = []
        var unresolved: Set<DNSName> = []
    }

    private static let type: Operand = Operand(
        "TYPE", Operand.serviceType.help + " Every type when there is none", required: false, repeats: true)
    private static let subtype: Option = Option("--subtype", value: "S", "List only services with this subtype")
    private static let timeout: Option = Option("--timeout", value: "S", "Stop after S seconds")
    private static let count: Option = Option(
        "--count", value: "N", "Stop once N are found; exit with 3 if --timeout comes first")

    static let command: Command = Command(
        name: "browse",
        summary: "List services as they come, change and go",
        details: [
            """
            A terminal shows a live table. Typing filters it; Up, Down, Page Up, Page Down, Home and End move; \
            Enter shows one service in full, and Esc goes back.
            """,
            """
            A pipe gets one line for each event, with tabs between its fields: found, updated or lost, then name, \
            type, host:port, addresses and TXT pairs. A service that is named but does not resolve gets a warning.
            """,
        ],
        operands: [type],
        options: [subtype, timeout, count] + Option.network,
        examples: [
            Command.Example("See everything on the network", "peertool browse"),
            Command.Example("List printers for two seconds", "peertool browse ipp ipps printer --timeout 2"),
            Command.Example(
                "Wait for one web server, in a script", "peertool browse http --count 1 --timeout 5 --json"),
        ],
        runsUntilStopped: true,
        run: run)

    private static func run(_ arguments: Arguments) async throws {
        let typed = try arguments.all(type).map { try SubtypedType($0, isLenient: true) }
        let (types, subtypes) = (typed.map(\.base), Set(typed.map { $0.subtypes(and: arguments.all(subtype)) }))
        guard subtypes.count <= 1, subtypes.allSatisfy({ $0.count <= 1 }) else {
            throw Failure.usage("browse takes one subtype, for all of its types")
        }
        let limit: Duration? = try arguments.seconds(timeout)
        let count: Int? = try arguments.integer(count, in: 1...Int.max)
        if types.isEmpty, arguments.has(subtype) { throw Failure.usage("--subtype needs a TYPE") }
        let showsTable: Bool = !Console.printsJSON && OutputFile.standardOutput.isTerminal && Console.canDraw
        let table: ServiceTable? = showsTable ? ServiceTable(types: types) : nil

        let tally: Tally = try await arguments.withEngine { engine in
            let browser: ServiceBrowser =
                try types.isEmpty
                ? engine.browseAllTypes(includingUnresolved: true)
                : engine.browse(types: types, subtype: subtypes.first?.first, includingUnresolved: true)
            await table?.start()
            var tally: Tally = await withCancellation(after: limit) { await follow(browser, upTo: count, in: table) }
            // A short timeout ends before the library would have told of these.
            for service in browser.unresolvedServices where tally.found.count != count && !Task.isCancelled {
                if tally.unresolved.insert(service.id).inserted { await show([.unresolved(service)], in: table) }
            }
            await table?.finish()
            return tally
        }
        try Task.checkCancellation()
        guard let limit, tally.found.count != count else { return }
        guard let count else { return try AwaitedInterfaces.check() }
        let (found, unresolved): (Int, Int) = (tally.found.count, tally.unresolved.count)
        let advice: String =
            unresolved > 0
            ? "; \(unresolved) more did not resolve" : found == 0 ? "; 'peertool doctor' can tell why" : ""
        throw Failure(.notFound, "found \(found) of \(count) within \(limit.secondsText)\(advice)")
    }

    /// Shows events until `count` different services have been found.
    private static func follow(_ browser: ServiceBrowser, upTo count: Int?, in table: ServiceTable?) async -> Tally {
        var tally = Tally()
        while tally.found.count != count, let events = await browser.nextEvents() {
            var counted: [ServiceBrowser.Event] = []
            for event in events where tally.found.count != count {
                counted.append(event)
                switch event {
                case .found(let service): if count != nil { tally.found.insert([service.fullName, service.host]) }
                case .unresolved(let service): tally.unresolved.insert(service.id)
                case .unresolvedEnded(let service): tally.unresolved.remove(service.id)
                case .updated, .lost: break
                }
            }
            await show(counted, in: table)
        }
        return tally
    }

    private static func show(_ events: [ServiceBrowser.Event], in table: ServiceTable?) async {
        if let table {
            for event in events { await table.apply(event) }
        } else if Console.printsJSON {
            Console.print(lines: events.map { StyledText(verbatim: json(of: $0).description) })
        } else {
            Console.print(lines: events.compactMap(line))
            for case .unresolved(let service) in events { Console.warn(service.sentence) }
        }
    }

    private static func json(of event: ServiceBrowser.Event) -> JSON {
        switch event {
        case .found(let service): service.json(event: "found").merging(["key": JSON(service.id.number)])
        case .updated(let service): service.json(event: "updated").merging(["key": JSON(service.id.number)])
        case .lost(let service): service.identifyingJSON(event: "lost").merging(["key": JSON(service.id.number)])
        case .unresolved(let service): service.json
        case .unresolvedEnded(let service): service.identifyingJSON(event: "unresolvedEnded")
        }
    }

    private static func line(of event: ServiceBrowser.Event) -> StyledText? {
        switch event {
        case .found(let service): "\("found", .green)\t\(service.line)"
        case .updated(let service): "\("updated", .yellow)\t\(service.line)"
        case .lost(let service): "\("lost", .red)\t\(service.displayName, .bold)\t\(service.type)\t\(service.location)"
        case .unresolved, .unresolvedEnded: nil
        }
    }
}
