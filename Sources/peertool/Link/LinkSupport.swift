import Session

extension Option {
    static let keywordPrefix: Option = Option(
        "--prefix", value: "TEXT", "What the protocol's keywords start with (default \(AckLink.defaultKeywordPrefix))")
}

extension Operand {
    static let linkType: Operand = Operand(
        "TYPE", "A service type, such as \(AckLink.defaultServiceType); a bare name means UDP", required: false)
}

extension Arguments {
    func linkType(isLenient: Bool) throws(MDNSError) -> ServiceType? {
        guard let text = self[.linkType] else { return nil }
        return try ServiceType(text, defaultTransport: .udp, isLenient: isLenient)
    }
}

extension AckLinkError: FailureConvertible {
    var failure: Failure {
        switch code {
        case .notDiscovered, .notResolved, .noHandshake, .refused, .unreachable: Failure(.notFound, message)
        case .linkTooWeak, .serverLeft, .closed: Failure(.connectionLost, message)
        case .invalidConfiguration, .messageTooLong, .containsKeyword: .usage(message)
        case .portInUse, .network, .permissionDenied: Failure(.failure, message)
        }
    }
}

/// Hands each line of input to `send`. A line that the link refuses is reported, and the next one is read.
func sendLinkInput(_ send: (String) async throws -> Void) async throws {
    var lines: TypedLines = TypedLines(prompt: "> ")
    var number: Int = 0
    while let line = try await lines.next() {
        number += 1
        guard let text = String(exactlyUTF8: line) else {
            Console.warn("line \(number) was not sent: it is not UTF-8")
            continue
        }
        do {
            try await send(text)
        } catch {
            guard let refusal = error as? AckLinkError, [.messageTooLong, .containsKeyword].contains(refusal.code)
            else {
                throw error
            }
            Console.warn("line \(number) was not sent: \(refusal)")
        }
    }
}
