import Foundation

/// Notices that the app goes to the background and comes back, or that its process or machine has been asleep.
final class WakeWatch: Sendable {
    enum Change { case background, wake }

    private enum Sign { case background, foreground, gap }
    /// A busy main thread may get to a sign much later.
    private typealias TimedSign = (sign: Sign, time: ContinuousClock.Instant)

    // UIKit's, by name, so that this needs no UIKit.
    static let background: Notification.Name = Notification.Name("UIApplicationDidEnterBackgroundNotification")
    static let foreground: Notification.Name = Notification.Name("UIApplicationWillEnterForegroundNotification")
    /// `Task.sleep` wakes through the cooperative pool, so an app that keeps the pool busy would look asleep.
    private static let clock: DispatchQueue = DispatchQueue(label: "VicinityMultipeer.wake")
    private static let tickSeconds: Double = 0.5
    /// Signs that lie closer together than this belong to one wake.
    private static let spreadOfSigns: Duration = .seconds(2)

    private let signs: AsyncStream<TimedSign>.Continuation
    private let shortestSleep: Duration
    private let center: NotificationCenter
    private let observers: Locked<[any NSObjectProtocol]>

    init(in surroundings: Surroundings, onChange: @escaping @MainActor (Change) -> Void) {
        let center: NotificationCenter = surroundings.notifications
        shortestSleep = surroundings.shortestSleep
        let (stream, signs) = AsyncStream<TimedSign>.makeStream(bufferingPolicy: .bufferingNewest(16))
        self.signs = signs
        self.center = center
        observers = Locked(
            [(Self.background, Sign.background), (Self.foreground, .foreground)].map { name, sign in
                center.addObserver(forName: name, object: nil, queue: nil) { _ in signs.yield((sign, .now)) }
            })
        Task { @MainActor in await Self.interpret(stream, onChange: onChange) }
        tick(since: .now)
    }

    deinit {
        for observer in observers.value { center.removeObserver(observer) }
        signs.finish()
    }

    @MainActor private static func interpret(_ signs: AsyncStream<TimedSign>, onChange: @MainActor (Change) -> Void)
        async
    {
        var isInBackground = false
        var lastWake: ContinuousClock.Instant?
        // The system also lets an app run for a while without bringing it back.
        for await (sign, time) in signs where sign != .gap || !isInBackground {
            isInBackground = sign == .background
            if isInBackground {
                lastWake = nil
                onChange(.background)
            } else if lastWake.map({ $0.duration(to: time) > spreadOfSigns }) ?? true {
                // A return to the foreground shows as a gap too.
                lastWake = time
                onChange(.wake)
            }
        }
    }

    private func tick(since start: ContinuousClock.Instant) {
        Self.clock.asyncAfter(deadline: .now() + Self.tickSeconds) { [weak self] in
            guard let self else { return }
            let now = ContinuousClock.now
            if start.duration(to: now) > shortestSleep { signs.yield((.gap, now)) }
            tick(since: now)
        }
    }
}
