/// The names of a registry of 16-bit numbers, with a generic spelling for numbers that have none.
package struct Mnemonics: Sendable {
    let genericPrefix: String
    let names: [UInt16: String]

    package func name(of value: UInt16) -> String { names[value] ?? "\(genericPrefix)\(value)" }

    package func value(of text: String) -> UInt16? {
        let text: String = text.lowercased()
        if let known = names.first(where: { $0.value.lowercased() == text }) { return known.key }
        let digits: Substring = text.dropFirst(text.hasPrefix(genericPrefix.lowercased()) ? genericPrefix.count : 0)
        return digits.allSatisfy(\.isNumber) ? UInt16(digits) : nil
    }
}
