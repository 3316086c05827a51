import DNSWire

enum EncodeCommand {
    private static let file: Operand = Operand(
        "FILE", "Messages or records as JSON; standard input by default", required: false, kind: .file)

    static let command: Command = Command(
        name: "encode",
        summary: "Turn the JSON of decode into one line of hex for each message",
        details: [
            "Unedited output of 'decode --json' gives the very bytes that were decoded. Keys with a usual value and "
                + "all of 'layout' may be left out, and a record by itself becomes a response with that answer.",
            "A line that cannot be encoded is named with its fault, encoding goes on, and the exit code is 1.",
        ],
        operands: [file],
        examples: [
            Command.Example(
                "Turn every answer into a goodbye",
                "peertool decode --json a.pcap | jq -c '.answers[].ttl = 0' | peertool encode"),
            Command.Example(
                "Type a record", #"echo '{"name":"a.local","type":"A","address":"192.0.2.1"}' | peertool encode"#),
        ],
        run: run)

    private static func run(_ arguments: Arguments) async throws {
        let input: InputFile = try InputFile.named(arguments[file])
        var lines: InputLines = InputLines(input)
        var documents: JSONDocuments = JSONDocuments()
        var hasFailed: Bool = false
        func encode(_ complete: [JSONDocuments.Document]) {
            for document in complete {
                do {
                    try printHex(of: document, from: input.name)
                } catch {
                    Console.note("\("peertool:", .red) \(error.message)")
                    hasFailed = true
                }
            }
        }
        while let line = try await lines.next() { encode(documents.add(line, number: lines.number)) }
        encode(documents.finish())
        if hasFailed { throw Failure(.failure, "") }
    }

    private static func printHex(of document: JSONDocuments.Document, from source: String) throws(Failure) {
        let place: String = "line \(document.firstLine) of \(source)"
        do {
            let json: JSON = try JSON(parsing: document.bytes)
            for message in json.array ?? [json] { Console.print("\(String(hex: try bytes(of: message, at: place)))") }
        } catch let error as JSONError {
            let (line, column): (Int, Int) = document.position(of: error)
            throw Failure(.failure, "line \(line) of \(source): \(JSONError(problem: error.problem, column: column))")
        } catch {
            throw Failure(.failure, "\(place): \(error)")
        }
    }

    private static func bytes(of json: JSON, at place: String) throws -> [UInt8] {
        guard json["error"] != nil else { return try DNSMessage(json: json).encoded() }
        guard let bytes = json.bytes else {
            throw JSONFields.Problem(path: "", rule: "this is a datagram that decode could not read, without its hex")
        }
        Console.warn("\(place) is a datagram that decode could not read; its bytes pass through unchanged")
        return bytes
    }
}
