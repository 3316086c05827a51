import MDNS

enum QueryCommand {
    private static let name: Operand = Operand("NAME", "The name to ask about, with dig's escapes")
    private static let type: Operand = Operand(
        "RRTYPE", "A, AAAA, PTR, SRV, TXT, TYPE65...; ANY by default", required: false)
    private static let timeout: Option = Option("--timeout", value: "S", "Collect answers for S seconds (default 2)")
    private static let count: Option = Option("--count", value: "N", "Stop after N answers")
    private static let watch: Option = Option("--watch", "Keep asking until stopped")

    static let command: Command = Command(
        name: "query",
        summary: "Ask any mDNS question, and print the answers as dig would",
        details: ["The exit code is 3 if there is no answer, or if there are fewer than --count."],
        operands: [name, type],
        options: [timeout, count, watch] + Option.network,
        examples: [
            Command.Example("Every record of a host", "peertool query printer.local"),
            Command.Example("The service types in use", "peertool query _services._dns-sd._udp.local PTR"),
            Command.Example("Follow a TXT record", "peertool query Wiki._http._tcp.local TXT --watch"),
        ],
        runsUntilStopped: true,
        run: run)

    private struct RecordKey: Hashable {
        let name: DNSName
        let data: RecordData
    }

    private static func run(_ arguments: Arguments) async throws {
        let name: DNSName = try DNSName(typed: arguments.required(name))
        let typeText: String = arguments[type] ?? "ANY"
        guard let type = RecordType(typeText) else {
            throw Failure.usage(
                "'\(typeText)' is not a record type; use a name such as A or SRV, or a number as in TYPE65")
        }
        try arguments.forbid(watch, with: timeout)
        let limit: Duration? = arguments.has(watch) ? nil : try arguments.seconds(timeout) ?? .seconds(2)
        let count: Int? = try arguments.integer(count, in: 1...Int.max)
        let answers: Int = try await arguments.withEngine { engine in
            let query: RecordQuery = try engine.query(name, type: type)
            return await withCancellation(after: limit) { await follow(query, upTo: count) }
        }
        try Task.checkCancellation()
        guard let limit, answers < count ?? 1 else { return }
        let outcome: String = answers == 0 ? "no answer" : "only \(answers) of \(count ?? 1) answers"
        throw Failure(.notFound, "\(outcome) to \(name) \(type) within \(limit.secondsText)")
    }

    /// Shows each record once, however many interfaces it is heard on, and returns how many there were.
    private static func follow(_ query: RecordQuery, upTo count: Int?) async -> Int {
        var interfaces: [RecordKey: Set<String>] = [:]
        var answers: Int = 0
        for await event in query {
            switch event {
            case .added(let answer):
                let key: RecordKey = RecordKey(name: answer.record.name, data: answer.record.data)
                let isNew: Bool = interfaces[key] == nil
                interfaces[key, default: []].insert(answer.interface)
                guard isNew else { continue }
                Console.report(json(answer, event: "answer"), line(answer.record))
                answers += 1
                if answers == count { return answers }
            case .removed(let answer):
                let key: RecordKey = RecordKey(name: answer.record.name, data: answer.record.data)
                guard interfaces[key]?.remove(answer.interface) != nil, interfaces[key] == [] else { continue }
                interfaces[key] = nil
                Console.report(json(answer, event: "removed"), "\("; removed", .red) \(line(answer.record))")
            }
        }
        return answers
    }

    private static func line(_ record: ResourceRecord) -> StyledText {
        record.description.split(separator: "\t").map { "\($0)" }.joined(separator: "\t")
    }

    private static func json(_ answer: RecordQuery.Answer, event: String) -> JSON {
        [
            "event": .string(event), "name": .string(answer.record.name.description),
            "type": .string(answer.record.type.description), "ttl": JSON(answer.record.ttl),
            "data": .string(answer.record.data.description), "interface": .string(answer.interface),
        ]
    }
}
