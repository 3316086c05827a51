import MDNS

enum PublishCommand {
    private static let type: Operand = Operand("TYPE", Operand.serviceType.help, required: false)
    private static let port: Option = Option("--port", value: "N", "The port that the other program listens on")
    private static let name: Option = Option("--name", value: "NAME", "The instance name; this machine's by default")
    private static let subtype: Option = Option("--subtype", value: "S", "Publish under a subtype too", repeats: true)
    private static let hostname: Option = Option(
        "--hostname", value: "NAME", "Answer for NAME.local with this machine's addresses, and point services at it")
    private static let host: Option = Option("--host", value: "H", "Publish for another host, such as nas.local")
    private static let address: Option = Option("--address", value: "A", "An address of that host", repeats: true)
    private static let from: Option = Option(
        "--from", value: "PATH", "Publish a JSON or Avahi file, or a folder of them (- is standard input)",
        kind: .file, repeats: true)
    private static let noRename: Option = Option("--no-rename", "Fail if a name is taken, instead of numbering it")
    private static let lenientType: Option = Option("--lenient-type", "Allow a type that breaks the naming rules")

    /// Time for three questions.
    private static let hostPatience: Duration = .milliseconds(3500)
    private static let mostHostChecks: Int = 256

    static let command: Command = Command(
        name: "publish",
        summary: "Publish a service that another program serves, or a host name",
        details: [
            """
            All stays published until peertool is stopped. A service needs TYPE and --port, or --from. A host name \
            needs --hostname, or --host and --address.
            """,
            """
            --from takes Avahi's service files, and JSON objects with name, type, port and txt, which may have \
            subtypes, host and addresses. If a file is bad, nothing is published, but a bad one in a folder is \
            skipped. SIGUSR1 reads the files again, and leaves alone what has not changed.
            """,
            #"{"name":"Wiki","type":"http","port":8080,"txt":{"path":"/"}}"#,
        ],
        operands: [type],
        options: [port, name, .txt, subtype, hostname, host, address, from, noRename, lenientType] + Option.network,
        examples: [
            Command.Example(
                "A web server on this machine", "peertool publish http --port 8080 --name Wiki --txt path=/"),
            Command.Example(
                "A device that cannot speak for itself",
                "peertool publish ssh --port 22 --name NAS --host nas.local --address 192.0.2.9"),
            Command.Example("Only its name", "peertool publish --host nas.local --address 192.0.2.9"),
            Command.Example("In place of Avahi", "peertool publish --hostname wiki --from /etc/avahi/services"),
        ],
        runsUntilStopped: true,
        reloads: true,
        run: run)

    private static func run(_ arguments: Arguments) async throws {
        var files: ServiceFiles? = try files(from: arguments)
        let first: PublishingPlan = try plan(try await files?.read() ?? catalogue(from: arguments), arguments)
        // One queue instead of a task for each service. Printing stays off the engine's thread, which must not block.
        let (events, queue) = AsyncStream.makeStream(
            of: PlanPublisher.Event.self, bufferingPolicy: .bufferingNewest(3 * MDNSEngine.Limits().publishedServices))
        try await arguments.withEngine { [files] engine in
            // Goodbyes are paced, so those of very many services take longer than a stopped command usually gets.
            Lifetime.allowLongCleanUp { engine.unsentGoodbyes }
            try await race(
                { try await publish(first, reloading: files, arguments, on: engine) { queue.yield($0) } },
                { for await event in events where !Task.isCancelled { try Console.report(event) } })
        }
    }

    private static func publish(
        _ first: PublishingPlan, reloading files: ServiceFiles?, _ arguments: Arguments, on engine: MDNSEngine,
        report: @escaping @Sendable (PlanPublisher.Event) -> Void
    ) async throws {
        var (publisher, files, current) = (PlanPublisher(engine: engine, report: report), files, first)
        _ = try publisher.publish(first)
        try await ChildTasks.run { checks in
            var (handled, unchecked): (Int, Set<DNSName>) = (0, first.otherHosts)
            while true {
                for host in unchecked.prefix(mostHostChecks) { checks.addTask { await warnIfSilent(host, engine) } }
                unchecked = []
                handled = try await Lifetime.reloadRequests.first { [handled] in $0 > handled ? $0 : nil }
                guard let next = try await reload(&files, arguments) else { continue }
                Console.reportReloaded(try publisher.publish(next))
                (current, unchecked) = (next, next.otherHosts.subtracting(current.otherHosts))
            }
        }
    }

    private static func reload(_ files: inout ServiceFiles?, _ arguments: Arguments) async throws -> PublishingPlan? {
        do {
            if let catalogue = try await files?.read() { return try plan(catalogue, arguments) }
            Console.warn("there is nothing to reload without --from")
        } catch {
            try Task.checkCancellation()
            Console.warn("\(Failure(error).message); nothing was reloaded")
        }
        return nil
    }

    private static func warnIfSilent(_ host: DNSName, _ engine: MDNSEngine) async {
        do { _ = try await engine.addresses(ofHost: host, timeout: hostPatience) } catch {
            guard let error = error as? MDNSError, error.code == .timedOut || error.code == .noAddress else { return }
            Console.warn(
                "no address has been given for \(host.hostText), so its services do not resolve; "
                    + "--hostname \(host.hostText) gives this machine that name, and --address gives it to another")
        }
    }

    private static func plan(_ catalogue: Catalogue, _ arguments: Arguments) throws -> PublishingPlan {
        let plan = try PublishingPlan(
            catalogue, ownName: arguments[hostname], onConflict: arguments.has(noRename) ? .fail : .rename)
        for warning in catalogue.warnings { Console.warn(warning) }
        return plan
    }

    private static func files(from arguments: Arguments) throws -> ServiceFiles? {
        guard arguments.has(from) else { return nil }
        try arguments.forbid(from, with: port, name, .txt, subtype, host, address)
        guard arguments[type] == nil else { throw Failure.usage("--from cannot be combined with a TYPE") }
        let hostName: String = arguments[hostname]?.splitOnce(at: ".").head ?? System.hostName
        return ServiceFiles(
            paths: arguments.all(from), jsonReader: ServiceReader(allowsAnyType: arguments.has(lenientType)),
            avahiReader: AvahiServiceReader(hostName: hostName, families: arguments.families))
    }

    private static func catalogue(from arguments: Arguments) throws -> Catalogue {
        let reader = ServiceReader(allowsAnyType: arguments.has(lenientType))
        let host: ServiceDescription.Host? = try reader.host(arguments[host], at: arguments.all(address))
        guard let type = try arguments[type].map(reader.type) else {
            guard host != nil || arguments.has(hostname), ![port, name, .txt, subtype].contains(where: arguments.has)
            else {
                throw Failure.usage(
                    "missing TYPE; usage: peertool publish TYPE --port N, --from PATH or --hostname NAME")
            }
            guard host?.addresses.isEmpty != true else {
                throw Failure.usage("--host by itself needs --address; --hostname gives this machine a name")
            }
            return Catalogue(hosts: host.map { [HostDescription(name: $0.name, addresses: $0.addresses)] } ?? [])
        }
        guard let port = try arguments.port(port) else { throw Failure.usage("publish needs --port N") }
        let service = ServiceDescription(
            name: arguments[name], type: type.base, port: port, txt: try arguments.txtRecord(),
            subtypes: type.subtypes(and: arguments.all(subtype)), host: host)
        try service.validate()
        return Catalogue(services: [service])
    }
}
