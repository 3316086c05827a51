import Foundation
import Testing
import VicinityTesting

struct Twice: PeerCall {
    static let name = "twice"
    typealias Reply = Int
    var number: Int
}

private struct Fetch: PeerCall {
    static let name = "fetch"
    typealias Reply = Data
    var size: Int
    var padding = ""
}

private struct Wait: PeerCall {
    static let name = "wait"
    var seconds: Int
}

struct CallTests {
    private let runs = Seen<Int>()
    private let cancellations = Seen<Int>()

    private func players(configure: (inout PeerSession.Configuration) -> Void = { _ in }) async throws -> Players {
        let players = try await Players(configure: configure)
        serve(on: players.alice, clock: players.network.clock)
        return players
    }

    private func serve(on group: PeerGroup, clock: TestNetwork.Clock) {
        group.handle(Twice.self) { call, _ in
            runs.add(call.number)
            return call.number * 2
        }
        group.handle(Fetch.self) { call, _ in Data(repeating: 7, count: call.size) }
        group.handle(Wait.self) { call, _ in
            runs.add(call.seconds)
            do { try await clock.sleep(for: .seconds(call.seconds)) } catch {
                cancellations.add(call.seconds)
                throw error
            }
        }
    }

    @Test(arguments: [false, true])
    func aPeerOrTheLocalOneAnswers(isLocal: Bool) async throws {
        let game = try await players()
        let caller = isLocal ? game.alice : game.bob
        let callers = Seen<PeerID>()
        game.alice.handle(Twice.self) { call, context in
            callers.add(context.peer)
            return call.number * 2
        }
        #expect(try await game.network.run { try await caller.call(Twice(number: 21), to: game.alice.id) } == 42)
        #expect(callers.all == [caller.id])
    }

    @Test(arguments: [10, 60])
    func aCallWaitsThroughAnOutageOrAnAbsenceAndRunsOnce(seconds: Int) async throws {
        let game = try await players()
        game.network.cut(game.alice.me)
        let call = Task { try await game.bob.call(Twice(number: 1), to: game.alice.id, timeout: .seconds(100)) }
        await game.network.advance(by: .seconds(seconds))
        game.network.heal()
        #expect(try await game.network.run { try await call.value } == 2)
        #expect(runs.all == [1])
    }

    @Test func aReplyThatWasLostWithTheConversationComesAfterTheMembersReturn() async throws {
        let game = try await players()
        let call = Task { try await game.bob.call(Wait(seconds: 2), to: game.alice.id, timeout: .seconds(100)) }
        await game.network.advance(by: .seconds(1))
        game.network.cut(game.alice.me)
        await game.network.advance(by: .seconds(60))
        #expect(game.bob.awayMembers == [game.alice.id])
        game.network.heal()
        try await game.network.run { try await call.value }
        #expect(runs.all == [2])
    }

    @Test func aCallWhoseDeadlinePassesBeforeItIsSentIsWithdrawn() async throws {
        let game = try await players()
        game.network.cut(game.alice.me)
        try await game.network.advance(until: { game.bob.session.isInterrupted(game.alice.id) })
        let error = try await game.failure {
            try await game.bob.call(Twice(number: 1), to: game.alice.id, timeout: .seconds(2))
        }
        game.network.heal()
        await game.network.advance(by: .seconds(5))
        #expect(error?.outcome == .notRun)
        #expect(runs.all.isEmpty)
    }

    @Test func aCallThatLayInABufferPastItsDeadlineNeverStarts() async throws {
        let game = try await players()
        game.network.cut(game.alice.me)
        let error = try await game.failure {
            try await game.bob.call(Twice(number: 1), to: game.alice.id, timeout: .seconds(2))
        }
        await game.network.advance(by: .seconds(1))
        game.network.heal()
        await game.network.advance(by: .seconds(5))
        #expect(error?.outcome == .unknown)
        #expect(runs.all.isEmpty)
    }

    @Test(arguments: [false, true])
    func theHandlerIsCancelledWithTheCallerOrAtTheDeadline(isLocal: Bool) async throws {
        let game = try await players()
        let caller = isLocal ? game.alice : game.bob
        let cancelled = Task { try await caller.call(Wait(seconds: 100), to: game.alice.id) }
        let timed = Task { try await caller.call(Wait(seconds: 200), to: game.alice.id, timeout: .seconds(3)) }
        await game.network.advance(by: .seconds(1))
        cancelled.cancel()
        await game.network.advance(by: .seconds(1))
        #expect(cancellations.all == [100])
        await game.network.advance(by: .seconds(2))
        #expect(cancellations.all == [100, 200])
        await #expect(throws: CancellationError.self) { try await cancelled.value }
        #expect(await timed.callError?.outcome == .unknown)
    }

    @Test func aCallIsNeverRepeatedToARestartedPeer() async throws {
        let game = try await players()
        let call = Task { try await game.bob.call(Wait(seconds: 5), to: game.alice.id) }
        await game.network.advance(by: .seconds(1))
        let again = try game.join(game.network.restart(game.alice.me))
        serve(on: again, clock: game.network.clock)
        await game.network.advance(by: .seconds(10))
        #expect(await call.callError?.outcome == .unknown)
        #expect(runs.all == [5])
        #expect(try await game.network.run { try await game.bob.call(Twice(number: 2), to: again.id) } == 4)
    }

    @Test func whatCannotRunIsRefusedAtOnceWithItsCause() async throws {
        struct Unknown: PeerCall { static let name = "unknown" }
        struct Skewed: PeerCall { static let name = "twice" }
        let game = try await players { $0.maximumMessageSize = 1000 }
        let (bob, alice, stranger) = (game.bob, game.alice.id, try game.network.peer("stranger").id)
        let start = game.network.clock.now
        let errors = try await [
            game.failure { try await bob.call(Unknown(), to: alice) },
            game.failure { try await bob.call(Skewed(), to: alice) },
            game.failure {
                try await bob.call(Fetch(size: 0, padding: String(repeating: "x", count: 1000)), to: alice)
            },
            game.failure { try await bob.call(Unknown(), to: stranger) },
        ]
        #expect(errors.map(\.?.cause) == [.noHandler, .unreadable, .limitExceeded, .notConnected])
        #expect(errors.allSatisfy { $0?.outcome == .notRun })
        #expect(errors[1]?.description.hasSuffix("number is missing") == true)
        #expect(start.duration(to: game.network.clock.now) < .milliseconds(100))
        #expect(try await game.network.run { try await bob.call(Twice(number: 2), to: alice) } == 4)
    }

    @Test func onlyAFailureThatIsMadeForThePurposeCarriesItsText() async throws {
        struct Secret: Error { let password = "hunter2" }
        let game = try await players()
        game.alice.handle(Twice.self) { call, _ in throw call.number == 0 ? CallFailure("no lens") : Secret() }
        let told = try await game.failure { try await game.bob.call(Twice(number: 0), to: game.alice.id) }
        let hidden = try await game.failure { try await game.bob.call(Twice(number: 1), to: game.alice.id) }
        #expect([told?.outcome, hidden?.outcome] == [.failed, .failed])
        #expect(told?.failureText == "no lens")
        #expect(hidden?.description == "the call twice failed at alice")
    }

    @Test func anUnreadableOrOversizedReplyFailsTheCall() async throws {
        struct Skewed: PeerCall {
            static let name = "twice"
            typealias Reply = String
            var number = 1
        }
        let game = try await players { $0.maximumMessageSize = 1000 }
        let unreadable = try await game.failure { try await game.bob.call(Skewed(), to: game.alice.id) }
        let large = try await game.failure { try await game.bob.call(Fetch(size: 1001), to: game.alice.id) }
        #expect([unreadable?.outcome, large?.outcome] == [.failed, .failed])
        #expect(unreadable?.cause == .unreadable)
    }

    @Test func callsBeyondTheLimitWaitAtTheCaller() async throws {
        let game = try await players()
        let calls = (0..<100).map { _ in Task { try await game.bob.call(Wait(seconds: 2), to: game.alice.id) } }
        await game.network.advance(by: .seconds(1))
        #expect(runs.all.count == 64)
        try await game.network.run { for call in calls { _ = try await call.value } }
        #expect(runs.all.count == 100)
    }

    @Test func aSlowHandlerLargeRepliesAndUnreadEventsHoldUpNoOtherCall() async throws {
        let game = try await players()
        for _ in 0..<2 { try game.bob.enqueue([UInt8](repeating: 0, count: 1 << 20), to: game.alice.id) }
        await game.network.advance(by: .seconds(1))
        game.network.link = TestNetwork.Link(bitsPerSecond: 10_000_000)
        let slow = Task { try await game.bob.call(Wait(seconds: 20), to: game.alice.id) }
        let large = (0..<2).map { _ in Task { try await game.bob.call(Fetch(size: 4 << 20), to: game.alice.id) } }
        await game.network.advance(by: .seconds(1))
        try await game.network.run(upTo: .seconds(1)) { try await game.bob.call(Twice(number: 1), to: game.alice.id) }
        for call in large { #expect(try await game.network.run { try await call.value.count } == 4 << 20) }
        slow.cancel()
    }

    @Test func aLargeRequestThatIsCancelledHalfwayLeavesTheConversationWhole() async throws {
        let game = try await players()
        game.network.link = TestNetwork.Link(bitsPerSecond: 10_000_000)
        let request = Fetch(size: 1, padding: String(repeating: "x", count: 3 << 20))
        let error = try await game.failure { try await game.bob.call(request, to: game.alice.id, timeout: .seconds(1)) }
        #expect(error?.outcome == .notRun)
        #expect(try await game.network.run { try await game.bob.call(request, to: game.alice.id) } == Data([7]))
    }

    @Test func anAppThatNeverReadsItsEventsServesAnyNumberOfVisitsAndKeepsItsMessages() async throws {
        let network = TestNetwork(seed: 1)
        let camera = try PeerGroup(
            network.peer("camera"), type: ServiceType("test"),
            configuration: .init(inviting: .nobody, accepting: .everyone))
        try camera.start()
        let remote = PeerSession(try network.peer("remote"))
        let browser = PeerBrowser(remote.localPeer, type: try ServiceType("test"))
        try browser.start()
        // Three events each make more than the 4,096 that may lie unread.
        try await network.run(upTo: .seconds(3600)) {
            for visit in 1...1400 {
                try await remote.invite(camera.id)
                if visit.isMultiple(of: 700) { try await remote.send("\(visit)", to: camera.id) }
                await remote.disconnect(camera.id)
            }
            await camera.close()
        }
        let story = await camera.session.events.reduce(into: "") { story, event in
            switch event {
            case .state(_, .connecting): story += "("
            case .state(_, .connected): story += "+"
            case .state(_, .notConnected): story += ")"
            case .message(let message): story += message.text ?? ""
            default: break
            }
        }
        #expect(story == "(+700)" + String(repeating: "(+)", count: 1399 - 5 * 256) + "(+1400)")
        withExtendedLifetime(browser) {}
    }

    @Test func theLocalPeerHasTheSameLimitOnSize() async throws {
        let game = try await players { $0.maximumMessageSize = 1000 }
        let (alice, padding) = (game.alice, String(repeating: "x", count: 1000))
        let request = try await game.failure { try await alice.call(Fetch(size: 0, padding: padding), to: alice.id) }
        let reply = try await game.failure { try await alice.call(Fetch(size: 1001), to: alice.id) }
        #expect([request?.outcome, reply?.outcome] == [.notRun, .failed])
    }

    @Test func aHandlerMayCallBack() async throws {
        let game = try await players()
        game.bob.handle(Twice.self) { call, caller in try await game.bob.call(call, to: caller.peer) + 1 }
        #expect(try await game.network.run { try await game.alice.call(Twice(number: 2), to: game.bob.id) } == 5)
    }

    @MainActor @Test func aHandlerThatIsWrittenOnTheMainActorRunsThere() async throws {
        @MainActor final class Camera { var zoom = 1 }
        let (game, camera) = (try await Players(), Camera())
        game.alice.handle(Twice.self) { call, _ in
            MainActor.assertIsolated()
            camera.zoom = call.number
            return camera.zoom
        }
        try await game.network.run { try await game.bob.call(Twice(number: 4), to: game.alice.id) }
        #expect(camera.zoom == 4)
    }

    @Test func closingEndsTheCallsInBothDirections() async throws {
        let game = try await players()
        let call = Task { try await game.bob.call(Wait(seconds: 20), to: game.alice.id) }
        await game.network.advance(by: .seconds(1))
        try await game.network.run { await game.bob.close() }
        await game.network.advance(by: .seconds(1))
        #expect(await call.callError?.outcome == .unknown)
        #expect(cancellations.all == [20])
        #expect(
            try await game.failure { try await game.bob.call(Wait(seconds: 1), to: game.bob.id) }?.outcome == .notRun)
    }
}
