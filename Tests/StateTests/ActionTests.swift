import Observation
import Testing
import VicinityState
import VicinityTesting

@MainActor struct ActionTests {
    @Test func theCallersValueShowsTheActionWhenTheCallReturns() async throws {
        let table = try await Table(of: 3)
        for player in table.players {
            let shown = Task {
                try await player.state.call(Score(points: 4))
                return player.state.value.scores[player.id.displayName]
            }
            #expect(try await table.network.run { try await shown.value } == 4)
        }
    }

    @Test func anActionIsNeitherAnsweredNorShownBeforeAMajorityHoldsIt() async throws {
        let table = try await Table(of: 3)
        table.network.cut(table.alice.peer)
        let error = try await failure { try await table.score(table.alice, timeout: .seconds(5)) }
        #expect(error?.outcome == .unknown)
        #expect(table.alice.state.value == Quiz())
    }

    @Test(arguments: [0, 2, 4, 6, 8, 10, 14])
    func callsAreAppliedOnceWhenTheHostDiesUnderThem(milliseconds: Int) async throws {
        let table = try await Table(of: 3)
        let calls = (0..<20).map { _ in Task { try await table.bob.state.call(Score()) } }
        await table.network.advance(by: .milliseconds(milliseconds))
        table.network.kill(table.alice.peer)
        await table.network.advance(by: .seconds(2))
        var replies: [Int] = []
        for call in calls { replies.append(try await call.value) }
        #expect(replies.sorted() == Array(1...20))
        #expect(table.carol.state.value.scores == ["bob": 20])
    }

    @Test func aCallThatLayInABufferPastItsDeadlineIsNotApplied() async throws {
        let table = try await Table(of: 3)
        table.network.cut(table.bob.peer)
        let error = try await failure { try await table.score(table.bob, timeout: .seconds(1)) }
        #expect(error?.outcome == .unknown)
        await table.network.advance(by: .seconds(1))
        table.network.heal()
        #expect(try await table.score(table.bob, 2) == 2)
    }

    @Test func anActionThatThrowsChangesNothingAndKeepsPrivateErrorsAtTheHost() async throws {
        struct Secret: Error { let text: String = "the answer is Paris" }
        struct Cheat: SharedAction {
            static let name = "cheat"
            var isPolite: Bool

            func apply(to quiz: inout Quiz, from player: PeerID) throws -> NoReply {
                quiz.scores["cheat"] = 100
                throw isPolite ? CallFailure("no") : Secret()
            }
        }
        let (network, player) = try await alone(with: Quiz(), actions: [Cheat.self, Score.self])
        let polite = try await failure { try await network.run { try await player.state.call(Cheat(isPolite: true)) } }
        let rude = try await failure { try await network.run { try await player.state.call(Cheat(isPolite: false)) } }
        try await network.run { try await player.state.call(Score()) }
        #expect(polite?.failureText == "no")
        #expect(rude?.outcome == .failed)
        #expect(rude?.description.contains("Paris") == false)
        #expect(player.state.value.scores == ["alice": 1])
    }

    @Test func aCancelledCallThrowsAndIsNotSentLater() async throws {
        let table = try await Table(of: 0)
        let alice = try table.seat(table.network.peer("alice"))
        let call = Task { try await alice.state.call(Score()) }
        await table.network.advance(by: .seconds(1))
        call.cancel()
        await #expect(throws: CancellationError.self) { try await table.network.run { try await call.value } }
        try await table.network.run { try await alice.state.create(Quiz()) }
        #expect(try await table.score(alice) == 1)
    }

    @Test func closingEndsWaitingCallsAndTheChanges() async throws {
        let table = try await Table(of: 0)
        let alice = try table.seat(table.network.peer("alice"))
        let call = Task { try await alice.state.call(Score()) }
        let statuses = Task { await alice.statuses() }
        await table.network.advance(by: .seconds(1))
        try await table.network.run { await alice.group.close() }
        #expect(try await failure { try await call.value }?.outcome == .notRun)
        #expect(await statuses.value == [.waiting])
    }

    @Test func observersAndLoopsHearOfAChange() async throws {
        let table = try await Table(of: 2)
        let state: SharedState<Quiz> = table.bob.state
        let seen = Task { await state.changes.first { @Sendable in $0.value.scores == ["alice": 1] }?.host }
        try await confirmation { changed in
            withObservationTracking {
                _ = state.value
            } onChange: {
                changed()
            }
            withObservationTracking {
                _ = state.status
            } onChange: {
                Issue.record("the status has not changed")
            }
            try await table.score(table.alice)
            await table.network.advance(by: .seconds(1))
        }
        #expect(await seen.value == table.alice.id)
    }

    // MARK: Limits

    struct Album: SharedModel {
        static let name = "album"
        var photos: [[UInt8]] = []
    }

    struct AddPhoto: SharedAction {
        static let name = "add"
        var size: Int
        var replySize: Int = 0
        var padding: [UInt8] = []

        func apply(to album: inout Album, from sender: PeerID) -> [UInt8] {
            album.photos.append([UInt8](repeating: 1, count: size))
            return [UInt8](repeating: 0, count: replySize)
        }
    }

    @Test func onlyTheActionThatBreaksALimitFails() async throws {
        let (network, player) = try await alone(with: Album(), actions: [AddPhoto.self])
        let actions: [AddPhoto] = [
            AddPhoto(size: 1), AddPhoto(size: 8 << 20), AddPhoto(size: 3, replySize: 64 << 10),
            AddPhoto(size: 4, padding: [UInt8](repeating: 0, count: 8 << 20)), AddPhoto(size: 5),
        ]
        let calls = actions.map { action in Task { try await player.state.call(action) } }
        await network.advance(by: .seconds(1))
        var errors: [CallError?] = []
        for call in calls { errors.append(try await failure { try await call.value }) }
        #expect(errors.map { $0?.outcome } == [nil, .failed, .failed, .notRun, nil])
        #expect(errors.compactMap { $0?.cause } == [.limitExceeded, .limitExceeded, .limitExceeded])
        #expect(player.state.value.photos.map(\.count).sorted() == [1, 5])
    }

    @Test func callsBeyondTheLimitFailAtOnceAndTheRestAreAnswered() async throws {
        let table = try await Table(of: 2)
        let calls = (0..<1030).map { _ in Task { try await table.bob.state.call(Score()) } }
        await table.network.advance(by: .seconds(5))
        var errors: [CallError] = []
        for call in calls { errors += [try await failure { try await call.value }].compactMap(\.self) }
        #expect(errors.map(\.cause) == Array(repeating: .limitExceeded, count: 6))
        #expect(errors.allSatisfy { $0.outcome == .notRun })
        #expect(table.alice.state.value.scores == ["bob": 1024])
    }

    @Test func aLargeValueReachesANewcomerOnASlowLinkWithoutUnseatingTheHost() async throws {
        let photo = [UInt8](repeating: 7, count: 1 << 20)
        let (network, alice) = try await alone(with: Album(photos: [photo]), actions: [AddPhoto.self])
        network.link = TestNetwork.Link(bitsPerSecond: 1_000_000)
        let bob = try Player<Album>(network.peer("bob"), actions: [AddPhoto.self])
        try await network.advance(upTo: .seconds(15), until: { bob.isCurrent })
        // With two members, the host needs each receipt, and this one takes four seconds to come.
        try await network.run(upTo: .seconds(6)) { try await bob.state.call(AddPhoto(size: 500_000)) }
        #expect(bob.state.value.photos.map(\.count) == [1 << 20, 500_000])
        #expect(bob.state.host == alice.id)
    }

    @Test func sharingNeedsAMeshAndNamesThatAreUnique() async throws {
        let table = try await Table(of: 1)
        var configuration = PeerGroup.Configuration(inviting: .nobody, accepting: .nobody)
        configuration.session.topology = .hostAndClients
        let star = try PeerGroup(table.network.peer("bob"), type: ServiceType("quiz"), configuration: configuration)
        #expect(throws: SessionError.self) { try star.share(Quiz.self, actions: []) }
        #expect(throws: SessionError.self) { try table.alice.group.share(Quiz.self, actions: []) }
        #expect(throws: SessionError.self) {
            try table.alice.group.share(Album.self, actions: [AddPhoto.self, AddPhoto.self])
        }
    }

    @Test func aSecondModelCanBeSharedLongAfterThePeersHaveConnected() async throws {
        let table = try await Table(of: 2)
        let first = try table.alice.group.share(Album.self, actions: [AddPhoto.self])
        try await table.network.run { try await first.create(Album(photos: [[1]])) }
        await table.network.advance(by: .seconds(5))
        let second = try table.bob.group.share(Album.self, actions: [AddPhoto.self])
        try await table.network.run { try await second.call(AddPhoto(size: 2)) }
        #expect(second.value.photos == [[1], [1, 1]])
        try await table.network.run { await table.alice.group.close() }
        #expect([second.host, table.bob.state.host] == [table.bob.id, table.bob.id])
    }

    private func alone<Model>(with value: Model, actions: [any SharedAction<Model>.Type]) async throws
        -> (TestNetwork, Player<Model>)
    {
        let network = TestNetwork()
        let player = try Player(network.peer("alice"), actions: actions)
        try await player.state.create(value)
        return (network, player)
    }
}
