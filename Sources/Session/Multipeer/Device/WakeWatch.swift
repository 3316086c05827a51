import Foundation

/// Notices that the app is back from the background, or that its process or machine has been asleep.
final class WakeWatch: Sendable {
    /// UIKit's, by name, so that this needs no UIKit.
    static let foreground: Notification.Name = Notification.Name("UIApplicationWillEnterForegroundNotification")
    /// `Task.sleep` wakes through the cooperative pool, so an app that keeps the pool busy would look asleep.
    private static let clock: DispatchQueue = DispatchQueue(label: "VicinityMultipeer.wake")
    private static let tickSeconds: Double = 0.5
    private static let shortestSleep: Duration = .seconds(2)

    private let wakes: AsyncStream<Void>.Continuation
    private let center: NotificationCenter
    private let observer: Locked<any NSObjectProtocol>

    init(on queue: CallbackQueue, center: NotificationCenter = .default, onWake: @escaping @Sendable () -> Void) {
        let (stream, wakes) = AsyncStream<Void>.makeStream(bufferingPolicy: .bufferingNewest(1))
        self.wakes = wakes
        self.center = center
        observer = Locked(center.addObserver(forName: Self.foreground, object: nil, queue: nil) { _ in wakes.yield() })
        queue.task {
            var last: ContinuousClock.Instant?
            // A return to the foreground shows in both ways.
            for await _ in stream where last.map({ $0.duration(to: .now) > Self.shortestSleep }) ?? true {
                last = .now
                await queue.perform(onWake)
            }
        }
        tick(since: .now)
    }

    deinit {
        center.removeObserver(observer.value)
        wakes.finish()
    }

    private func tick(since start: ContinuousClock.Instant) {
        Self.clock.asyncAfter(deadline: .now() + Self.tickSeconds) { [weak self] in
            let now = ContinuousClock.now
            if start.duration(to: now) > Self.shortestSleep { self?.wakes.yield() }
            self?.tick(since: now)
        }
    }
}
