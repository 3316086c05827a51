/// Shell completions, written from the command table.
struct CompletionScripts {
    let commands: [Command]

    private typealias Word = (name: String, summary: String)

    /// The words that can follow `peertool` (the empty prefix) and each group name.
    private var menus: [(prefix: String, words: [Word])] {
        var top: [Word] = []
        var groups: [(prefix: String, words: [Word])] = []
        for command in commands where !top.contains(where: { $0.name == command.words[0] }) {
            let first: String = command.words[0]
            let members: [Word] = commands.filter { $0.words.count == 2 && $0.words[0] == first }
                .map { ($0.words[1], $0.summary) }
            if !members.isEmpty { groups.append((first, members)) }
            top.append((first, members.isEmpty ? command.summary : members.map(\.name).listed("or")))
        }
        return [("", top)] + groups
    }

    private static let listInterfaces: String = "command ls /sys/class/net 2>/dev/null || ifconfig -l"

    var bash: String {
        func action(_ kind: ValueKind) -> String {
            switch kind {
            case .text: ":"
            case .file, .source: "_peertool_paths -f"
            case .directory: "_peertool_paths -d"
            case .interface: "_peertool_words \"$(\(Self.listInterfaces))\""
            case .choice(let choices): "_peertool_words \(choices.joined(separator: " ").quotedForShell)"
            }
        }
        let commandCases: [String] = commands.map { command in
            let values: [String] = command.options.filter { $0.valueName != nil }.map {
                "        \($0.spellings.joined(separator: "|")):*) \(action($0.kind)) ;;\n"
            }
            return """
                    \((command.name + " ").quotedForShell)*)
                        case "$previous:$current" in
                \(values.joined())        *:-*) \(action(.choice(command.allOptions.map(\.name)))) ;;
                        *) \(action(command.operands.last?.kind ?? .text)) ;;
                        esac ;;
                """
        }
        let menuCases: [String] = menus.map { prefix, words in
            let extras: [String] = prefix.isEmpty ? ["--help", "--version"] : []
            return "    \((prefix + " ").quotedForShell)) \(action(.choice(words.map(\.name) + extras))) ;;"
        }
        return """
            _peertool_words() { COMPREPLY=($(compgen -W "$1" -- "$current")); }
            _peertool_paths() {
                local IFS=$'\\n'
                compopt -o filenames 2>/dev/null
                COMPREPLY=($(compgen "$1" -- "$current"))
            }
            _peertool() {
                local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]}
                # Bash splits --flag=value into three words.
                if [[ $current == = ]]; then current=; elif [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD-2]}; fi
                COMPREPLY=()
                case "${COMP_WORDS[*]:1:COMP_CWORD-1} " in
            \((commandCases + menuCases).joined(separator: "\n"))
                esac
            }
            complete -F _peertool peertool
            """
    }

    var zsh: String {
        func action(_ kind: ValueKind) -> String {
            switch kind {
            case .text: " "
            case .file, .source: "_files"
            case .directory: "_files -/"
            case .interface: "_net_interfaces"
            case .choice(let choices): "(\(choices.joined(separator: " ")))"
            }
        }
        func specification(_ option: Option) -> String {
            let help: String = option.help.map { "[]:\\".contains($0) ? "\\\($0)" : "\($0)" }.joined()
            let name: String = (option.repeats ? "*" : "") + option.name
            guard let value = option.valueName else { return "\(name)[\(help)]" }
            return "\(name)=[\(help)]:\(value.split(separator: ":").joined(separator: "\\:")):\(action(option.kind))"
        }
        let commandCases: [String] = commands.map { command in
            let operands: [String] = command.operands.map {
                // Without the guard, a free-text operand keeps zsh from completing a flag in its place.
                let completion: String = $0.kind == .text ? "_guard '^-*' \($0.name)" : action($0.kind)
                return "\($0.repeats ? "*:" : $0.isRequired ? ":" : "::")\($0.name):\(completion)"
            }
            let specifications: [String] = (command.allOptions.map(specification) + operands).map(\.quotedForShell)
            return """
                    \((command.name + " ").quotedForShell)*)
                        shift \(command.words.count) words; (( CURRENT -= \(command.words.count) ))
                        _arguments -S \(specifications.joined(separator: " \\\n            ")) ;;
                """
        }
        let menuCases: [String] = menus.map { prefix, words in
            let entries: String = words.map { "\($0.name):\($0.summary)".quotedForShell }.joined(
                separator: "\n            ")
            return
                "    \((prefix + " ").quotedForShell))\n        local -a menu=(\(entries))\n        _describe command menu ;;"
        }
        return """
            #compdef peertool
            _peertool() {
                case "${words[2,CURRENT-1]} " in
            \((commandCases + menuCases).joined(separator: "\n"))
                esac
            }
            if [[ $funcstack[1] == _peertool ]]; then _peertool "$@"; else compdef _peertool peertool; fi
            """
    }

    var fish: String {
        func action(_ kind: ValueKind) -> String {
            switch kind {
            case .text: ""
            case .file, .source: " -F"
            case .directory: " -a '(__fish_complete_directories)'"
            case .interface: " -a '(__fish_print_interfaces)'"
            case .choice(let choices): " -a \(choices.joined(separator: " ").quotedForShell)"
            }
        }
        var lines: [String] = [
            """
            function __peertool_after -a pattern
                set -l words (commandline -opc)
                string match -q -- "$pattern" "$words[2..-1] "
            end
            complete -c peertool -f
            """
        ]
        for (prefix, words) in menus {
            lines += words.map {
                "complete -c peertool -n '__peertool_after \"\(prefix) \"' -a \($0.name) -d \($0.summary.quotedForShell)"
            }
        }
        for command in commands {
            let start: String = "complete -c peertool -n '__peertool_after \"\(command.name) *\"'"
            for option in command.allOptions {
                let name: String = (option.name.hasPrefix("--") ? "-l " : "-s ") + option.name.drop { $0 == "-" }
                let value: String =
                    option.valueName == nil ? "" : ([.file, .source].contains(option.kind) ? " -r" : " -x")
                lines.append("\(start) \(name)\(value)\(action(option.kind)) -d \(option.help.quotedForShell)")
            }
            lines += command.operands.filter { $0.kind != .text }.map { start + action($0.kind) }
        }
        return lines.joined(separator: "\n")
    }
}
