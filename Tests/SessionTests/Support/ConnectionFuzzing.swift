@testable import Session

/// Feeds arbitrary bytes to a session core at each step of an invitation, for the property tests and for libFuzzer.
enum ConnectionFuzzing {
    enum Step: UInt8, CaseIterable {
        case connected, draining, awaitingInvite, awaitingContext, awaitingConfirm, handshaking
        /// In these two the core is the inviter.
        case awaitingReveal, awaitingAccept
    }

    struct Outcome {
        var brokenRule: String?
        var didConnect = false
    }

    /// The other side's nonce, which its handshake commits to.
    static let nonce = [UInt8](repeating: 0x5a, count: 32)
    private static let terms = Terms(maximumMessageSize: 4096)
    /// The core's randomness is fixed, so one recording of the other side's handshake fits every run.
    private static let handshakes = [Role.inviter, .receiver].map(recordHandshake(of:))

    /// The first byte picks the step, and whether the rest is one record's content or the raw stream. Past the handshake
    /// the connection is plaintext, so that the input reaches the frame decoder.
    static func run(_ input: [UInt8]) -> Outcome {
        guard let selector = input.first, let step = Step(rawValue: selector & 7) else { return Outcome() }
        let target = makeTarget(at: step)
        var stream = Array(input.dropFirst().prefix(RecordCipher.capacity))
        if selector & 8 == 0 { stream = record(stream) }
        let size = selector < 128 ? stream.count + 1 : Int(selector) - 127
        for start in stride(from: 0, to: stream.count, by: size) { target.feed(stream[start...].prefix(size)) }
        target.waitTwoSilentHours()
        return Outcome(
            brokenRule: target.brokenRule(inputSize: stream.count) ?? reencodingFault(Array(input.dropFirst())),
            didConnect: target.didConnect)
    }

    private static func makeTarget(at step: Step) -> FuzzedPeer {
        let isInviter = step == .awaitingReveal || step == .awaitingAccept
        let target = FuzzedPeer(isInviter ? .inviter : .receiver)
        guard step != .handshaking else { return target }
        target.feed(handshakes[isInviter ? 1 : 0])
        let invitation = [
            Frame.resumable(.example), .invite(InviteRequest(timeout: .seconds(30)), terms), .context([]),
            .confirm(addresses: []),
        ]
        let frames: [Frame] =
            switch step {
            case .connected, .draining: invitation
            case .awaitingContext: Array(invitation.prefix(2))
            case .awaitingConfirm: Array(invitation.prefix(3))
            case .awaitingAccept: [.reveal(nonce: nonce), .resumable(.example)]
            case .awaitingInvite, .handshaking, .awaitingReveal: []
            }
        for frame in frames {
            var content: [UInt8] = []
            frame.write(to: &content)
            target.feed(record(content))
        }
        if step == .draining { target.leaveWithAStreamQueued() }
        return target
    }

    private static func recordHandshake(of role: Role) -> [UInt8] {
        let target = FuzzedPeer(role == .inviter ? .receiver : .inviter)
        let other = try! ConnectionEnd(
            role, identity: PeerIdentity(displayName: "other"), policy: SecurityPolicy(encryption: .none),
            secrets: [Array(1...32), nonce])
        for _ in 0..<2 {
            other.feed(target.takeOutput())
            target.feed(other.takeOutput())
            if other.connection.negotiation != nil { break }
        }
        // An open connection and its core hold each other, which the fuzzer would report as a leak.
        target.waitTwoSilentHours()
        return other.sent
    }

    private static func record(_ content: [UInt8]) -> [UInt8] {
        [UInt8(content.count >> 8), UInt8(content.count & 0xff)] + content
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
