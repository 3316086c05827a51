import Testing
import VicinityState
import VicinityTesting

/// Two releases of one app in one group.
@MainActor struct ReleaseTests {
    enum Old {
        struct Player: Codable { var points: Int }

        struct Game: SharedModel {
            static let name = "game"
            var round: Int = 0
            var players: [String: Player] = [:]
            var history: [Player] = []
        }

        struct Next: SharedAction {
            static let name = "next"

            func apply(to game: inout Game, from sender: PeerID) -> Int {
                game.round += 1
                game.players["ann"]?.points += 1
                return game.round
            }
        }
    }

    enum New {
        struct Player: Codable, Equatable {
            var points: Int
            var colour: String?
        }

        struct Game: SharedModel {
            static let name = "game"
            static let version = 2
            var round: Int = 0
            var players: [String: Player] = [:]
            var history: [Player] = []
            var title: String = "untitled"
            var timeLimit: Int? = 30
        }

        struct Next: SharedAction {
            static let name = "next"

            func apply(to game: inout Game, from sender: PeerID) -> Int {
                game.round += 1
                return game.round
            }
        }

        struct Rename: SharedAction {
            static let name = "rename"

            func apply(to game: inout Game, from sender: PeerID) -> NoReply {
                game.title = "renamed"
                return NoReply()
            }
        }
    }

    struct Unrecognisable: SharedModel {
        static let name = "game"
        var round: String = "first"
    }

    let network: TestNetwork = TestNetwork()

    @Test func aMissingFieldComesFromTheDefaultsAndAnUnknownActionIsNotRun() async throws {
        let (old, new) = (try old("alice"), try new("bob"))
        try await network.run { try await old.state.create(Old.Game(round: 5)) }
        #expect(try await network.run { try await new.state.call(New.Next()) } == 6)
        #expect(new.state.value.title == "untitled")
        #expect(new.state.value.timeLimit == 30)
        let error = try await failure { try await network.run { try await new.state.call(New.Rename()) } }
        #expect(error?.outcome == .notRun)
        #expect(error?.cause == .noHandler)
    }

    @Test func anOlderHostKeepsFieldsThatItDoesNotKnow() async throws {
        let (new, old) = (try new("alice"), try old("bob"))
        let game = New.Game(players: ["ann": New.Player(points: 1, colour: "red")], title: "capitals", timeLimit: nil)
        try await network.run { try await new.state.create(game) }
        try await network.advance(until: { old.isCurrent })
        try await network.run { await new.group.suspend() }
        try await network.run { try await old.state.call(Old.Next()) }
        try new.group.resume()
        try await network.advance(until: { new.isCurrent })
        #expect(new.state.value.players == ["ann": New.Player(points: 2, colour: "red")])
        #expect(new.state.value.title == "capitals")
        #expect(new.state.value.timeLimit == nil)
    }

    @Test func anOlderReleaseDoesNotHostUnknownFieldsInsideAnArray() async throws {
        let (new, old) = (try new("alice"), try old("bob"))
        let history: [New.Player] = [New.Player(points: 1, colour: "red")]
        try await network.run { try await new.state.create(New.Game(history: history)) }
        #expect(try await network.run { try await old.state.call(Old.Next()) } == 1)
        network.kill(new.peer)
        await network.advance(by: .seconds(5))
        #expect(old.state.status == .needsUpdate)
        #expect(old.state.host == nil)
        #expect(
            try await failure { try await network.run { try await old.state.call(Old.Next()) } }?.outcome == .notRun)

        let later = try self.new("carol")
        #expect(try await network.run { try await later.state.call(New.Next()) } == 2)
        #expect(later.state.value.history == history)
        await network.advance(by: .seconds(1))
        #expect(old.state.host == later.id)
    }

    @Test(arguments: [true, false]) func theNewerReleaseIsChosenAsTheNextHost(isSilent: Bool) async throws {
        let (first, olds, new) = (try old("alice"), [try old("bob"), try old("carol")], try new("dave"))
        try await network.run { try await first.state.create(Old.Game()) }
        try await network.advance(until: { new.isCurrent && olds.allSatisfy(\.isCurrent) })
        await network.advance(by: .seconds(1))
        if isSilent { network.cut(first.peer) } else { try await network.run { await first.group.close() } }
        await network.advance(by: .seconds(4))
        #expect(olds.map(\.state.host) == [new.id, new.id])
    }

    @Test func aValueThatCannotBeReadNeedsAnUpdateAndHoldsNobodyUp() async throws {
        let new = try new("alice")
        let other = try Player<Unrecognisable>(network.peer("bob"), actions: [])
        try await network.run { try await new.state.create(New.Game()) }
        try await network.advance(until: { other.state.status != .waiting })
        #expect(other.state.status == .needsUpdate)
        #expect(other.state.value.round == "first")
        #expect(try await network.run { try await new.state.call(New.Next()) } == 1)
    }

    private func old(_ name: String) throws -> Player<Old.Game> {
        try Player(network.peer(name), actions: [Old.Next.self])
    }

    private func new(_ name: String) throws -> Player<New.Game> {
        try Player(network.peer(name), actions: [New.Next.self, New.Rename.self])
    }
}
