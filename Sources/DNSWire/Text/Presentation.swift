/// The escapes of zone files and dig (RFC 1035 §5.1). The output is printable ASCII, so it is safe in a terminal.
enum Presentation {
    private static let backslash: UInt8 = UInt8(ascii: "\\")

    static func label(_ bytes: some Sequence<UInt8>) -> String {
        escape(bytes, plain: 0x21...0x7e, special: #""().;\@$"#)
    }

    static func quoted(_ bytes: some Sequence<UInt8>) -> String {
        "\"" + escape(bytes, plain: 0x20...0x7e, special: #""\"#) + "\""
    }

    static func hex(_ bytes: some Sequence<UInt8>) -> String {
        func digit(_ value: UInt8) -> UInt8 { value < 10 ? 0x30 + value : 0x57 + value }
        var text: [UInt8] = []
        for byte in bytes {
            text.append(digit(byte >> 4))
            text.append(digit(byte & 0xf))
        }
        return String(decoding: text, as: UTF8.self)
    }

    private static func escape(_ bytes: some Sequence<UInt8>, plain: ClosedRange<UInt8>, special: String) -> String {
        var text: [UInt8] = []
        for byte in bytes {
            if plain.contains(byte) {
                if special.utf8.contains(byte) { text.append(backslash) }
                text.append(byte)
            } else {
                text += [backslash, 0x30 + byte / 100, 0x30 + byte / 10 % 10, 0x30 + byte % 10]
            }
        }
        return String(decoding: text, as: UTF8.self)
    }

    /// Takes the next byte from `text`, which must not be empty, resolving `\X` and `\DDD`.
    static func takeByte(
        from text: inout ArraySlice<UInt8>
    ) throws(DNSNameError) -> (byte: UInt8, wasEscaped: Bool) {
        let start: Int = text.startIndex
        let first: UInt8 = text.removeFirst()
        guard first == backslash else { return (first, false) }
        let digits: ArraySlice<UInt8> = text.prefix(3).prefix { (0x30...0x39).contains($0) }
        if digits.isEmpty, let literal = text.popFirst() { return (literal, true) }
        guard digits.count == 3, let value = UInt8(String(decoding: digits, as: UTF8.self)) else {
            throw .invalidEscape(offset: start)
        }
        text.removeFirst(3)
        return (value, true)
    }
}

extension DNSName: CustomStringConvertible {
    /// Parses presentation form, such as `Lab 2\.1._ipp._tcp.local.` or `Caf\195\169.local`.
    ///
    /// The final dot is optional. Spaces and characters outside ASCII need no escape.
    public init(parsing text: String) throws(DNSNameError) {
        if text == "." {
            self = .root
            return
        }
        var rest: ArraySlice<UInt8> = Array(text.utf8)[...]
        var labels: [[UInt8]] = [[]]
        while !rest.isEmpty {
            let (byte, wasEscaped): (UInt8, Bool) = try Presentation.takeByte(from: &rest)
            if byte != UInt8(ascii: ".") || wasEscaped {
                labels[labels.count - 1].append(byte)
            } else if !rest.isEmpty {
                labels.append([])
            }
        }
        try self.init(labels: labels)
    }

    /// The name as dig prints it: printable ASCII with escapes, and a final dot.
    public var description: String {
        isRoot ? "." : labels.map { Presentation.label($0) + "." }.joined()
    }
}
