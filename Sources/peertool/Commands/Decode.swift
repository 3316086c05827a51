import DNSWire

struct DecodeCommand {
    private static let file: Operand = Operand(
        "FILE", "A pcap, pcapng, raw or hex file, gzipped or not; standard input by default",
        required: false, kind: .file)
    private static let eachLine: Option = Option("--each-line", "Take every line of hex as a message of its own")

    static let command: Command = Command(
        name: "decode",
        summary: "Print the mDNS messages in a capture or in pasted hex",
        details: [
            "Each message is printed as dig would. One that cannot be read is shown with its fault and the offset, "
                + "decoding goes on, and the exit code is 1.",
            "Hex may have spaces, colons, 0x and line breaks, or be a dump from Wireshark, tcpdump -X, xxd or "
                + "hexdump -C, of the message alone or of its whole frame.",
        ],
        operands: [file],
        options: [eachLine] + Option.packetFilter + [.json],
        examples: [
            Command.Example("Read a capture", "peertool decode office.pcapng"),
            Command.Example("What one printer said", "peertool decode office.pcap.gz --type ipp --sender 192.0.2.9"),
            Command.Example("Follow tcpdump", "tcpdump -U -w - udp port 5353 | peertool decode"),
            Command.Example("Read hex", "echo 000000000001000000000000 0161056c6f63616c00 00010001 | peertool decode"),
        ]
    ) { arguments in
        let (filter, input) = (try PacketFilter(arguments), try InputFile.named(arguments[file]))
        if input.isTerminal { Console.note("Paste hex, then press Ctrl-D.") }
        var decoder = DecodeCommand(input: try await PacketSource(input), filter: filter)
        try await decoder.run(isOnePerLine: arguments.has(eachLine))
    }

    private static let largestDatagram: Int = 65_535
    private static let linesPerWrite: Int = 256

    private let input: PacketSource
    private let filter: PacketFilter
    private var output: [StyledText] = []
    private var datagramCount: Int = 0
    private var unreadableCount: Int = 0
    private var shownCount: Int = 0

    private init(input: PacketSource, filter: PacketFilter) {
        (self.input, self.filter) = (input, filter)
    }

    private mutating func run(isOnePerLine: Bool) async throws {
        defer { flush() }
        switch PacketInput(start: try await input.start()) {
        case .capture: try await readCapture()
        case .raw: try await readRaw()
        case .hex: try await readHex(into: HexMessages(isOnePerLine: isOnePerLine))
        }
        flush()
        if await input.isCutOff { Console.warn("\(input.name) is a gzip file that is cut off") }
        if shownCount == 0, datagramCount > 0 { Console.warn("the filter lets none of \(datagramCount) through") }
        guard unreadableCount == 0 else {
            throw Failure(.failure, "\(unreadableCount) of \(datagramCount) datagrams could not be read")
        }
    }

    private mutating func readCapture() async throws {
        var reader: CaptureReader = CaptureReader()
        while let bytes = try await input.read() {
            try reader.read(bytes) { show($0) }
            flush()
        }
        try reader.finish { show($0) }
        if datagramCount == 0 {
            Console.warn("no mDNS (UDP port 5353) in \(input.name); frames read: \(reader.frameCount)")
        }
    }

    private mutating func readRaw() async throws {
        var bytes: [UInt8] = []
        while bytes.count <= Self.largestDatagram, let more = try await input.read() { bytes += more }
        guard bytes.count <= Self.largestDatagram else {
            throw Failure(.failure, "\(input.name) is not pcap, pcapng or hex, and is too long to be one raw datagram")
        }
        show(PacketReport(bytes: bytes))
    }

    private mutating func readHex(into empty: HexMessages) async throws {
        var lines = InputLines(name: input.name, limit: 1 << 20) { [input] in try await input.read() }
        var messages: HexMessages = empty
        func showFound() {
            for bytes in messages.takeFound() { show(PacketReport(bytes: bytes)) }
            flush()
        }
        defer { showFound() }
        do {
            while let line = try await lines.next() {
                // Text pasted from a terminal or an old Mac can break its lines with a bare carriage return.
                for part in line.split(separator: UInt8(ascii: "\r"), omittingEmptySubsequences: false) {
                    try messages.add(line: String(decoding: part, as: UTF8.self))
                }
                showFound()
            }
            try messages.finish()
        } catch let problem as HexLine.Problem {
            messages.abandon()
            throw Failure(.failure, "line \(lines.number) of \(input.name), read as hex: \(problem.message)")
        }
        showFound()
        if datagramCount == 0 { Console.warn("\(input.name) is empty") }
    }

    private mutating func show(_ event: CaptureReader.Event) {
        switch event {
        case .datagram(let datagram): show(PacketReport(datagram))
        case .warning(let warning):
            flush()
            Console.warn(warning.description)
        }
    }

    private mutating func show(_ report: PacketReport) {
        datagramCount += 1
        // One that cannot be read may be what the filter is looking for, so it counts though it is not shown.
        if !report.isReadable, filter.admits(sender: report.sender) { unreadableCount += 1 }
        guard filter.admits(report) else { return }
        shownCount += 1
        output += report.output
        if output.count >= Self.linesPerWrite { flush() }
    }

    private mutating func flush() {
        if !output.isEmpty { Console.print(lines: output) }
        output.removeAll(keepingCapacity: true)
    }
}
