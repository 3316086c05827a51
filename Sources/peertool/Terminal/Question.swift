import MDNS

/// A yes-or-no question, answered on standard input. Cancelling its task takes it off the screen.
struct Question: Sendable {
    private static let screen: AsyncSemaphore = AsyncSemaphore(limit: 1)
    /// Input that goes on giving other words is not a person's.
    private static let mostSlips: Int = 10
    private static let pipedLines: Guarded<InputLines> = Guarded(InputLines(.standardInput, limit: 4096))

    let rows: [StyledText]
    let prompt: String
    /// Shown as a countdown.
    var deadline: ContinuousClock.Instant?

    /// Whether a person sees the question and types the answer.
    static var reachesPerson: Bool {
        InputFile.standardInput.isTerminal && OutputFile.standardError.isTerminal && Terminal.isInForeground
    }

    /// An empty line is no, and so is the end of input. Any other word than yes or no is a slip.
    static func meaning(of answer: String?) -> Bool? {
        switch answer?.lowercased().filter({ !$0.isWhitespace }) {
        case "y", "yes": true
        case "n", "no", "", nil: false
        default: nil
        }
    }

    func ask() async throws -> Bool {
        try await Self.screen.withPermit {
            for _ in 0..<Self.mostSlips {
                let answer = try await Keyboard.isAvailable ? askAtTerminal() : askInLines()
                if let isYes = Self.meaning(of: answer) { return isYes }
                Console.note("Please answer y or n.")
            }
            return false
        }
    }

    private func askAtTerminal() async throws -> String? {
        await Keyboard.shared.discardTypedAhead()
        defer {
            Console.hide(.prompt)
            Console.setWantsKeys(false)
        }
        Console.show(.prompt) { size in
            let countdown: [StyledText] =
                deadline.map {
                    ["\("  expires in   \(Units.clock(seconds: ($0 - .now).inSeconds))", .dim)"]
                } ?? []
            return (rows + countdown).flatMap { $0.wrapped(to: size.columns) }
        }
        return try await race(
            { try await Keyboard.shared.readLine(prompt: "\(prompt, .bold) [y/N] ") },
            {
                while true {
                    try await Task.sleep(for: .seconds(1))
                    Console.redraw()
                }
            })
    }

    private func askInLines() async throws -> String? {
        if InputFile.standardInput.isTerminal { InputFile.standardInput.discardUnread() }
        for row in rows + ["\(prompt) [y/N]"] { Console.note(row) }
        var lines: InputLines = Self.pipedLines.withLock { $0 }
        defer { Self.pipedLines.withLock { $0 = lines } }
        return try await lines.next().map { String(decoding: $0, as: UTF8.self) }
    }
}
