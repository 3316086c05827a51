/// Text for people. Every interpolated value is escaped, so nothing from the network can act on a terminal.
struct StyledText: Sendable, Equatable {
    /// The raw value is the SGR parameter.
    enum Style: Int, Sendable {
        case bold = 1
        case dim = 2
        case red = 31
        case green = 32
        case yellow = 33
        case cyan = 36
    }

    private struct Run: Sendable, Equatable {
        var text: String
        var style: Style?
    }

    private var runs: [Run] = []

    /// Text of our own that may hold tabs and line breaks.
    init(verbatim text: String) { runs = [Run(text: text)] }

    var plain: String { rendered(colour: false) }
    var width: Int { runs.reduce(0) { $0 + $1.text.displayWidth } }

    func rendered(colour: Bool) -> String {
        runs.reduce(into: "") { result, run in
            guard colour, let style = run.style else {
                result += run.text
                return
            }
            result += "\u{1b}[\(style.rawValue)m\(run.text)\u{1b}[0m"
        }
    }

    func padded(to columns: Int) -> StyledText { "\(self)\(String(repeating: " ", count: max(0, columns - width)))" }

    /// Cuts the text to fit, and marks the cut with an ellipsis.
    func truncated(to columns: Int) -> StyledText {
        guard width > columns else { return self }
        return columns < 1 ? "" : "\(split(after: columns - 1).head)…"
    }

    /// Breaks the text into rows that fit, for when none of it may be hidden.
    func wrapped(to columns: Int) -> [StyledText] {
        var rows: [StyledText] = []
        var rest: StyledText = self
        repeat {
            let (head, tail) = rest.split(after: max(2, columns))
            rows.append(head.runs.isEmpty ? tail.truncated(to: columns) : head)
            rest = head.runs.isEmpty ? "" : tail
        } while rest.width > 0
        return rows
    }

    private func split(after columns: Int) -> (head: StyledText, tail: StyledText) {
        var (head, tail): (StyledText, StyledText) = (self, self)
        head.runs = []
        var room: Int = columns
        while let run = tail.runs.first, room >= 0 {
            let fitting: Substring = run.text.prefix {
                room -= $0.displayWidth
                return room >= 0
            }
            if !fitting.isEmpty { head.runs.append(Run(text: String(fitting), style: run.style)) }
            if room < 0 { tail.runs[0].text = String(run.text[fitting.endIndex...]) } else { tail.runs.removeFirst() }
        }
        return (head, tail)
    }
}

extension StyledText: ExpressibleByStringInterpolation {
    struct StringInterpolation: StringInterpolationProtocol {
        fileprivate var result: StyledText = ""

        init(literalCapacity: Int, interpolationCount: Int) {}

        mutating func appendLiteral(_ literal: String) {
            if !literal.isEmpty { result.runs.append(Run(text: literal)) }
        }

        mutating func appendInterpolation(_ text: StyledText) { result.runs += text.runs }

        mutating func appendInterpolation(_ value: some CustomStringConvertible, _ style: Style? = nil) {
            result.runs.append(Run(text: value.description.escaped, style: style))
        }
    }

    init(stringLiteral value: String) { runs = value.isEmpty ? [] : [Run(text: value)] }
    init(stringInterpolation: StringInterpolation) { self = stringInterpolation.result }
}

extension [StyledText] {
    func joined(separator: StyledText) -> StyledText {
        dropFirst().reduce(first ?? "") { "\($0)\(separator)\($1)" }
    }
}
