/// Bytes in Crockford's base 32, whose alphabet has no two characters that people confuse.
enum TicketText {
    static let prefix: String = "VCNY"
    private static let alphabet: [Character] = Array("0123456789ABCDEFGHJKMNPQRSTVWXYZ")
    private static let lookalikes: [Character: Character] = ["O": "0", "I": "1", "L": "1"]

    /// Five bytes make a group of eight characters, and `bytes` is whole groups.
    static func encode(_ bytes: [UInt8]) -> String {
        let groups = stride(from: 0, to: bytes.count, by: 5).map { start in
            let number = UInt64(bigEndianBytes: Array(bytes[start..<start + 5]))
            return String((0..<8).map { alphabet[Int(number >> (35 - 5 * $0) & 31)] })
        }
        return ([prefix] + groups).joined(separator: "-")
    }

    /// Reads `size` bytes after each prefix in the text, since the words around a ticket may spell the prefix too.
    static func readings(of text: String, size: Int) -> [Result<[UInt8], SessionError>] {
        let characters = text.uppercased().unicodeScalars.map(Character.init).filter { $0.isLetter || $0.isNumber }
        return characters.indices.filter { characters[$0...].starts(with: prefix) }.map { start in
            Result { () throws(SessionError) in try decode(characters[(start + prefix.count)...], size: size) }
        }
    }

    private static func decode(_ characters: ArraySlice<Character>, size: Int) throws(SessionError) -> [UInt8] {
        var digits: [UInt64] = []
        for character in characters.prefix(size / 5 * 8) {
            guard let digit = alphabet.firstIndex(of: lookalikes[character] ?? character) else {
                throw typo("group \(digits.count / 8 + 1) after \(prefix) has '\(character)', which no ticket has")
            }
            digits.append(UInt64(digit))
        }
        guard digits.count == size / 5 * 8 else {
            throw typo("it has \(digits.count) letters and digits after \(prefix), and should have \(size / 5 * 8)")
        }
        return stride(from: 0, to: digits.count, by: 8).flatMap { start in
            digits[start..<start + 8].reduce(0) { $0 << 5 | $1 }.bigEndianBytes.suffix(5)
        }
    }

    private static func typo(_ detail: String) -> SessionError {
        SessionError(.invalidArgument, "the ticket has a typo: \(detail)")
    }
}
