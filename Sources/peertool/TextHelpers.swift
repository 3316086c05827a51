extension String {
    /// The text before the first `separator`, and the text after it if there is one.
    func splitOnce(at separator: Unicode.Scalar) -> (head: String, tail: String?) {
        // By scalar, because a combining mark would join the separator's character.
        guard let index = unicodeScalars.firstIndex(of: separator) else { return (self, nil) }
        return (String(unicodeScalars[..<index]), String(unicodeScalars[index...].dropFirst()))
    }

    /// Unicode's form NFC, which RFC 6762 §16 asks of names. Foundation's call for it would load ICU.
    var precomposed: String {
        var bytes: [UInt8] = []
        _withNFCCodeUnits { bytes.append($0) }
        return String(decoding: bytes, as: UTF8.self)
    }

    var quotedForShell: String {
        guard isEmpty || contains(where: { !$0.isLetter && !$0.isNumber && !"-_.".contains($0) }) else { return self }
        return "'" + split(separator: "'", omittingEmptySubsequences: false).joined(separator: #"'\''"#) + "'"
    }

    /// What a search compares, so that neither case nor composition matters.
    var searchForm: [UInt8] { Array(lowercased().precomposed.utf8) }

    func wrappedAtSpaces(to width: Int) -> [String] {
        split(separator: " ").reduce(into: []) { lines, word in
            if let last = lines.last, last.displayWidth + 1 + word.displayWidth <= width {
                lines[lines.count - 1] = "\(last) \(word)"
            } else {
                lines.append(String(word))
            }
        }
    }

    /// Lowercase hexadecimal, two digits a byte.
    init(hex bytes: some Sequence<UInt8>) {
        func digit(_ value: UInt8) -> UInt8 { value + (value < 10 ? 48 : 87) }
        var digits: [UInt8] = []
        digits.reserveCapacity(bytes.underestimatedCount * 2)
        for byte in bytes {
            digits.append(digit(byte >> 4))
            digits.append(digit(byte & 15))
        }
        self.init(decoding: digits, as: UTF8.self)
    }

    /// A number that is not negative, with exactly `decimals` digits after the point.
    init(_ value: Double, decimals: Int) {
        let scale: Double = (0..<decimals).reduce(1) { scale, _ in scale * 10 }
        let digits: String = String(Int64(exactly: (value * scale).rounded()) ?? 0)
        let padded: String = String(repeating: "0", count: Swift.max(0, decimals + 1 - digits.count)) + digits
        self = decimals == 0 ? padded : "\(padded.dropLast(decimals)).\(padded.suffix(decimals))"
    }
}

extension [UInt8] {
    /// Reads pairs of hexadecimal digits, and nothing else.
    init?(hex text: String) {
        let digits: [UInt8] = text.utf8.compactMap { Character(Unicode.Scalar($0)).hexDigitValue.map { UInt8($0) } }
        guard digits.count == text.utf8.count, digits.count.isMultiple(of: 2) else { return nil }
        self = stride(from: 0, to: digits.count, by: 2).map { digits[$0] << 4 | digits[$0 + 1] }
    }
}

extension [String] {
    /// "a, b or c".
    func listed(_ conjunction: String) -> String {
        guard count > 1, let last else { return joined() }
        return "\(dropLast().joined(separator: ", ")) \(conjunction) \(last)"
    }
}

extension Duration {
    var inSeconds: Double { self / .seconds(1) }

    /// "5 s" or "0.25 s".
    var secondsText: String {
        let text: String = "\(inSeconds)"
        return (text.hasSuffix(".0") ? String(text.dropLast(2)) : text) + " s"
    }
}
