struct ArgumentParser {
    enum Request {
        /// The name of a command or a group, or `nil` for the overview.
        case help(String?)
        case version
        case run(Command, Arguments)
    }

    let commands: [Command]

    func parse(_ words: [String]) throws(Failure) -> Request {
        let request = try request(in: words)
        guard case .run(let command, let arguments) = request else { return request }
        let sources =
            command.operands.filter { $0.kind == .source }.flatMap(arguments.all)
            + command.options.filter { $0.kind == .source }.flatMap(arguments.all)
        let stray = arguments.values.values.joined().first { $0.hasRawBytes && !sources.contains($0) }
        guard let stray else { return request }
        let index = words.firstIndex { $0.hasSuffix(stray) } ?? words.firstIndex(where: \.hasRawBytes) ?? 0
        throw .usage("argument \(index + 1) is not UTF-8")
    }

    private func request(in words: [String]) throws(Failure) -> Request {
        // Flags such as --json may stand before the command.
        let leading: [String] = Array(words.prefix { $0.hasPrefix("-") })
        var rest: ArraySlice<String> = words.dropFirst(leading.count)
        if leading.contains("--version") || rest.first == "version" { return .version }
        var wantsHelp: Bool = leading.contains(where: Option.help.spellings.contains)
        if rest.first == "help" { (wantsHelp, rest) = (true, rest.dropFirst()) }
        guard let first = rest.first else {
            if wantsHelp { return .help(nil) }
            guard let flag = leading.first, let hint = Suggestion.closest(to: flag, among: ["--help", "--version"])
            else { throw .usage("missing command; 'peertool --help' lists them") }
            throw .usage("unknown flag '\(flag)'; did you mean '\(hint)'?")
        }
        if let command = commands.first(where: { rest.starts(with: $0.words) }) {
            return wantsHelp ? .help(command.name) : try parse(leading + rest.dropFirst(command.words.count), command)
        }
        let isGroup: Bool = commands.contains { $0.words.first == first }
        if isGroup, wantsHelp || rest.contains(where: Option.help.spellings.contains) { return .help(first) }
        if let flag = leading.last, commands.contains(where: { option(flag, of: $0)?.valueName != nil }) {
            throw .usage("\(flag) belongs after the command")
        }
        throw isGroup ? unknownMember(rest.dropFirst().first, of: first) : unknownCommand(first)
    }

    private func parse(_ words: [String], _ command: Command) throws(Failure) -> Request {
        var arguments: Arguments = Arguments()
        var operands: [String] = []
        var rest: ArraySlice<String> = words[...]
        while let word = rest.popFirst() {
            if word == "--" {
                operands += rest
                break
            }
            guard word.hasPrefix("-"), word != "-" else {
                operands.append(word)
                continue
            }
            let (spelling, attached) = word.splitOnce(at: "=")
            guard let option = option(spelling, of: command) else { throw unknownFlag(spelling, of: command) }
            if option.name == Option.help.name { return .help(command.name) }
            let value: String = try value(of: option, attached: attached, rest: &rest, command: command)
            if arguments.has(option), option.valueName != nil, !option.repeats {
                throw .usage("\(option.name) can be given only once")
            }
            arguments.values[option.name, default: []].append(option.takesName ? value.precomposed : value)
            for _ in 1..<max(1, option.valueCount) {
                let next = try self.value(of: option, attached: nil, rest: &rest, command: command)
                arguments.values[option.name, default: []].append(next)
            }
        }
        let extras = operands.dropFirst(command.operands.count)
        if let extra = extras.first, command.operands.last?.repeats != true {
            let advice = command.adviceOnExtraOperand(arguments) ?? "usage: \(Help.synopsis(of: command))"
            throw .usage("unexpected argument '\(extra)'; \(advice)")
        }
        if let missing = command.operands.dropFirst(operands.count).first(where: \.isRequired) {
            throw .usage("missing \(missing.name); usage: \(Help.synopsis(of: command))")
        }
        for (index, value) in operands.enumerated() {
            let operand: Operand = command.operands[min(index, command.operands.count - 1)]
            arguments.values[operand.name, default: []].append(try read(value, as: operand.kind, for: operand.name))
        }
        return .run(command, arguments)
    }

    private func option(_ spelling: String, of command: Command) -> Option? {
        command.allOptions.first { $0.spellings.contains(spelling) }
    }

    private func value(
        of option: Option, attached: String?, rest: inout ArraySlice<String>, command: Command
    ) throws(Failure) -> String {
        guard let valueName = option.valueName else {
            guard attached == nil else { throw .usage("\(option.name) takes no value") }
            return ""
        }
        // In `--name --json` the value was forgotten; `--name=--json` says otherwise.
        let nextIsFlag: Bool = rest.first.flatMap { self.option($0.splitOnce(at: "=").head, of: command) } != nil
        guard let value = attached ?? (nextIsFlag ? nil : rest.popFirst()) else {
            throw .usage("\(option.name) needs a value: \(option.name) \(valueName)")
        }
        return try read(value, as: option.kind, for: option.name)
    }

    private func read(_ value: String, as kind: ValueKind, for name: String) throws(Failure) -> String {
        switch kind {
        case .file, .source, .directory: return try Home.expandingTilde(in: value)
        case .choice(let choices) where !choices.contains(value):
            throw .usage("\(name) must be \(choices.listed("or")), not '\(value)'")
        default: return value
        }
    }

    private func unknownCommand(_ word: String) -> Failure {
        let hint: String? =
            Suggestion.closest(to: word, among: commands.flatMap { [$0.words[0], $0.name] })
            ?? commands.first { $0.words.last == word }?.name
        let advice: String = hint.map { "did you mean '\($0)'?" } ?? "'peertool --help' lists the commands"
        return .usage("unknown command '\(word)'; \(advice)")
    }

    private func unknownMember(_ word: String?, of group: String) -> Failure {
        let members: [String] = commands.filter { $0.words.first == group }.compactMap(\.words.last)
        guard let word, let hint = Suggestion.closest(to: word, among: members) else {
            return .usage("'\(group)' must be followed by \(members.listed("or"))")
        }
        return .usage("unknown command '\(group) \(word)'; did you mean '\(group) \(hint)'?")
    }

    private func unknownFlag(_ spelling: String, of command: Command) -> Failure {
        let hint: String? = Suggestion.closest(to: spelling, among: command.allOptions.map(\.name))
        let advice: String = hint.map { "did you mean '\($0)'?" } ?? "see 'peertool \(command.name) --help'"
        return .usage("\(command.name) has no flag '\(spelling)'; \(advice)")
    }
}
