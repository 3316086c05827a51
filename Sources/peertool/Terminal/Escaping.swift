extension Unicode.Scalar {
    /// Control characters, line separators, and the marks that reorder the text around them.
    var actsOnTerminal: Bool {
        switch value {
        case 0..<0x20, 0x7f...0x9f, 0x61c, 0x200e, 0x200f, 0x2028...0x202e, 0x2066...0x2069: true
        default: false
        }
    }
}

extension String {
    /// The text with whatever could act on a terminal spelled out, as `\n`, `\x1b` or `\u{202e}`.
    var escaped: String {
        guard unicodeScalars.contains(where: \.actsOnTerminal) else { return self }
        var text: String = ""
        for scalar in unicodeScalars { text.appendEscaped(scalar) }
        return text
    }

    /// Like `escaped`, with each byte that is not UTF-8 as `\xff`.
    init(escaping bytes: some Collection<UInt8>) {
        if let text = String(exactlyUTF8: bytes) {
            self = text.escaped
            return
        }
        self = ""
        var rest: ArraySlice<UInt8> = Array(bytes)[...]
        while let first = rest.first {
            let length: Int = Swift.max(1, (~first).leadingZeroBitCount)
            if let scalar = String(exactlyUTF8: rest.prefix(length))?.unicodeScalars.first {
                appendEscaped(scalar)
                rest = rest.dropFirst(length)
            } else {
                self += #"\x"# + String(hex: [first])
                rest = rest.dropFirst()
            }
        }
    }

    private mutating func appendEscaped(_ scalar: Unicode.Scalar) {
        switch scalar {
        case _ where !scalar.actsOnTerminal: unicodeScalars.append(scalar)
        case "\n": self += #"\n"#
        case "\r": self += #"\r"#
        case "\t": self += #"\t"#
        case _ where scalar.isASCII: self += #"\x"# + String(hex: [UInt8(scalar.value)])
        default: self += "\\u{\(String(scalar.value, radix: 16))}"
        }
    }
}
