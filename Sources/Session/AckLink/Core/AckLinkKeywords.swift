/// The four words of the protocol, and the rules that keep application text apart from them.
struct AckLinkKeywords: Sendable {
    enum Datagram: Equatable {
        case greeting(name: String)
        case ack
        case shake
        case goodbye
        case text(String)
        /// Too long, or not UTF-8.
        case junk
    }

    private enum Word: String, CaseIterable {
        case discover, ack, shake, disconnect
    }

    private static let maximumPrefixLength: Int = 64

    private let prefix: [UInt8]

    init(prefix: String) throws(AckLinkError) {
        guard (1...Self.maximumPrefixLength).contains(prefix.utf8.count) else {
            throw AckLinkError(
                .invalidConfiguration, "the keyword prefix must have 1 to \(Self.maximumPrefixLength) bytes")
        }
        self.prefix = Array(prefix.utf8)
    }

    var ack: [UInt8] { bytes(.ack) }
    var goodbye: [UInt8] { bytes(.disconnect) }

    func shake(address: String) -> [UInt8] { bytes(.shake) + ":\(address)".utf8 }

    func greeting(name: String) throws(AckLinkError) -> [UInt8] {
        let start: [UInt8] = bytes(.discover) + ":".utf8
        return start + (try checked(name, role: "device name", limit: AckLink.maximumMessageLength - start.count))
    }

    func message(_ text: String) throws(AckLinkError) -> [UInt8] {
        try checked(text, role: "message", limit: AckLink.maximumMessageLength)
    }

    /// Like existing peers, this finds a keyword anywhere. The first one counts, so a device's name cannot act as one.
    func read(_ datagram: [UInt8]) -> Datagram {
        guard datagram.count <= AckLink.maximumMessageLength, let text = String(exactlyUTF8: datagram)
        else { return .junk }
        guard let (word, rest) = firstKeyword(in: datagram) else { return .text(text) }
        switch word {
        case .discover:
            return .greeting(name: String(decoding: rest.dropFirst(rest.starts(with: ":".utf8) ? 1 : 0), as: UTF8.self))
        case .ack: return .ack
        case .shake: return .shake
        case .disconnect: return .goodbye
        }
    }

    private func checked(_ text: String, role: String, limit: Int) throws(AckLinkError) -> [UInt8] {
        guard text.utf8.count <= limit else {
            throw AckLinkError(
                .messageTooLong, "the \(role) is too long: \(text.utf8.count) bytes, and \(limit) is the most")
        }
        guard let (word, _) = firstKeyword(in: Array(text.utf8)) else { return Array(text.utf8) }
        let keyword: String = String(decoding: bytes(word), as: UTF8.self)
        throw AckLinkError(
            .containsKeyword, "the \(role) contains the keyword '\(keyword)', which the other end would act on")
    }

    /// The search is by bytes: to `String`, a combining mark after a keyword would hide it.
    private func firstKeyword(in text: [UInt8]) -> (word: Word, rest: ArraySlice<UInt8>)? {
        for start in text.indices where text[start] == prefix[0] && text[start...].starts(with: prefix) {
            let rest: ArraySlice<UInt8> = text[(start + prefix.count)...]
            if let word = Word.allCases.first(where: { rest.starts(with: $0.rawValue.utf8) }) {
                return (word, rest.dropFirst(word.rawValue.utf8.count))
            }
        }
        return nil
    }

    private func bytes(_ word: Word) -> [UInt8] { prefix + word.rawValue.utf8 }
}
