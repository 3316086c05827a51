import Foundation
import Testing
import VicinityTesting

/// Calls and a reliable topic through seeded outages, suspensions and restarts. `VICINITY_SEEDS` runs more.
struct SimulatedCallTests {
    private struct Run {
        let number: Int
        let start: TestNetwork.Clock.Instant
    }

    private static let seeds = 1...(ProcessInfo.processInfo.environment["VICINITY_SEEDS"].flatMap(UInt64.init) ?? 8)
    private let moves = PeerTopic<Int>("moves", delivery: .reliable)
    private let runs = Seen<Run>()

    private func serve(on group: PeerGroup, clock: TestNetwork.Clock) {
        group.handle(Twice.self) { call, _ in
            runs.add(Run(number: call.number, start: clock.now))
            try await clock.sleep(for: .milliseconds(call.number % 7 * 400))
            return call.number * 2
        }
    }

    @Test(arguments: seeds)
    func eachCallRunsAtMostOnceAndInTimeAndItsOutcomeIsTrue(seed: UInt64) async throws {
        let game = try await Players(seed: seed) { $0.heartbeatTimeout = .seconds(4) }
        let (network, bob, callee) = (game.network, game.bob, game.alice.id)
        var (alice, generator) = (game.alice, SeededGenerator(seed: seed))
        func random(_ range: ClosedRange<Int>) -> Int { Int.random(in: range, using: &generator) }
        network.link = TestNetwork.Link(delay: .milliseconds(random(1...80)), loss: 0.02)
        serve(on: alice, clock: network.clock)
        let (updates, values) = (bob.subscribe(to: moves), Seen<Int>())
        Task { for try await update in updates { values.add(update.value) } }
        var calls: [(task: Task<Int, any Error>, deadline: TestNetwork.Clock.Instant)] = []
        var life = 0
        for number in 0..<120 {
            let timeout = Duration.milliseconds(random(1...30_000))
            let task = Task { try await bob.call(Twice(number: number), to: callee, timeout: timeout) }
            calls.append((task, network.clock.now.advanced(by: timeout)))
            try alice.publish(life * 1000 + number, on: moves)
            await network.advance(by: .milliseconds(random(0...300)))
            switch random(0...40) {
            case 0...2: network.cut(alice.me)
            case 3...7: network.heal()
            case 8: await network.advance(by: .seconds(random(1...12)))
            case 9:
                let side = random(0...1) == 0 ? bob : alice
                side.suspendNow()
                await network.advance(by: .milliseconds(random(0...3000)))
                try side.resume()
            case 10:
                alice = try game.join(network.restart(alice.me))
                serve(on: alice, clock: network.clock)
                life += 1
            default: break
            }
        }
        network.heal()
        await network.advance(by: .seconds(31))
        var answered = 0
        for (number, call) in calls.enumerated() {
            let starts = runs.all.filter { $0.number == number }.map(\.start)
            #expect(starts.count <= 1, "call \(number) ran twice")
            #expect(starts.allSatisfy { $0 <= call.deadline }, "call \(number) began late")
            if let error = await call.task.callError {
                #expect(error.outcome == .unknown || error.outcome == .notRun && starts.isEmpty, "\(error)")
            } else {
                #expect(try await call.task.value == number * 2)
                answered += 1
            }
        }
        #expect(answered > 0)
        let steps = zip(values.all, values.all.dropFirst()).filter { $0 / 1000 == $1 / 1000 }
        #expect(steps.allSatisfy { $1 == $0 + 1 }, "\(values.all)")
    }
}
