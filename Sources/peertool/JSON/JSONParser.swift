struct JSONError: Error, Equatable, CustomStringConvertible {
    let problem: String
    /// Counts bytes from 1.
    let column: Int

    var description: String { "not valid JSON: \(problem) at column \(column)" }
}

extension JSON {
    /// Reads one value as RFC 8259 defines it. A key that stands twice in one object is refused.
    init(parsing bytes: some Sequence<UInt8>) throws(JSONError) {
        var parser: JSONParser = JSONParser(bytes: Array(bytes))
        self = try parser.document()
    }
}

private struct JSONParser {
    static let maximumDepth: Int = 32

    let bytes: [UInt8]
    var offset: Int = 0

    var next: Unicode.Scalar? { offset < bytes.count ? Unicode.Scalar(bytes[offset]) : nil }

    mutating func document() throws(JSONError) -> JSON {
        let value: JSON = try value(depth: 0)
        skipSpace()
        guard next == nil else { throw error("more text after the value") }
        return value
    }

    private mutating func value(depth: Int) throws(JSONError) -> JSON {
        guard depth <= Self.maximumDepth else { throw error("more than \(Self.maximumDepth) levels of nesting") }
        skipSpace()
        if take("{") { return try object(depth: depth) }
        if take("[") { return try array(depth: depth) }
        if take("\"") { return .string(try string()) }
        if take("true") { return true }
        if take("false") { return false }
        if take("null") { return .null }
        return try number()
    }

    private mutating func object(depth: Int) throws(JSONError) -> JSON {
        var members: [JSON.Member] = []
        var keys: Set<[UInt8]> = []
        if takeToken("}") { return [:] }
        repeat {
            guard takeToken("\"") else { throw error("expected a key in double quotes") }
            let key: String = try string()
            guard keys.insert(Array(key.utf8)).inserted else { throw error("the key \"\(key)\" is repeated") }
            guard takeToken(":") else { throw error("expected ':'") }
            members.append(JSON.Member(key, try value(depth: depth + 1)))
        } while takeToken(",")
        guard takeToken("}") else { throw error("expected ',' or '}'") }
        return .object(members)
    }

    private mutating func array(depth: Int) throws(JSONError) -> JSON {
        var elements: [JSON] = []
        if takeToken("]") { return [] }
        repeat { elements.append(try value(depth: depth + 1)) } while takeToken(",")
        guard takeToken("]") else { throw error("expected ',' or ']'") }
        return .array(elements)
    }

    private mutating func number() throws(JSONError) -> JSON {
        let start: Int = offset
        _ = take("-")
        guard take("0") || takeDigits() else { throw error("expected a value") }
        if take("."), !takeDigits() { throw error("expected a digit") }
        if take("e") || take("E") {
            _ = take("+") || take("-")
            guard takeDigits() else { throw error("expected a digit") }
        }
        let text: String = String(decoding: bytes[start..<offset], as: UTF8.self)
        if let integer = Int64(text) { return .integer(integer) }
        guard let number = Double(text), number.isFinite else { throw error("a number that is too large") }
        return .number(number)
    }

    private mutating func string() throws(JSONError) -> String {
        var content: [UInt8] = []
        while next != "\"" {
            guard let next else { throw error("a string without its closing quote") }
            guard next >= " " else { throw error("an unescaped control character") }
            offset += 1
            if next == "\\" { content += try escapedScalar().utf8 } else { content.append(UInt8(next.value)) }
        }
        guard let text = String(exactlyUTF8: content) else { throw error("a string that is not UTF-8") }
        offset += 1
        return text
    }

    private static let escapes: [Unicode.Scalar: Unicode.Scalar] = [
        "\"": "\"", "\\": "\\", "/": "/", "b": "\u{8}", "f": "\u{c}", "n": "\n", "r": "\r", "t": "\t",
    ]

    private mutating func escapedScalar() throws(JSONError) -> Unicode.Scalar {
        if let scalar = next.flatMap({ Self.escapes[$0] }) {
            offset += 1
            return scalar
        }
        guard take("u") else { throw error(#"an unknown escape (a backslash is written \\)"#) }
        var code: UInt32 = try codeUnit()
        if (0xd800..<0xdc00).contains(code), take("\\u") {
            let low: UInt32 = try codeUnit()
            if (0xdc00..<0xe000).contains(low) { code = 0x10000 + (code - 0xd800) << 10 + (low - 0xdc00) }
        }
        guard let scalar = Unicode.Scalar(code) else { throw error("half of a surrogate pair") }
        return scalar
    }

    private mutating func codeUnit() throws(JSONError) -> UInt32 {
        let digits: String = String(decoding: bytes[offset...].prefix(4), as: UTF8.self)
        guard let pair = [UInt8](hex: digits), pair.count == 2 else { throw error("expected four hex digits") }
        offset += 4
        return UInt32(pair[0]) << 8 | UInt32(pair[1])
    }

    private mutating func take(_ text: String) -> Bool {
        guard bytes[offset...].starts(with: text.utf8) else { return false }
        offset += text.utf8.count
        return true
    }

    private mutating func takeToken(_ text: String) -> Bool {
        skipSpace()
        return take(text)
    }

    private mutating func takeDigits() -> Bool {
        let start: Int = offset
        while let next, ("0"..."9").contains(next) { offset += 1 }
        return offset > start
    }

    private mutating func skipSpace() {
        while next == " " || next == "\t" || next == "\r" || next == "\n" { offset += 1 }
    }

    private func error(_ problem: String) -> JSONError { JSONError(problem: problem, column: offset + 1) }
}
