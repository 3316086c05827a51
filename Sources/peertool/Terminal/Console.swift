import MDNS

/// All of peertool's output: whole lines, written at once, above the live region.
enum Console {
    private struct State {
        var region: LiveRegion = LiveRegion()
        var wantsKeys: Bool = false
        var isFinished: Bool = false
    }

    private static let state: Guarded<State> = Guarded(State())
    /// A pipe has a lock of its own, so that a reader that stalls holds up neither the log nor the signals.
    private static let pipeIsOpen: Guarded<Bool> = Guarded(true)
    private static let brokenFiles: Guarded<[OutputFile]> = Guarded([])
    private static let json: Guarded<Bool> = Guarded(false)
    private static let dataGoesToStandardError: Guarded<Bool> = Guarded(false)

    static var printsJSON: Bool { json.current }

    /// Whether standard error is a terminal that can show the live region.
    static var canDraw: Bool { OutputFile.standardError.isCapableTerminal && Terminal.isInForeground }

    static func configure(json isOn: Bool) { json.set(isOn) }

    /// Leaves standard output to a byte stream.
    static func sendDataToStandardError() { dataGoesToStandardError.set(true) }

    /// A line of data, on standard output.
    static func print(_ line: StyledText) { print(lines: [line]) }
    static func print(json: JSON) { print(StyledText(verbatim: json.description)) }

    static func print(lines: [StyledText]) {
        let file: OutputFile = dataGoesToStandardError.current ? .standardError : .standardOutput
        if file.isTerminal || file == .standardError { return state.withLock { write(lines, to: file, &$0) } }
        pipeIsOpen.withLock { if $0 { put(text(of: lines, for: file), in: file) } }
    }

    /// A line of progress or a warning, on standard error.
    static func note(_ line: StyledText) { state.withLock { write([line], to: .standardError, &$0) } }
    static func warn(_ message: String) { note("\("warning:", .yellow) \(message)") }

    /// An event that is data: its JSON or its text goes to standard output.
    static func report(_ json: @autoclosure () -> JSON, _ text: @autoclosure () -> StyledText) {
        if printsJSON { print(json: json()) } else { print(text()) }
    }

    /// An event that is data to a script but progress to a person, so its text goes to standard error.
    static func reportProgress(_ json: @autoclosure () -> JSON, _ text: @autoclosure () -> StyledText) {
        if printsJSON { print(json: json()) } else { note(text()) }
    }

    /// Fills a slot of the live region, if there is one. `rows` runs on every redraw and must not use the console.
    static func show(_ slot: LiveRegion.Slot, rows: @escaping @Sendable (Terminal.Size) -> [StyledText]) {
        setRenderer(of: slot) { LiveRegion.Content(rows: rows($0)) }
    }

    static func hide(_ slot: LiveRegion.Slot) { setRenderer(of: slot, to: nil) }

    static func setRenderer(of slot: LiveRegion.Slot, to renderer: LiveRegion.Renderer?) {
        guard OutputFile.standardError.isCapableTerminal else { return }
        state.withLock {
            $0.region.renderers[slot] = renderer
            write([], to: .standardError, &$0)
        }
    }

    static func redraw() {
        if canDraw { state.withLock { write([], to: .standardError, &$0) } }
    }

    /// Makes the terminal hand over keys one by one without echoing them, or go back to lines.
    static func setWantsKeys(_ wantsKeys: Bool) {
        state.withLock {
            guard $0.wantsKeys != wantsKeys, !$0.isFinished else { return }
            $0.wantsKeys = wantsKeys
            Terminal.setKeyMode(wantsKeys)
        }
    }

    /// Gives the shell a clean terminal for as long as `suspend` takes.
    static func whileSuspended(_ suspend: () -> Void) {
        state.withLock {
            leaveTerminal(&$0)
            suspend()
        }
    }

    /// Takes the terminal again, if the job has been continued in the foreground.
    static func resume() {
        state.withLock { if $0.wantsKeys, !$0.isFinished { Terminal.setKeyMode(true) } }
        redraw()
    }

    /// Restores the terminal. Nothing is written after this.
    static func finish(lastWords: StyledText?) {
        pipeIsOpen.withLock { $0 = false }
        state.withLock {
            leaveTerminal(&$0)
            $0.region = LiveRegion()
            if let lastWords { write([lastWords], to: .standardError, &$0) }
            $0.isFinished = true
        }
    }

    private static func leaveTerminal(_ state: inout State) {
        if let size = Terminal.size(of: .standardError) { put(state.region.erase(size: size), in: .standardError) }
        if state.wantsKeys { Terminal.setKeyMode(false) }
    }

    private static func write(_ lines: [StyledText], to file: OutputFile, _ state: inout State) {
        guard !state.isFinished else { return }
        let text: String = text(of: lines, for: file)
        guard !state.region.isIdle, file.isTerminal, canDraw, let size = Terminal.size(of: .standardError) else {
            return put(text, in: file)
        }
        let erasure: String = state.region.erase(size: size)
        let drawing: String = state.region.draw(size: size, colour: OutputFile.standardError.showsColour)
        // One write where possible, so that the region does not flicker.
        if file == .standardError { return put(erasure + text + drawing, in: file) }
        put(erasure, in: .standardError)
        put(text, in: file)
        put(drawing, in: .standardError)
    }

    private static func text(of lines: [StyledText], for file: OutputFile) -> String {
        lines.reduce(into: "") { $0 += $1.rendered(colour: file.showsColour) + "\n" }
    }

    private static func put(_ text: String, in file: OutputFile) {
        guard !brokenFiles.withLock({ $0.contains(file) }) else { return }
        do {
            try file.write(text, givingUpWhen: { Lifetime.isStopping })
        } catch {
            brokenFiles.withLock { $0.append(file) }
            guard file == .standardOutput else { return }
            Lifetime.stop(error.isClosedPipe ? .closedPipe : .failure(Failure(error)))
        }
    }
}
