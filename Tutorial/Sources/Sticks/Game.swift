import Session
import VicinityState

struct Pile: SharedModel {
    static let name = "pile"
    var sticks = 21
    var lastPlayer: PeerID?

    var summary: String {
        guard let name = lastPlayer?.displayName else { return "\(sticks) sticks" }
        return sticks == 0 ? "\(name) wins" : "\(name) left \(sticks)"
    }
}

struct Take: SharedAction {
    static let name = "take"
    var count: Int

    func apply(to pile: inout Pile, from player: PeerID) throws -> Int {
        guard player != pile.lastPlayer else { throw CallFailure("it is not your turn") }
        guard (1...3).contains(count), count <= pile.sticks else { throw CallFailure("you cannot take that many") }
        pile.sticks -= count
        pile.lastPlayer = player
        return pile.sticks
    }
}

@MainActor final class Game {
    let group: PeerGroup
    let pile: SharedState<Pile>

    init(_ me: LocalPeer) throws {
        group = try PeerGroup(
            me, type: ServiceType("sticks"), configuration: .init(inviting: .everyone, accepting: .everyone))
        pile = try group.share(Pile.self, actions: [Take.self])
        try group.start()
    }
}
