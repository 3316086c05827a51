/// Keys and edited lines from the terminal. One task reads at a time.
actor Keyboard {
    static let shared: Keyboard = Keyboard()

    /// Whether a person is typing at a terminal that we can draw on.
    static var isAvailable: Bool { InputFile.standardInput.isTerminal && Console.canDraw }

    private var pending: ArraySlice<UInt8> = []

    /// The next key, or `nil` once the terminal is gone.
    func nextKey() async throws -> Key? {
        Console.setWantsKeys(true)
        while true {
            if let key = Key.take(from: &pending) { return key }
            guard let bytes = try await InputFile.standardInput.read() else { return nil }
            pending += bytes
        }
    }

    /// Forgets what was typed before a question appeared, so that it cannot pass for the answer.
    func discardTypedAhead() {
        Console.setWantsKeys(true)
        pending = []
        InputFile.standardInput.discardUnread()
    }

    /// Lets the person edit a line in the live region, where output cannot garble it. Control-D gives `nil`.
    func readLine(prompt: StyledText) async throws -> String? {
        var editor: LineEditor = LineEditor()
        Console.setWantsKeys(true)
        defer { Console.hide(.input) }
        while true {
            if pending.count < 4 {  // A long paste is drawn once.
                Console.setRenderer(of: .input) { [editor] in editor.content(prompt: prompt, columns: $0.columns) }
            }
            guard let key = try await nextKey(), key != .endOfInput || !editor.text.isEmpty else { return nil }
            if key == .enter { return editor.text }
            editor.apply(key)
        }
    }
}

/// Lines from standard input: edited in the live region when a person types them, and plain otherwise.
struct TypedLines {
    let prompt: StyledText
    /// Whether a typed line stays on the screen after Enter.
    var echoes: Bool = true
    var plainLines: InputLines = InputLines(.standardInput)

    mutating func next() async throws -> [UInt8]? {
        guard Keyboard.isAvailable else { return try await plainLines.next() }
        guard let line = try await Keyboard.shared.readLine(prompt: prompt) else { return nil }
        if echoes { Console.note("\(prompt)\(line)") }
        return Array(line.utf8)
    }
}
