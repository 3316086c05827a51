struct Help {
    let commands: [Command]
    var width: Int = min(100, Terminal.size(of: .standardOutput)?.columns ?? 100)

    static func synopsis(of command: Command) -> String {
        let operands: [String] = command.operands.map {
            ($0.isRequired ? $0.name : "[\($0.name)]") + ($0.repeats ? "..." : "")
        }
        return (["peertool", command.name] + operands + (command.options.isEmpty ? [] : ["[FLAGS]"]))
            .joined(separator: " ")
    }

    /// The page of a command or a group of commands, or the overview.
    func page(for topic: String?) -> [StyledText] {
        if let command = commands.first(where: { $0.name == topic }) { return page(for: command) }
        let listed: [Command] = commands.filter { topic == nil || $0.words.first == topic }
        let exitCodes: [(String, String)] = [("0", "done")] + ExitCode.allCases.map { ("\($0.rawValue)", $0.meaning) }
        let shown: [Command] = listed.filter { topic != nil || Self.featured.contains($0.name) }
        var lines: [StyledText] = paragraph("Finds services and peers on the local network, and talks to them.")
        lines += ["", "\("Usage:", .bold) peertool COMMAND [ARGUMENTS]"]
        lines += section("Commands", listed.map { ($0.name, $0.summary) })
        lines += examples(shown.compactMap(\.examples.first))
        lines += section("Exit codes", exitCodes)
        lines += [""]
        lines += paragraph("'peertool COMMAND --help' describes a command. 'peertool --version' shows the version.")
        return lines
    }

    private static let featured: Set<String> = ["browse", "advertise", "connect", "receive", "send", "doctor"]

    private func page(for command: Command) -> [StyledText] {
        var lines: [StyledText] = paragraph(command.summary + ".")
        lines += ["", "\("Usage:", .bold) \(Self.synopsis(of: command))"]
        lines += command.details.flatMap { [""] + paragraph($0) }
        lines += section("Arguments", command.operands.map { ($0.name, $0.help) })
        lines += section(
            "Flags", command.allOptions.map { (term(for: $0), $0.help + ($0.repeats ? " (repeatable)" : "")) })
        return lines + examples(command.examples)
    }

    private func term(for option: Option) -> String {
        let spellings: String = option.spellings.joined(separator: ", ")
        if case .choice(let choices) = option.kind { return "\(spellings) \(choices.joined(separator: "|"))" }
        return option.valueName.map { "\(spellings) \($0)" } ?? spellings
    }

    private func examples(_ examples: [Command.Example]) -> [StyledText] {
        if examples.isEmpty { return [] }
        return ["", "\("Examples:", .bold)"]
            + examples.flatMap { example -> [StyledText] in
                example.purpose.wrappedAtSpaces(to: width - 4).map { "  \("# " + $0, .dim)" } + ["  \(example.line)"]
            }
    }

    private func section(_ title: String, _ rows: [(term: String, text: String)]) -> [StyledText] {
        if rows.isEmpty { return [] }
        // A term that is too long for the column gets a line of its own.
        let termWidth: Int = rows.map(\.term.count).filter { $0 <= min(22, width / 3) }.max() ?? 2
        var lines: [StyledText] = ["", "\(title + ":", .bold)"]
        for row in rows {
            var term: StyledText = "\(row.term, .cyan)"
            if term.width > termWidth {
                lines.append("  \(term)")
                term = ""
            }
            for text in row.text.wrappedAtSpaces(to: width - termWidth - 4) {
                lines.append("  \(term.padded(to: termWidth))  \(text)")
                term = ""
            }
        }
        return lines
    }

    private func paragraph(_ text: String) -> [StyledText] { text.wrappedAtSpaces(to: width).map { "\($0)" } }
}
