import Testing

@testable import MDNS
@testable import VicinityPlatform

#if DEBUG
struct EventLoopTests {
    @Test func armingATimerWithoutTheLockTraps() async {
        await #expect(processExitsWith: .failure) { LoopTimer(on: EventLoop()) {}.deadline = .zero }
    }

    @Test func armingATimerWithTheLockDoesNotTrap() async {
        await #expect(processExitsWith: .success) {
            let loop = EventLoop()
            loop.withLock { LoopTimer(on: loop) {}.deadline = .zero }
        }
    }

    @Test func aLockThatWasReleasedDoesNotCount() async {
        await #expect(processExitsWith: .failure) {
            let loop = EventLoop()
            loop.withLock {}
            loop.afterUnlock {}
        }
    }

    @Test func aLockThatAnotherThreadHoldsDoesNotCount() async {
        await #expect(processExitsWith: .failure) {
            let loop = EventLoop()
            await withCheckedContinuation { continuation in
                try? startThread {
                    loop.acquire()
                    continuation.resume()
                }
            }
            loop.soon {}
        }
    }
}
#endif
