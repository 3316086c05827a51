/// Sends views to the main actor. Of a quick run of changes it sends a few, since each wakes the main thread.
struct Publisher<Model: SharedModel> {
    private static var quickGap: Time { Timing.millisecond }
    private static var longestHold: Time { 5 * Timing.millisecond }

    let views: AsyncStream<StateView<Model>>
    /// Set while a view is held back.
    private(set) var deadline: Time?
    private let continuation: AsyncStream<StateView<Model>>.Continuation
    private var lastChange: (serial: UInt64, time: Time?) = (0, nil)

    init() { (views, continuation) = AsyncStream.makeStream(bufferingPolicy: .bufferingNewest(1)) }

    mutating func note(_ view: StateView<Model>, at now: Time) {
        if view.serial != lastChange.serial {
            let isQuick: Bool = lastChange.time.map { now - $0 < Self.quickGap } ?? false
            deadline = isQuick ? deadline ?? now + Self.longestHold : now
            lastChange = (view.serial, now)
        }
        guard let due = deadline, due <= now else { return }
        deadline = nil
        continuation.yield(view)
    }

    func finish(with view: StateView<Model>) {
        continuation.yield(view)
        continuation.finish()
    }
}
