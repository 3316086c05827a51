import Session

/// What `call`, `subscribe` and `--handle` share: names, and bodies as a shell gives and takes them.
enum Exchange {
    static let peer: Operand = Operand("PEER", Inviter.peer.help, required: false)

    static func check(name: String) throws(Failure) {
        guard (1...255).contains(name.utf8.count) else {
            throw .usage("a call or a topic has a name of 1 to 255 bytes")
        }
    }

    /// `--address` stands for TYPE and PEER, so the other operands then come first.
    static func inviter(_ arguments: Arguments, rest operands: [Operand], usage: String) async throws -> (
        inviter: Inviter, name: String, value: String?
    ) {
        let words = ([Inviter.type, peer] + operands).compactMap { arguments[$0] }
        let target = Array(words.prefix(arguments.has(Inviter.address) ? 0 : 2))
        let rest = Array(words.dropFirst(target.count))
        guard let name = rest.first, rest.count <= operands.count else {
            throw Failure.usage("usage: \(usage), with --address HOST:PORT in place of TYPE and PEER if you like")
        }
        try check(name: name)
        let inviter = try await Inviter(arguments, type: target.first, peer: target.last, usage: usage)
        return (inviter, name, rest.dropFirst().first)
    }

    /// JSON goes as JSON, and anything else as bytes.
    static func reply(printedAs output: [UInt8]) -> Body {
        Body(output, isRaw: !isJSON(output))
    }

    static func isJSON(_ bytes: [UInt8]) -> Bool { (try? JSON(parsing: bytes)) != nil }

    /// `value` for JSON, and `bytes` for anything else.
    static func details(of body: Body) -> JSON {
        guard !body.isRaw, let value = try? JSON(parsing: body.bytes) else { return ["bytes": JSON(bytes: body.bytes)] }
        return ["value": value]
    }

    /// One line that cannot act on a terminal. JSON stays JSON, with its numbers as they were written.
    static func line(for body: Body) -> String {
        guard !body.isRaw, isJSON(body.bytes), let text = String(exactlyUTF8: body.bytes) else {
            return String(escaping: body.bytes)
        }
        return text.unicodeScalars.reduce(into: "") { line, scalar in
            guard scalar.actsOnTerminal else { return line.unicodeScalars.append(scalar) }
            // Line breaks and tabs can only be between the tokens, and the rest only in strings.
            if "\n\r\t".unicodeScalars.contains(scalar) { return }
            line += "\\u" + String(hex: [UInt8(scalar.value >> 8), UInt8(scalar.value & 0xff)])
        }
    }
}

extension CallError: FailureConvertible {
    var failure: Failure {
        switch outcome {
        case .failed: Failure(.callFailed, description)
        case .unknown: Failure(.callUnknown, "\(description); it may have run")
        case .notRun:
            Failure(
                [.timedOut, .notConnected].contains(cause) ? .notFound : .declined, "\(description); it has not run")
        }
    }
}
