import Foundation

/// Notices that the app goes to the background and comes back, or that its process or machine has been asleep.
final class WakeWatch: Sendable {
    enum Change { case background, wake }

    private enum Sign { case background, foreground, gap }

    // UIKit's, by name, so that this needs no UIKit.
    static let background: Notification.Name = Notification.Name("UIApplicationDidEnterBackgroundNotification")
    static let foreground: Notification.Name = Notification.Name("UIApplicationWillEnterForegroundNotification")
    /// `Task.sleep` wakes through the cooperative pool, so an app that keeps the pool busy would look asleep.
    private static let clock: DispatchQueue = DispatchQueue(label: "VicinityMultipeer.wake")
    private static let tickSeconds: Double = 0.5
    private static let shortestSleep: Duration = .seconds(2)

    private let signs: AsyncStream<Sign>.Continuation
    private let center: NotificationCenter
    private let observers: Locked<[any NSObjectProtocol]>

    init(center: NotificationCenter, onChange: @escaping @MainActor (Change) -> Void) {
        let (stream, signs) = AsyncStream<Sign>.makeStream(bufferingPolicy: .bufferingNewest(16))
        self.signs = signs
        self.center = center
        observers = Locked(
            [(Self.background, Sign.background), (Self.foreground, .foreground)].map { name, sign in
                center.addObserver(forName: name, object: nil, queue: nil) { _ in signs.yield(sign) }
            })
        Task { @MainActor in await Self.interpret(stream, onChange: onChange) }
        tick(since: .now)
    }

    deinit {
        for observer in observers.value { center.removeObserver(observer) }
        signs.finish()
    }

    @MainActor private static func interpret(_ signs: AsyncStream<Sign>, onChange: @MainActor (Change) -> Void) async {
        var isInBackground = false
        var lastWake: ContinuousClock.Instant?
        // The system also lets an app run for a while without bringing it back.
        for await sign in signs where sign != .gap || !isInBackground {
            isInBackground = sign == .background
            if isInBackground {
                lastWake = nil
                onChange(.background)
            } else if lastWake.map({ $0.duration(to: .now) > shortestSleep }) ?? true {
                // A return to the foreground shows as a gap too.
                lastWake = .now
                onChange(.wake)
            }
        }
    }

    private func tick(since start: ContinuousClock.Instant) {
        Self.clock.asyncAfter(deadline: .now() + Self.tickSeconds) { [weak self] in
            let now = ContinuousClock.now
            if start.duration(to: now) > Self.shortestSleep { self?.signs.yield(.gap) }
            self?.tick(since: now)
        }
    }
}
