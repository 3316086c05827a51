import Session
import Testing

@testable import VicinityState

/// What a host does with slow actions, and with values that it reads or writes in odd ways.
struct RefereeTests {
    private let sender: PeerID

    init() throws { sender = try PeerIdentity(displayName: "alice").peerID }

    @Test func slowActionsRunInSeveralTurnsAndEachOnce() throws {
        var time: Time = 0
        func slowClock() -> Time {
            time += 30 * Timing.millisecond
            return time
        }
        let rules = ModelRules(
            runners: [Score.name: ActionRunner(Score.self)], defaults: try NodeEncoder.encode(Quiz()), now: slowClock,
            warn: { _ in })
        rules.peers[sender.device] = sender
        let replica = Replica(device: sender.device, version: 1, seed: 1, rules: rules)
        replica.create(try NodeEncoder.encode(Quiz()))
        for _ in 0..<20 { _ = replica.calls.add(try Score().packed(), until: .max / 2) }
        var answersByTurn: [Int] = []
        for _ in 0..<20 where replica.calls.ended.count < 20 {
            rules.beginTurn()
            replica.settle()
            answersByTurn.append(replica.calls.ended.count)
        }
        // The clock is read after each action, and its fourth reading is past 100 ms.
        #expect(answersByTurn == [4, 8, 12, 16, 20])
        #expect(try replica.calls.ended.map { try $0.1.reply(to: Score.self) }.sorted() == Array(1...20))
    }

    @Test func aFieldThatWasReadAsSomethingElseStaysUntilAnActionChangesIt() throws {
        func game(_ level: String, round: Int64) -> Node { .record(["level": .text(level), "round": .integer(round)]) }
        let unknown = try #require(UnknownFields(in: game("hard", round: 1), beyond: game("unknown", round: 1)))
        #expect(unknown.added(to: game("unknown", round: 2)) == game("hard", round: 2))
        #expect(unknown.added(to: game("easy", round: 2)) == game("easy", round: 2))
        let later = unknown.remaining(in: game("easy", round: 2))
        #expect(later.added(to: game("unknown", round: 3)) == game("unknown", round: 3))
    }

    @Test func aNestedContainerThatIsAskedForTwiceKeepsBothFields() throws {
        struct Split: Encodable {
            enum Key: CodingKey { case stats, wins, losses }

            func encode(to encoder: any Encoder) throws {
                var container = encoder.container(keyedBy: Key.self)
                for key in [Key.wins, .losses] {
                    var stats = container.nestedContainer(keyedBy: Key.self, forKey: .stats)
                    try stats.encode(1, forKey: key)
                }
            }
        }
        let stats = Node.record(["wins": .integer(1), "losses": .integer(1)])
        #expect(try NodeEncoder.encode(Split()) == .record(["stats": stats]))
    }

    @Test func textsThatDifferOnlyInTheOrderOfTheirMarksAreAChange() {
        #expect(Node.text("a\u{301}\u{323}") != .text("a\u{323}\u{301}"))
    }

    @Test func manyFetchesInOneTurnGetOneSnapshot() throws {
        let rules = ModelRules<Quiz>(runners: [:], defaults: try NodeEncoder.encode(Quiz()), now: { 0 }, warn: { _ in })
        let replica = Replica(device: 1, version: 1, seed: 1, rules: rules)
        replica.create(try NodeEncoder.encode(Quiz()))
        replica.linkBegan(to: 2)
        for _ in 0..<100 { replica.receive(.fetch, from: 2) }
        #expect(replica.takeMessages().count { if case .snapshot = $0.0 { true } else { false } } == 1)
    }
}
