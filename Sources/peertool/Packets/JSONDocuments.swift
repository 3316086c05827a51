/// Gathers lines into JSON values: one on each line, or spread over several as jq and editors indent them.
struct JSONDocuments {
    struct Document: Equatable {
        let firstLine: Int
        var bytes: [UInt8] = []
    }

    /// Far more than the JSON of the largest message. Input that never closes its brackets is cut here.
    private static let maximumLength: Int = 64 << 20

    private var open: Document?
    private var depth: Int = 0

    /// Returns the documents that this line completes, or shows to be unfinished.
    mutating func add(_ line: [UInt8], number: Int) -> [Document] {
        var documents: [Document] = []
        // Unless it follows `[` or `,`, a brace in the first column starts the next message: one bad line costs one.
        let last: UInt8? = open?.bytes.last { $0 > UInt8(ascii: " ") }
        if line.first == UInt8(ascii: "{"), last != UInt8(ascii: "["), last != UInt8(ascii: ",") {
            documents += finish()
        }
        guard open != nil || line.contains(where: { $0 > UInt8(ascii: " ") }) else { return documents }
        if open == nil { open = Document(firstLine: number) } else { open?.bytes.append(UInt8(ascii: "\n")) }
        open?.bytes += line
        depth += Self.depthChange(in: line)
        return depth > 0 && open?.bytes.count ?? 0 < Self.maximumLength ? documents : documents + finish()
    }

    mutating func finish() -> [Document] {
        defer { (open, depth) = (nil, 0) }
        return open.map { [$0] } ?? []
    }

    private static func depthChange(in line: [UInt8]) -> Int {
        var (change, isInString, isEscaped): (Int, Bool, Bool) = (0, false, false)
        for byte in line {
            switch Unicode.Scalar(byte) {
            case _ where isEscaped: isEscaped = false
            case "\\": isEscaped = isInString
            case "\"": isInString.toggle()
            case "{", "[": change += isInString ? 0 : 1
            case "}", "]": change -= isInString ? 0 : 1
            default: break
            }
        }
        return change
    }
}

extension JSONDocuments.Document {
    /// The line and column in the whole input of a fault that the parser found.
    func position(of error: JSONError) -> (line: Int, column: Int) {
        let before: ArraySlice<UInt8> = bytes.prefix(error.column - 1)
        let lineStart: Int = before.lastIndex(of: UInt8(ascii: "\n")).map { $0 + 1 } ?? 0
        return (firstLine + before.count { $0 == UInt8(ascii: "\n") }, error.column - lineStart)
    }
}
