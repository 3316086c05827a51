/// Calls a handler once at a deadline on its loop's clock. Use it only with the loop's lock held.
///
/// The loop keeps the timer and its handler alive only while a deadline is set.
package final class LoopTimer {
    private let loop: EventLoop
    private let handler: () -> Void

    /// Set it to arm or move the timer, and to `nil` to cancel it. It is `nil` again when the handler runs.
    package var deadline: Instant? {
        didSet {
            loop.assertLocked()
            guard deadline != oldValue else { return }
            if let deadline { loop.arm(self, at: deadline, isNew: oldValue == nil) } else { loop.disarm(self) }
        }
    }

    package init(on loop: EventLoop, handler: @escaping () -> Void) {
        self.loop = loop
        self.handler = handler
    }

    func fire(ifDueAt now: Instant) {
        guard let due = deadline, due <= now else { return }
        deadline = nil
        handler()
    }
}
