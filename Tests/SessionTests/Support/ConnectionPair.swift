import Testing

@testable import Session

/// Two connections joined in memory, on a virtual clock.
final class ConnectionPair {
    static let identities = Result { try ["bob", "alice"].map { try PeerIdentity(displayName: $0) } }

    let inviter: ConnectionEnd
    let receiver: ConnectionEnd
    var now = Instant.zero { didSet { (inviter.now, receiver.now) = (now, now) } }
    /// How many of the bytes that are waiting arrive in the next read.
    var chunkSize: (Int) -> Int = { $0 }

    init(
        inviter inviterPolicy: SecurityPolicy = SecurityPolicy(),
        receiver receiverPolicy: SecurityPolicy = SecurityPolicy(),
        expecting: Fingerprint? = nil, settings: ConnectionSettings = PeerSession.Configuration().connectionSettings,
        receiverSettings: ConnectionSettings? = nil
    ) throws {
        let identities = try Self.identities.get()
        inviter = try ConnectionEnd(
            .inviter, identity: identities[0], policy: inviterPolicy, expecting: expecting, settings: settings)
        receiver = try ConnectionEnd(
            .receiver, identity: identities[1], policy: receiverPolicy, settings: receiverSettings ?? settings)
    }

    static func connected(
        policy: SecurityPolicy = SecurityPolicy(),
        settings: ConnectionSettings = PeerSession.Configuration().connectionSettings,
        receiverSettings: ConnectionSettings? = nil
    ) throws -> ConnectionPair {
        let pair = try ConnectionPair(
            inviter: policy, receiver: policy, settings: settings, receiverSettings: receiverSettings)
        pair.connect()
        try #require(pair.inviter.isConnected && pair.receiver.isConnected)
        return pair
    }

    func invite(context: [UInt8] = [], timeout: TimeSpan = .seconds(30)) {
        exchange()
        inviter.invite(timeout: timeout)
        inviter.connection.sendContext(context)
        exchange()
    }

    func accept() { receiver.accept() }

    func connect(context: [UInt8] = []) {
        invite(context: context)
        accept()
        exchange()
        inviter.confirm()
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
    func move(from source: ConnectionEnd, to target: ConnectionEnd) -> Int {
        let bytes = source.takeOutput()
        var rest = bytes[...]
        while !rest.isEmpty {
            let size = chunkSize(rest.count)
            target.feed(rest.prefix(size))
            rest = rest.dropFirst(size)
        }
        return bytes.count
    }

    /// Jumps from deadline to deadline. Unplugged, the ends still send but nothing arrives.
    func run(for span: TimeSpan, unplugged: Bool = false) {
        let end = now + span
        while let next = Instant.earliest(inviter.nextDeadline, receiver.nextDeadline),
            next <= end
        {
            now = next
            for side in [inviter, receiver] {
                side.advance()
                if unplugged { _ = side.takeOutput() }
            }
            if !unplugged { exchange() }
        }
        now = end
    }

    /// Makes the inviter send a valid record with any content.
    func inject(content: [UInt8]) {
        inviter.writeRecord(content: content)
        exchange()
    }

    func inject(_ frames: Frame...) { inject(content: frames.reduce(into: []) { $1.write(to: &$0) }) }
}

/// Bytes in which a shifted or repeated stretch shows.
func patternedBytes(_ count: Int, seed: UInt64 = 0) -> [UInt8] {
    var generator = SeededGenerator(seed: seed)
    var bytes = (0..<min(count, 251)).map { _ in UInt8(truncatingIfNeeded: generator.next()) }
    while bytes.count < count { bytes += bytes }
    return Array(bytes[..<count])
}
