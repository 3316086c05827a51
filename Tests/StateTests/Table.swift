import Testing
import VicinityState
import VicinityTesting

/// The model and the action of Snippets/Quiz.swift.
struct Quiz: SharedModel, Equatable {
    static let name = "quiz"
    var scores: [String: Int] = [:]
}

struct Score: SharedAction {
    static let name = "score"
    var points: Int = 1

    func apply(to quiz: inout Quiz, from player: PeerID) throws -> Int {
        guard (1...10).contains(points) else { throw CallFailure("a question has 1 to 10 points") }
        quiz.scores[player.displayName, default: 0] += points
        return quiz.scores[player.displayName, default: 0]
    }
}

@MainActor final class Player<Model: SharedModel> {
    let peer: LocalPeer
    let group: PeerGroup
    let state: SharedState<Model>

    init(_ peer: LocalPeer, actions: [any SharedAction<Model>.Type]) throws {
        self.peer = peer
        group = try PeerGroup(
            peer, type: ServiceType("quiz"), configuration: .init(inviting: .everyone, accepting: .everyone))
        state = try group.share(Model.self, actions: actions)
        try group.start()
    }

    var id: PeerID { peer.id }
    var isCurrent: Bool { state.status == .current }

    func statuses(upTo limit: Int = .max) async -> [SharedState<Model>.Status] {
        var statuses: [SharedState<Model>.Status] = []
        for await change in state.changes.prefix(limit) { statuses.append(change.status) }
        return statuses
    }
}

/// Quiz players on a test network. The first has created the state, and is its host.
@MainActor final class Table {
    let network: TestNetwork
    private(set) var players: [Player<Quiz>] = []

    init(of count: Int, seed: UInt64 = 1) async throws {
        network = TestNetwork(seed: seed)
        for name in ["alice", "bob", "carol", "dave", "erin"].prefix(count) { try seat(network.peer(name)) }
        guard let first = players.first else { return }
        try await network.run { try await first.state.create(Quiz()) }
        try await network.advance(until: { players.allSatisfy(\.isCurrent) })
        await network.advance(by: .seconds(1))
    }

    var alice: Player<Quiz> { players[0] }
    var bob: Player<Quiz> { players[1] }
    var carol: Player<Quiz> { players[2] }
    var dave: Player<Quiz> { players[3] }

    @discardableResult
    func seat(_ peer: LocalPeer) throws -> Player<Quiz> {
        players.append(try Player(peer, actions: [Score.self]))
        return players[players.count - 1]
    }

    @discardableResult
    func score(_ player: Player<Quiz>, _ points: Int = 1, timeout: Duration = .seconds(30)) async throws -> Int {
        try await network.run { try await player.state.call(Score(points: points), timeout: timeout) }
    }

    func time(of work: () async throws -> Void) async rethrows -> Duration {
        let start: TestNetwork.Clock.Instant = network.clock.now
        try await work()
        return start.duration(to: network.clock.now)
    }
}

@MainActor func failure(of call: () async throws -> Any) async throws -> CallError? {
    do { _ = try await call() } catch let error as CallError { return error }
    return nil
}
