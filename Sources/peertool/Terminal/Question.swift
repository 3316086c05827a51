import Synchronization

/// A yes-or-no question, answered on standard input. Cancelling its task takes it off the screen.
struct Question: Sendable {
    private static let turn: Turn = Turn()
    private static let pipedLines: Mutex<InputLines> = Mutex(InputLines(.standardInput, limit: 4096))

    let rows: [StyledText]
    let prompt: String
    /// Shown as a countdown.
    var deadline: ContinuousClock.Instant?

    /// Anything but yes is no, and so is the end of input.
    func ask() async throws -> Bool {
        let answer: String? = try await Self.turn.take {
            try await Keyboard.isAvailable ? askAtTerminal() : askInLines()
        }
        return ["y", "yes"].contains(answer?.lowercased().filter { !$0.isWhitespace })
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
