import DNSWire
import Synchronization

struct DecodeCommand {
    private static let file: Operand = Operand(
        "FILE", "A pcap, pcapng, raw or hex file; standard input by default", required: false, kind: .file)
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
        options: [eachLine, .json],
        examples: [
            Command.Example("Read a capture", "peertool decode office.pcapng"),
            Command.Example("Follow tcpdump", "tcpdump -U -w - udp port 5353 | peertool decode"),
            Command.Example("Read hex", "echo 000000000001000000000000 0161056c6f63616c00 00010001 | peertool decode"),
        ]
    ) { arguments in
        var decoder: DecodeCommand = DecodeCommand(input: try InputFile.named(arguments[file]))
        try await decoder.run(isOnePerLine: arguments.has(eachLine))
    }

    private static let largestDatagram: Int = 65_535
    private static let linesPerWrite: Int = 256

    private let input: InputFile
    private var output: [StyledText] = []
    private var datagramCount: Int = 0
    private var unreadableCount: Int = 0

    private init(input: InputFile) {
        self.input = input
    }

    private mutating func run(isOnePerLine: Bool) async throws {
        if input.isTerminal { Console.note("Paste hex, then press Ctrl-D.") }
        var start: [UInt8] = []
        while start.count < PacketInput.decidingLength, let bytes = try await input.read() { start += bytes }
        defer { flush() }
        switch PacketInput(start: start) {
        case .capture: try await readCapture(start: start)
        case .raw: try await readRaw(start: start)
        case .hex: try await readHex(start: start, into: HexMessages(isOnePerLine: isOnePerLine))
        }
        guard unreadableCount == 0 else {
            throw Failure(.failure, "\(unreadableCount) of \(datagramCount) datagrams could not be read")
        }
    }

    private mutating func readCapture(start: [UInt8]) async throws {
        var reader: CaptureReader = CaptureReader()
        var next: [UInt8]? = start
        while let bytes = next {
            try reader.read(bytes) { show($0) }
            flush()
            next = try await input.read()
        }
        try reader.finish { show($0) }
        if datagramCount == 0 {
            Console.warn("no mDNS (UDP port 5353) in \(input.name); frames read: \(reader.frameCount)")
        }
    }

    private mutating func readRaw(start: [UInt8]) async throws {
        var bytes: [UInt8] = start
        while bytes.count <= Self.largestDatagram, let more = try await input.read() { bytes += more }
        guard bytes.count <= Self.largestDatagram else {
            throw Failure(.failure, "\(input.name) is not pcap, pcapng or hex, and is too long to be one raw datagram")
        }
        show(PacketReport(bytes: bytes))
    }

    private mutating func readHex(start: [UInt8], into empty: HexMessages) async throws {
        let unread: Mutex<[UInt8]?> = Mutex(start)
        var lines: InputLines = InputLines(name: input.name, limit: 1 << 20) { [input] in
            if let start = unread.withLock({ $0.take() }) { return start }
            return try await input.read()
        }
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
        if !report.isReadable { unreadableCount += 1 }
        output += report.output
        if output.count >= Self.linesPerWrite { flush() }
    }

    private mutating func flush() {
        if !output.isEmpty { Console.print(lines: output) }
        output.removeAll(keepingCapacity: true)
    }
}
