import Testing

@testable import VicinityMultipeer

@Suite(.timeLimit(.minutes(5)))
struct DeviceTests {
    private let calls = Inbox<String>()

    @Test(arguments: [true, false])
    func delayedWorkThatIsCancelledWhileItWaitsForTheQueueDoesNotRun(usesTaskExecutors: Bool) async throws {
        let queue = CallbackQueue(usesTaskExecutors: usesTaskExecutors)
        let tasks = Inbox<Task<Void, Never>>()
        queue.run {
            tasks.add(queue.run(after: .milliseconds(20)) { calls.add("late") })
            Thread.sleep(forTimeInterval: 0.1)
            tasks.all[0].cancel()
        }
        try await tasks.first().value
        #expect(calls.all.isEmpty)
    }

    @Test func withoutTaskExecutorsEverythingArrivesInOrder() async throws {
        let (bob, alice) = App.pair { $0.usesTaskExecutors = false }
        try await bob.connect(to: alice)
        let numbers = (0..<5).map { Data([UInt8($0)]) }
        for number in numbers { try bob.session.send(number, toPeers: [alice.me], with: .reliable) }
        try bob.session.startStream(withName: "s", toPeer: alice.me).close()
        bob.session.sendResource(at: try Sandbox.file(pattern(10)), withName: "r", toPeer: alice.me)
        #expect(try await alice.messages.wait(count: 5) == numbers)
        #expect(try await alice.streams.first().name == "s")
        #expect(try await alice.resources.first().content == pattern(10))
        bob.session.disconnect()
        try await alice.log.wait(for: "notConnected bob")
    }

    @Test func eachReturnToTheForegroundIsOneWake() async throws {
        let center = NotificationCenter()
        let watch = WakeWatch(in: Surroundings(notifications: center, shortestSleep: .seconds(3600))) {
            calls.add("\($0)")
        }
        for name in ["WillEnterForeground", "WillEnterForeground", "DidEnterBackground", "WillEnterForeground"] {
            center.post(name: Notification.Name("UIApplication\(name)Notification"), object: nil)
        }
        #expect(try await calls.wait(count: 3).prefix(3) == ["wake", "background", "wake"])
        withExtendedLifetime(watch) {}
    }

    #if os(Linux) || os(macOS)
    @Test func aMainQueueThatIsNeverServedIsLoggedOnce() async {
        await #expect(processExitsWith: .success) {
            DispatchQueue.main.async { Thread.sleep(forTimeInterval: 30) }
            Thread.detachNewThread {
                let (bob, alice) = App.pair()
                bob.start()
                alice.start()
                for _ in 0..<250 where Sandbox.warnings.value.isEmpty { Thread.sleep(forTimeInterval: 0.1) }
                Thread.sleep(forTimeInterval: 0.2)
                exit(Sandbox.warnings.value.map { $0.contains("RunLoop.main.run()") } == [true] ? 0 : 1)
            }
            try await Task.sleep(for: .seconds(60))
        }
    }
    #endif
}
