import Foundation
import Testing
import VicinityTesting

struct TopicTests {
    private let latest = PeerTopic<Int>("position", delivery: .latest)
    private let reliable = PeerTopic<Int>("moves", delivery: .reliable)
    private let seen = Seen<Int>()

    /// The task gives the code of the error that ends its loop.
    @discardableResult
    private func follow(_ topic: PeerTopic<Int>, in group: PeerGroup) -> Task<SessionError.Code?, Never> {
        let updates = group.subscribe(to: topic)
        return Task {
            do { for try await update in updates { seen.add(update.value) } } catch {
                return (error as? SessionError)?.code
            }
            return nil
        }
    }

    @Test func aNewSubscriberGetsEachPublishersCurrentValueAndOnlyLaterReliableOnes() async throws {
        let game = try await Players()
        for (group, value) in [(game.alice, 1), (game.alice, 2), (game.bob, 3)] {
            try group.publish(value, on: latest)
            try group.publish(-value, on: reliable)
        }
        follow(latest, in: game.bob)
        follow(reliable, in: game.bob)
        await game.network.advance(by: .seconds(1))
        try game.alice.publish(4, on: reliable)
        await game.network.advance(by: .seconds(1))
        #expect(seen.all == [3, 2, 4])
    }

    @Test func aSlowReaderSeesTheNewestValue() async throws {
        let game = try await Players()
        let updates = game.bob.subscribe(to: latest)
        for value in 1...20 {
            try game.alice.publish(value, on: latest)
            await game.network.advance(by: .milliseconds(50))
        }
        #expect(try await game.network.run { try await updates.first { _ in true }?.value } == 20)
    }

    @Test func aSlowLinkCarriesFewerFramesAndNoOldOnes() async throws {
        let game = try await Players()
        game.network.link = TestNetwork.Link(bitsPerSecond: 10_000_000)
        let frames = PeerTopic<Data>("frames", delivery: .latest)
        let (updates, published) = (game.bob.subscribe(to: frames), Seen<Int>())
        Task { for try await update in updates { seen.add(published.all.count - 1 - Int(update.value[0])) } }
        for number in 0..<60 {
            published.add(number)
            try game.alice.publish(Data(repeating: UInt8(number), count: 100_000), on: frames)
            await game.network.advance(by: .milliseconds(33))
        }
        #expect((15...25).contains(seen.all.count))
        #expect(seen.all.allSatisfy { $0 <= 4 })
    }

    @Test(arguments: [10, 60])
    func theNewestValueArrivesAfterAnOutage(seconds: Int) async throws {
        let game = try await Players()
        follow(latest, in: game.bob)
        await game.network.advance(by: .seconds(1))
        game.network.cut(game.bob.me)
        for value in 1...seconds {
            try game.alice.publish(value, on: latest)
            await game.network.advance(by: .seconds(1))
        }
        game.network.heal()
        await game.network.advance(by: .seconds(10))
        #expect(seen.all.last == seconds)
        #expect(seen.all.count <= 2)
    }

    @Test(arguments: [10, 60])
    func anOutageLosesNoReliableValueOrEndsTheLoopWithAnError(seconds: Int) async throws {
        let game = try await Players()
        let loop = follow(reliable, in: game.bob)
        await game.network.advance(by: .seconds(1))
        game.network.cut(game.bob.me)
        for value in 1...5 { try game.alice.publish(value, on: reliable) }
        await game.network.advance(by: .seconds(seconds))
        game.network.heal()
        await game.network.advance(by: .seconds(10))
        loop.cancel()
        #expect(await loop.value == (seconds < 30 ? nil : .connectionLost))
        #expect(seen.all == (seconds < 30 ? [1, 2, 3, 4, 5] : []))
    }

    @Test(arguments: [false, true])
    func aSubscriberThatFallsTooFarBehindEndsAloneAndWithAnError(isLocal: Bool) async throws {
        let game = try await Players { $0.maximumQueuedBytes = 1 << 20 }
        let topic = PeerTopic<Data>("log", delivery: .reliable)
        let (stuck, quick) = ((isLocal ? game.alice : game.bob).subscribe(to: topic), game.bob.subscribe(to: topic))
        Task { for try await update in quick { seen.add(Int(update.value[0])) } }
        for number in 0..<30 {
            await game.network.advance(by: .milliseconds(100))
            try game.alice.publish(Data(repeating: UInt8(number), count: 100_000), on: topic)
        }
        await game.network.advance(by: .seconds(1))
        #expect(seen.all == Array(0..<30))
        let early = Seen<Int>()
        let error = await #expect(throws: SessionError.self) {
            try await game.network.run { for try await update in stuck { early.add(Int(update.value[0])) } }
        }
        #expect(error?.code == .tooFarBehind)
        #expect(early.all == Array(0..<11))
    }

    @Test func aLatestValueThatIsTooLargeForASubscriberDoesNotEndItsLoop() async throws {
        let game = try await Players()
        var configuration = PeerGroup.Configuration(inviting: .everyone, accepting: .everyone)
        configuration.session.maximumMessageSize = 1000
        let small = try PeerGroup(game.network.peer("small"), type: ServiceType("test"), configuration: configuration)
        try small.start()
        let topic = PeerTopic<Data>("frames", delivery: .latest)
        Task { for try await update in small.subscribe(to: topic) { seen.add(update.value.count) } }
        for size in [1001, 1000] {
            try game.alice.publish(Data(count: size), on: topic)
            await game.network.advance(by: .seconds(5))
        }
        #expect(seen.all == [1000])
        #expect(game.network.timeline.contains("a value of frames is too large for small"))
    }

    @Test func aSubscriptionCoversPeersThatConnectLaterOrRestart() async throws {
        let game = try await Players()
        follow(latest, in: game.bob)
        let carol = try game.join(game.network.peer("carol"))
        try carol.publish(1, on: latest)
        await game.network.advance(by: .seconds(5))
        let again = try game.join(game.network.restart(carol.me))
        try again.publish(2, on: latest)
        await game.network.advance(by: .seconds(15))
        #expect(seen.all == [1, 2])
        withExtendedLifetime(again) {}
    }

    @Test func aValueThatCannotBeDecodedIsSkippedAndCounted() async throws {
        let game = try await Players()
        let updates = game.bob.subscribe(to: reliable)
        await game.network.advance(by: .seconds(1))
        for text in ["e4", "e5"] { try game.alice.publish(text, on: PeerTopic<String>("moves", delivery: .reliable)) }
        try game.alice.publish(3, on: reliable)
        let update = try await game.network.run { try await updates.first { _ in true } }
        #expect(update?.value == 3)
        #expect(update?.skippedCount == 2)
        #expect(update?.sender == game.alice.id)
    }

    @Test func leavingDeliversWhatWasPublished() async throws {
        let game = try await Players()
        follow(reliable, in: game.bob)
        await game.network.advance(by: .seconds(1))
        for value in 0..<20_000 { try game.alice.publish(value, on: reliable) }
        try await game.network.run { await game.alice.close() }
        await game.network.advance(by: .seconds(1))
        #expect(seen.all == Array(0..<20_000))
    }

    @Test func leavingWaitsForASubscriberThatReadsSlowly() async throws {
        let game = try await Players()
        let topic = PeerTopic<Data>("log", delivery: .reliable)
        let (updates, clock) = (game.bob.subscribe(to: topic), game.network.clock)
        Task {
            for try await update in updates {
                seen.add(Int(update.value[0]))
                try await clock.sleep(for: .seconds(2))
            }
        }
        await game.network.advance(by: .seconds(1))
        for number in 0..<130 { try game.alice.publish(Data(repeating: UInt8(number), count: 10_000), on: topic) }
        Task { await game.alice.close() }
        await game.network.advance(by: .seconds(270))
        #expect(seen.all == Array(0..<130))
    }

    @Test func aSubscriberThatThePublisherHasGivenUpOnGetsAnErrorAfterWhatHasArrived() async throws {
        let game = try await Players()
        let topic = PeerTopic<Data>("log", delivery: .reliable)
        let (stuck, other) = (game.bob.subscribe(to: topic), follow(reliable, in: game.bob))
        await game.network.advance(by: .seconds(1))
        for number in 0..<30 { try game.alice.publish(Data(repeating: UInt8(number), count: 100_000), on: topic) }
        Task { await game.alice.close() }
        await game.network.advance(by: .seconds(40))
        let error = await #expect(throws: SessionError.self) {
            try await game.network.run { for try await update in stuck { seen.add(Int(update.value[0])) } }
        }
        #expect(error?.code == .tooSlow)
        #expect(seen.all == Array(0..<11))
        other.cancel()
        #expect(await other.value == nil)
    }

    @Test func aSubscriberThatExpectsLatestValuesIsToldWhenAReliablePublisherEndsItsFeed() async throws {
        let game = try await Players { $0.maximumQueuedBytes = 1 << 20 }
        let stuck = game.bob.subscribe(to: PeerTopic<Data>("log", delivery: .latest))
        await game.network.advance(by: .seconds(1))
        for _ in 0..<30 { try game.alice.publish(Data(count: 100_000), on: PeerTopic("log", delivery: .reliable)) }
        let error = await #expect(throws: SessionError.self) {
            try await game.network.run { for try await _ in stuck {} }
        }
        #expect(error?.code == .tooFarBehind)
    }

    @Test func aSubscriptionEndsWithItsLoopAndClosingEndsTheOthers() async throws {
        let game = try await Players()
        try game.alice.publish(1, on: latest)
        for _ in 0..<300 {
            _ = try await game.network.run { try await game.bob.subscribe(to: latest).first { _ in true } }
        }
        let loops = (0..<257).map { _ in follow(latest, in: game.bob) }
        await game.network.advance(by: .seconds(1))
        try await game.network.run { await game.bob.close() }
        #expect(seen.all.count == 256)
        #expect(await [loops[0].value, loops[256].value] == [nil, .limitExceeded])
    }
}
