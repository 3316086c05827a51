import Testing
import VicinityTesting

/// `advance` has to wait for every kind of task that an app has.
@Suite(.timeLimit(.minutes(5))) struct RestTests {
    private actor Counter {
        private(set) var count = 0

        func add() { count += 1 }

        func tick(on clock: TestNetwork.Clock, times: Int) {
            Task {
                for _ in 0..<times {
                    try await clock.sleep(for: .seconds(1))
                    count += 1
                }
            }
        }
    }

    @MainActor private final class Screen {
        var shown: [String] = []
    }

    let network = TestNetwork(seed: 1)

    @Test func aSleeperWakesAtItsDeadlineAndNotBefore() async throws {
        let woken = Guarded<Duration?>(nil)
        Task {
            try await network.clock.sleep(for: .seconds(3600))
            woken.withLock { $0 = network.elapsed }
        }
        await network.advance(by: .seconds(3600) - .nanoseconds(1))
        #expect(woken.withLock { $0 } == nil)
        await network.advance(by: .seconds(5))
        #expect(woken.withLock { $0 } == .seconds(3600))
    }

    @Test func aTaskThatAnActorStartsIsWaitedFor() async {
        let counter = Counter()
        await counter.tick(on: network.clock, times: 100)
        await network.advance(by: .seconds(50))
        #expect(await counter.count == 50)
    }

    @Test func thousandsOfHopsAndYieldsEndBeforeTimeMoves() async {
        let counter = Counter()
        let end = Guarded<Duration?>(nil)
        Task {
            try await network.clock.sleep(for: .seconds(1))
            for _ in 0..<1000 {
                await Task.yield()
                await Task.detached { await counter.add() }.value
            }
            end.withLock { $0 = network.elapsed }
        }
        await network.advance(by: .seconds(2))
        #expect(end.withLock { $0 } == .seconds(1))
    }

    @Test func networksWhoseTasksHaveEndedTakeNoTaskAwayFromAnother() async {
        // The allocator gives the addresses of these tasks to later ones.
        var others: [TestNetwork] = []
        let end = Guarded<Duration?>(nil)
        await network.advance(by: .zero)
        for _ in 0..<20 { others.append(await Task.detached { TestNetwork() }.value) }
        Task {
            try await network.clock.sleep(for: .seconds(1))
            await withDiscardingTaskGroup { tasks in
                for _ in 0..<500 { tasks.addTask { await Task.detached { await Task.yield() }.value } }
            }
            end.withLock { $0 = network.elapsed }
        }
        await network.advance(by: .seconds(2))
        #expect(end.withLock { $0 } == .seconds(1))
        withExtendedLifetime(others) {}
    }

    @Test func workThatTakesRealTimeEndsBeforeTimeMoves() async {
        @Sendable func work() -> Duration {
            let end = ContinuousClock.now + .milliseconds(20)
            while .now < end {}
            return network.elapsed
        }
        async let computed = work()
        async let blocked = BlockingWork.run { work() }
        await network.advance(by: .seconds(1))
        #expect(await [computed, blocked] == [.zero, .zero])
    }

    @MainActor @Test func anAppOnTheMainActorIsWaitedFor() async throws {
        let (alice, bob) = (PeerSession(try network.peer("alice")), PeerSession(try network.peer("bob")))
        let advertiser = PeerAdvertiser(unlisted: bob.localPeer)
        try advertiser.start()
        let screen = Screen()
        let tasks: [Task<Void, any Error>] = [
            Task {
                for await case .invitation(let invitation) in advertiser.events {
                    try await invitation.accept(into: bob)
                }
            },
            Task {
                for await case .message(let message) in bob.events { Task { screen.shown.append(message.text ?? "") } }
            },
            Task {
                let peer = try await alice.invite(at: advertiser.endpoints)
                for number in 0..<20 {
                    try await alice.send("\(number)", to: peer)
                    try await network.clock.sleep(for: .seconds(1))
                }
            },
        ]
        defer { for task in tasks { task.cancel() } }
        await network.advance(by: .seconds(9.5))
        #expect(screen.shown == (0..<10).map(String.init))
    }

    @Test func networksRunSideBySide() async throws {
        try await withThrowingTaskGroup { tasks in
            for seed in UInt64(1)...24 {
                tasks.addTask {
                    let network = TestNetwork(seed: seed)
                    let (alice, bob) = try await network.pair()
                    for number in 1...5 {
                        Task { try await alice.group.broadcast("\(seed)") }
                        await network.advance(by: .milliseconds(5))
                        #expect(bob.texts == Array(repeating: "\(seed)", count: number))
                    }
                }
            }
            try await tasks.waitForAll()
        }
    }

    @Test func runMovesTheClockOnlyAsFarAsTheOperationNeeds() async throws {
        let answer = try await network.run {
            try await network.clock.sleep(for: .seconds(7))
            return 42
        }
        #expect(answer == 42)
        #expect(network.elapsed == .seconds(7))
    }

    @Test func whatNeverHappensIsAnErrorWithTheTimeline() async throws {
        let error = await #expect(throws: TestNetwork.TimeLimitExceeded.self) {
            try await network.run(upTo: .seconds(5)) { try await network.clock.sleep(for: .seconds(6)) }
        }
        #expect(error?.description.contains("network with seed 1") == true)
        await #expect(throws: TestNetwork.TimeLimitExceeded.self) {
            try await network.advance(upTo: .seconds(5)) { false }
        }
        #expect(network.elapsed == .seconds(10))
    }

    @Test func aCancelledAdvanceReturnsAlthoughATaskNeverRests() async {
        let (spinning, signal) = AsyncStream<Void>.makeStream()
        let spinner = Task {
            try await network.clock.sleep(for: .seconds(1))
            signal.finish()
            while !Task.isCancelled { await Task.yield() }
        }
        defer { spinner.cancel() }
        let advancing = Task { await network.advance(by: .seconds(10)) }
        for await _ in spinning {}
        advancing.cancel()
        await advancing.value
        #expect(network.elapsed == .seconds(1))
    }
}
