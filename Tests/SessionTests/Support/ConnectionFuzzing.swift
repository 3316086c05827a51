@testable import Session

/// Feeds arbitrary bytes to a connection, for the property tests and for libFuzzer.
enum ConnectionFuzzing {
    private static let identity = try! PeerIdentity(displayName: "fuzz")
    private static let secrets = Handshake.Secrets(ephemeralKey: Array(1...32), nonce: Array(1...32))
    private static let phases: [Connection.Phase] = [
        .connected, .connected, .draining, .awaitingInvite, .awaitingContext, .awaitingAccept, .awaitingConfirm,
        .handshaking,
    ]

    /// The first byte picks the phase, and whether the rest is one record's content or the raw stream. Past the handshake
    /// the connection is plaintext, so that the input reaches the frame decoder. Gives the rule that broke, if one did.
    static func run(_ input: [UInt8]) -> String? {
        guard let selector = input.first else { return nil }
        var connection = try! Connection(
            role: .receiver, identity: identity, policy: SecurityPolicy(), secrets: secrets, now: .zero)
        connection.phase = phases[Int(selector) % phases.count]
        if connection.phase != .handshaking { connection.opening = nil }
        connection.settings.maximumMessageSize = 4096
        var stream = Array(input.dropFirst().prefix(RecordCipher.capacity))
        if selector & 8 == 0 { stream = [UInt8(stream.count >> 8), UInt8(stream.count & 0xff)] + stream }

        let step = selector < 128 ? stream.count + 1 : Int(selector) - 127
        for start in stride(from: 0, to: stream.count, by: step) {
            var piece = Array(stream[start..<min(start + step, stream.count)])
            piece.withUnsafeMutableBytes { connection.receive($0, now: .zero) }
            connection.prepareOutput(now: .zero)
            connection.didSend(byteCount: connection.unsentOutputCount, now: .zero)
        }
        connection.advance(to: .zero + .seconds(7200))
        return brokenRule(of: &connection, inputSize: stream.count) ?? reencodingFault(Array(input.dropFirst()))
    }

    private static func brokenRule(of connection: inout Connection, inputSize: Int) -> String? {
        var (payloadSize, hasEnded) = (0, false)
        while let event = connection.pollEvent() {
            if hasEnded { return "an event came after the end" }
            switch event {
            case .message(let bytes), .context(let bytes), .channel(_, .data(let bytes)): payloadSize += bytes.count
            case .ended: hasEnded = true
            default: break
            }
        }
        if payloadSize > inputSize { return "more payload came out than bytes went in" }
        return hasEnded ? nil : "two silent hours did not end the connection"
    }

    private static func reencodingFault(_ bytes: [UInt8]) -> String? {
        func decode(_ bytes: [UInt8]) -> Frame? { try? FieldReader.reading(bytes, Frame.read) }
        guard let frame = decode(bytes) else { return nil }
        // Repairing bad UTF-8 lengthens a text, which may then be cut.
        if case .close = frame { return nil }
        if case .reset = frame { return nil }
        var encoded: [UInt8] = []
        frame.write(to: &encoded)
        return decode(encoded) == frame ? nil : "\(frame) changed when it was encoded and decoded"
    }
}
