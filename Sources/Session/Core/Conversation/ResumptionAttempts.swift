/// The connections that are under way to resume one conversation, and when to dial the next.
///
/// TCP's own back-off would outlast the timeout, so a new dial starts every quarter of a second.
final class ResumptionAttempts {
    private struct Attempt {
        let connection: Connection
        var openedAt: Instant?
    }

    /// A handshake that has not finished by then may have met a second outage.
    private static let handshakePatience: TimeSpan = .seconds(1)
    private static let mostOpen: Int = 3
    private static let pauseWithoutDescriptors: TimeSpan = .milliseconds(50)

    private let context: CoreContext
    private let carrier: Carrier
    private let peer: Fingerprint
    private let encryption: SecurityPolicy.Encryption
    private let settings: ConnectionSettings
    private var attempts: [Attempt] = []
    private var earliestDial: Instant = .zero
    private var dialCount: UInt64 = 0
    var roundTripTime: TimeSpan = .zero

    init(
        for carrier: Carrier, to peer: Fingerprint, isEncrypted: Bool, settings: ConnectionSettings,
        context: CoreContext
    ) {
        encryption = isEncrypted ? .required : .none
        self.carrier = carrier
        self.peer = peer
        self.settings = settings
        self.context = context
    }

    var nextDial: Instant { max(earliestDial, attempts.compactMap(\.openedAt).max().map { $0 + patience } ?? .zero) }
    var nextExpiry: Instant? { attempts.compactMap(\.openedAt).min().map { $0 + ProtocolLimits.handshakeTimeout } }

    /// Whether the attempt is young enough for its answer to be still on the way.
    func isPromising(_ connection: Connection) -> Bool {
        attempts.first { $0.connection === connection }?.openedAt.map { context.now < $0 + patience } ?? false
    }

    func dial(_ routes: [Route]) {
        let own = attempts.count { $0.connection.route == nil }
        let all = context.connections.values.count { $0.conversationID != nil && $0.route == nil }
        // When many peers go at once, each gets one dial before any gets a second.
        guard all < context.limits.resumptionDials / (own == 0 ? 1 : 2) else {
            earliestDial = context.now + Self.pauseWithoutDescriptors
            return
        }
        earliestDial = context.now + ProtocolLimits.resumptionDialInterval
        guard !routes.isEmpty,
            let connection = try? context.makeConnection(
                context.makeSerial(), role: .inviter, expecting: peer, encryption: encryption)
        else { return }
        add(connection)
        dialCount += 1
        // Most dials give way to fresh ones soon. Some wait long, since the path may have become slower.
        let wait: TimeSpan = dialCount % 8 == 2 ? .seconds(4) : max(.milliseconds(200), roundTripTime * 2)
        let lifetime = ProtocolLimits.dialStagger * routes.count + wait
        context.perform(.dial(connection.id, routes, deadline: context.now + lifetime))
    }

    func startOver() { dialCount = 0 }
    func dialSoon() { earliestDial = min(earliestDial, context.now) }

    func add(_ connection: Connection) {
        connection.join(carrier.session, settings: settings)
        connection.carry(carrier.conversation)
        attempts.append(Attempt(connection: connection))
    }

    /// The path works, so the dials that are still out can only add handshakes.
    func noteOpen(_ connection: Connection) {
        guard let index = attempts.firstIndex(where: { $0.connection === connection }) else { return }
        attempts[index].openedAt = context.now
        drop { $0.route == nil }
        if attempts.count > Self.mostOpen { attempts.removeFirst().connection.drop() }
    }

    func remove(_ connection: Connection) { attempts.removeAll { $0.connection === connection } }

    func drop(where isUnwanted: (Connection) -> Bool) {
        for attempt in attempts where isUnwanted(attempt.connection) { attempt.connection.drop() }
        attempts.removeAll { $0.connection.ending != nil }
    }

    func dropExpired() {
        let expired = attempts.filter {
            $0.openedAt.map { $0 + ProtocolLimits.handshakeTimeout <= context.now } ?? false
        }
        drop { connection in expired.contains { $0.connection === connection } }
    }

    private var patience: TimeSpan { max(Self.handshakePatience, roundTripTime * 4) }
}
