extension SVCBRecord.Parameter: CustomStringConvertible {
    package static let keys: Mnemonics = Mnemonics(
        genericPrefix: "key",
        names: [0: "mandatory", 1: "alpn", 2: "no-default-alpn", 3: "port", 4: "ipv4hint", 5: "ech", 6: "ipv6hint"])

    /// `key=value` as in RFC 9460 §2.1. A value that does not suit its key has the generic form, `key3="..."`.
    public var description: String {
        if value.isEmpty { return key == 2 ? Self.keys.name(of: key) : "key\(key)" }
        return typedValue.map { "\(Self.keys.name(of: key))=\($0)" } ?? "key\(key)=\(Presentation.quoted(value))"
    }

    private var typedValue: String? {
        func number(_ pair: ArraySlice<UInt8>) -> UInt16 { pair.reduce(0) { $0 << 8 | UInt16($1) } }
        switch key {
        case 0: return list(itemSize: 2) { Self.keys.name(of: number($0)) }
        case 1: return protocolList
        case 3: return value.count == 2 ? String(number(value[...])) : nil
        case 4, 6: return list(itemSize: key == 4 ? 4 : 16) { InternetAddress(bytes: $0)?.description }
        case 5: return base64
        default: return nil
        }
    }

    private func list(itemSize: Int, _ text: (ArraySlice<UInt8>) -> String?) -> String? {
        guard value.count.isMultiple(of: itemSize) else { return nil }
        return stride(from: 0, to: value.count, by: itemSize).compactMap { text(value[$0..<$0 + itemSize]) }
            .joined(separator: ",")
    }

    /// Commas and backslashes inside a protocol's name are escaped once for the list and once for the quotes.
    private var protocolList: String? {
        let (comma, backslash): (UInt8, UInt8) = (UInt8(ascii: ","), UInt8(ascii: "\\"))
        var cursor: ByteCursor = ByteCursor(value[...])
        var names: [[UInt8]] = []
        while let length = cursor.read(UInt8.self) {
            guard length > 0, let name = cursor.take(Int(length)) else { return nil }
            names.append(name.flatMap { $0 == comma || $0 == backslash ? [backslash, $0] : [$0] })
        }
        return Presentation.quoted(names.joined(separator: [comma]))
    }

    private var base64: String {
        let alphabet: [Character] = Array("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")
        var text: String = ""
        for start in stride(from: 0, to: value.count, by: 3) {
            let group: ArraySlice<UInt8> = value[start...].prefix(3)
            let bits: Int = group.reduce(0) { $0 << 8 | Int($1) } << (24 - 8 * group.count)
            for index in 0..<4 { text.append(index <= group.count ? alphabet[bits >> (18 - 6 * index) & 63] : "=") }
        }
        return text
    }
}
