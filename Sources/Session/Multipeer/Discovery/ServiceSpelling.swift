import Session

extension ServiceType {
    /// Apple's framework takes capitals, and DNS does not tell them apart.
    init(multipeerType text: String) throws(MCError) {
        do { try self.init(text.lowercased()) } catch { throw MCError(.invalidParameter, message: error.message) }
    }
}

// The session layer keeps the keys that start with `_`, and DNS does not tell `Room` from `room`. Such a key travels
// behind `%%`, with `%` before each capital and each `%` of its own.
extension TXTRecord {
    private static let escapeMark: String = "%%"

    init(multipeerInfo info: [String: String]) throws(MCError) {
        var folded: Set<String> = []
        let pairs = info.sorted { $0.key < $1.key }.map { key, value in
            let isPlain =
                !key.hasPrefix("_") && !key.hasPrefix(Self.escapeMark) && folded.insert(key.lowercased()).inserted
            return Pair(key: isPlain ? key : Self.escaped(key), value: value)
        }
        do { try self.init(pairs: pairs) } catch {
            throw MCError(.invalidParameter, message: "the discovery info is not valid: \(error)")
        }
    }

    var multipeerInfo: [String: String]? {
        let entries = pairs.map { (Self.unescaped($0.key), String(decoding: $0.value ?? [], as: UTF8.self)) }
        return entries.isEmpty ? nil : Dictionary(entries) { first, _ in first }
    }

    private static func escaped(_ key: String) -> String {
        escapeMark + key.map { $0.isUppercase || $0 == "%" ? "%\($0)" : "\($0)" }.joined()
    }

    private static func unescaped(_ key: String) -> String {
        guard key.hasPrefix(escapeMark) else { return key }
        var rest = key.dropFirst(escapeMark.count)
        var plain = ""
        while let character = rest.popFirst() {
            plain.append(character == "%" ? rest.popFirst() ?? character : character)
        }
        return plain
    }
}
