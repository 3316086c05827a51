import Testing

@testable import Session

/// Two connections joined in memory, on a virtual clock.
final class ConnectionPair {
    final class End {
        var connection: Connection
        var events: [Connection.Event] = []
        /// Everything that this end has put on the wire.
        var sent: [UInt8] = []

        init(_ connection: Connection) { self.connection = connection }

        var ending: SessionError? { events.compactMap { if case .ended(let error) = $0 { error } else { nil } }.first }
        var messages: [[UInt8]] { events.compactMap { if case .message(let bytes) = $0 { bytes } else { nil } } }

        func data(on channel: UInt32) -> [UInt8] {
            events.reduce(into: []) { if case .channel(channel, .data(let bytes)) = $1 { $0 += bytes } }
        }

        func takeOutput(at now: Instant) -> [UInt8] {
            connection.prepareOutput(now: now)
            let bytes = connection.withUnsentOutput { Array($0) }
            connection.didSend(byteCount: bytes.count, now: now)
            sent += bytes
            collectEvents()
            return bytes
        }

        func feed(_ bytes: some Collection<UInt8>, at now: Instant) {
            var copy = Array(bytes)
            copy.withUnsafeMutableBytes { connection.receive($0, now: now) }
            collectEvents()
        }

        func collectEvents() { while let event = connection.pollEvent() { events.append(event) } }
    }

    static let identities = Result { try ["bob", "alice"].map { try PeerIdentity(displayName: $0) } }

    let inviter: End
    let receiver: End
    var now = Instant.zero
    /// How many of the bytes that are waiting arrive in the next read.
    var chunkSize: (Int) -> Int = { $0 }

    init(
        inviter inviterPolicy: SecurityPolicy = SecurityPolicy(),
        receiver receiverPolicy: SecurityPolicy = SecurityPolicy(),
        expecting: Fingerprint? = nil, settings: ConnectionSettings = PeerSession.Configuration().connectionSettings
    ) throws {
        let identities = try Self.identities.get()
        inviter = End(
            try Connection(
                role: .inviter, identity: identities[0], policy: inviterPolicy, expecting: expecting,
                settings: settings,
                secrets: Handshake.Secrets(), now: .zero))
        receiver = End(
            try Connection(
                role: .receiver, identity: identities[1], policy: receiverPolicy, settings: settings,
                secrets: Handshake.Secrets(), now: .zero))
    }

    static func connected(
        policy: SecurityPolicy = SecurityPolicy(),
        settings: ConnectionSettings = PeerSession.Configuration().connectionSettings
    ) throws -> ConnectionPair {
        let pair = try ConnectionPair(inviter: policy, receiver: policy, settings: settings)
        pair.connect()
        try #require(pair.inviter.connection.phase == .connected && pair.receiver.connection.phase == .connected)
        return pair
    }

    func invite(context: [UInt8] = [], timeout: TimeSpan = .seconds(30)) {
        exchange()
        inviter.connection.invite(InviteRequest(timeout: timeout), terms: terms(of: inviter), now: now)
        inviter.connection.sendContext(context)
        exchange()
    }

    func accept() { receiver.connection.accept(terms: terms(of: receiver), now: now) }

    func connect(context: [UInt8] = []) {
        invite(context: context)
        accept()
        exchange()
        inviter.connection.confirm(now: now)
        exchange()
    }

    /// Moves bytes both ways until neither end has more.
    func exchange() {
        for _ in 0..<10_000 {
            if move(from: inviter, to: receiver) + move(from: receiver, to: inviter) == 0 { return }
        }
        Issue.record("the two ends never fell quiet")
    }

    @discardableResult
    func move(from source: End, to target: End) -> Int {
        let bytes = source.takeOutput(at: now)
        var rest = bytes[...]
        while !rest.isEmpty {
            let size = chunkSize(rest.count)
            target.feed(rest.prefix(size), at: now)
            rest = rest.dropFirst(size)
        }
        return bytes.count
    }

    /// Jumps from deadline to deadline. Unplugged, the ends still send but nothing arrives.
    func run(for span: TimeSpan, unplugged: Bool = false) {
        let end = now + span
        while let next = Instant.earliest(inviter.connection.nextDeadline, receiver.connection.nextDeadline),
            next <= end
        {
            now = next
            for side in [inviter, receiver] {
                side.connection.advance(to: now)
                if unplugged { _ = side.takeOutput(at: now) }
            }
            if !unplugged { exchange() }
        }
        now = end
    }

    /// Makes the inviter send a valid record with any content.
    func inject(content: [UInt8]) {
        inviter.connection.writeRecord { connection, _ in connection.output += content }
        exchange()
    }

    func inject(_ frames: Frame...) { inject(content: frames.reduce(into: []) { $1.write(to: &$0) }) }

    private func terms(of end: End) -> Terms { Terms(maximumMessageSize: end.connection.settings.maximumMessageSize) }
}

/// Bytes in which a shifted or repeated stretch shows.
func patternedBytes(_ count: Int, seed: UInt64 = 0) -> [UInt8] {
    var generator = SeededGenerator(seed: seed)
    var bytes = (0..<min(count, 251)).map { _ in UInt8(truncatingIfNeeded: generator.next()) }
    while bytes.count < count { bytes += bytes }
    return Array(bytes[..<count])
}
