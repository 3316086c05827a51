/// One row of the command table.
struct Command: Sendable {
    struct Example: Sendable {
        let purpose: String
        let line: String

        init(_ purpose: String, _ line: String) {
            self.purpose = purpose
            self.line = line
        }
    }

    /// One word, or two for a command in a group, such as `link serve`.
    let name: String
    let summary: String
    /// Paragraphs for `--help`, which wraps them.
    var details: [String] = []
    var operands: [Operand] = []
    var options: [Option] = []
    let examples: [Example]
    /// Whether a signal is the normal way to end, so that cancellation gives exit code 0.
    var runsUntilStopped: Bool = false
    /// What an operand too many has probably meant.
    var adviceOnExtraOperand: @Sendable (Arguments) -> String? = { _ in nil }
    /// Whether it follows `Lifetime.reloadRequests`. SIGUSR1 ends any other command.
    var reloads: Bool = false
    let run: @Sendable (Arguments) async throws -> Void

    var words: [String] { name.split(separator: " ").map(String.init) }
    var allOptions: [Option] { options + [.help] }
}

/// What a shell can suggest for a value.
enum ValueKind: Sendable, Equatable {
    case text
    case file
    /// A path to send, which need not be UTF-8.
    case source
    case directory
    case interface
    /// The parser refuses anything else.
    case choice([String])
}

/// An argument that is known by its position.
struct Operand: Sendable {
    let name: String
    let help: String
    let isRequired: Bool
    let kind: ValueKind
    /// Only the last operand can, and then takes all that are left.
    let repeats: Bool

    init(_ name: String, _ help: String, required: Bool = true, kind: ValueKind = .text, repeats: Bool = false) {
        (self.name, self.help, isRequired) = (name, help, required)
        (self.kind, self.repeats) = (kind, repeats)
    }
}

struct Option: Sendable {
    /// The spelling with its dashes.
    let name: String
    let alias: String?
    /// What the help calls the value; `nil` for a flag that takes none.
    let valueName: String?
    let help: String
    let kind: ValueKind
    let repeats: Bool

    init(
        _ name: String, alias: String? = nil, value: String? = nil, _ help: String, kind: ValueKind = .text,
        repeats: Bool = false
    ) {
        (self.name, self.alias, valueName) = (name, alias, value)
        (self.help, self.kind, self.repeats) = (help, kind, repeats)
    }

    var spellings: [String] { [alias, name].compactMap { $0 } }
    /// How many words follow it: two for `--handle NAME COMMAND`.
    var valueCount: Int { valueName?.split(separator: " ").count ?? 0 }
    /// Whether the value is a name for the network, which the parser precomposes.
    var takesName: Bool { valueName == "NAME" && kind == .text }

    static let help: Option = Option("--help", alias: "-h", "Show this help")
    static let json: Option = Option("--json", "Print one JSON object per line")
}
