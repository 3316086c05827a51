import VicinityTesting

let gameType = try! ServiceType("game")

/// A small app: a group that takes everyone, and a record of what its session reports.
final class Player: Sendable {
    let peer: LocalPeer
    let group: PeerGroup
    private let record = Guarded<[PeerSession.Event]>([])
    private let reader: Task<Void, Never>

    init(_ peer: LocalPeer) throws {
        self.peer = peer
        group = try PeerGroup(peer, type: gameType, configuration: .init(inviting: .everyone, accepting: .everyone))
        try group.start()
        reader = Task { [events = group.session.events, record] in
            for await event in events { record.withLock { $0.append(event) } }
        }
    }

    deinit { reader.cancel() }

    var session: PeerSession { group.session }
    var events: [PeerSession.Event] { record.withLock { $0 } }
    var texts: [String] { events.compactMap { if case .message(let message) = $0 { message.text } else { nil } } }
    var company: [String] { session.connectedPeers.map(\.displayName).sorted() }

    var departures: [SessionError.Code] {
        events.compactMap { if case .state(_, .notConnected(let reason)) = $0 { reason.code } else { nil } }
    }
}

extension TestNetwork {
    var elapsed: Duration { clock.now.elapsed }

    /// Players that are all connected to each other.
    func players(_ names: String...) async throws -> [Player] {
        let players = try names.map { try Player(peer($0)) }
        try await advance { players.allSatisfy { $0.company.count == names.count - 1 } }
        await advance(by: .seconds(2))
        return players
    }

    func pair() async throws -> (alice: Player, bob: Player) {
        let both = try await players("alice", "bob")
        return (both[0], both[1])
    }
}
