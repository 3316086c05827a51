import Testing
import VicinityTesting

/// The app under test. It is given its local peer, and makes none itself.
@MainActor final class Quiz {
    private(set) var answers: [String] = []
    private let group: PeerGroup

    init(_ me: LocalPeer) throws {
        group = try PeerGroup(
            me, type: ServiceType("quiz"), configuration: .init(inviting: .everyone, accepting: .everyone))
        try group.start()
        Task {
            for await case .message(let message) in group.session.events { answers.append(message.text ?? "") }
        }
    }

    func answer(_ text: String) async throws { try await group.broadcast(text) }
    func leave() async { await group.close() }
}

@MainActor @Test func anAnswerSurvivesAnOutage() async throws {
    let network = TestNetwork(seed: 1)
    let (alice, bob) = (try network.peer("alice"), try network.peer("bob"))
    let (host, player) = (try Quiz(alice), try Quiz(bob))
    await network.advance(by: .seconds(2))  // they find each other and connect

    network.cut(bob)
    try await network.run { try await player.answer("Paris") }
    await network.advance(by: .seconds(10))
    #expect(host.answers.isEmpty)

    network.heal()
    await network.advance(by: .seconds(10))
    #expect(host.answers == ["Paris"], "\(network.timeline)")

    try await network.run { for quiz in [host, player] { await quiz.leave() } }
}
