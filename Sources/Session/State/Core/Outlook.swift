/// What the app is told of the group. It smooths over the moments of a join or of a change of host.
struct Outlook {
    enum Condition: Equatable, Sendable {
        case waiting
        case current(host: Device)
        case stale
        /// No member that is in reach can run actions on this value.
        case withoutCapableHost
    }

    private(set) var condition: Condition = .waiting
    /// Until then, a worse condition does not show.
    private(set) var graceEnd: Time?

    /// `isJoining` while a host has yet to make this member count.
    mutating func update(to actual: Condition, isJoining: Bool, at now: Time) {
        switch (condition, actual) {
        case (_, .current), (_, .waiting), (.stale, _), (.withoutCapableHost, _):
            show(actual)
        case (.waiting, _) where isJoining:
            graceEnd = nil
        case (.waiting, _), (.current, _):
            let end: Time = graceEnd ?? now + Timing.grace
            if now < end { graceEnd = end } else { show(actual) }
        }
    }

    /// For what is known to last: this member has left, or has lost its state.
    mutating func endGrace() {
        if case .current = condition { show(.stale) }
    }

    private mutating func show(_ new: Condition) { (condition, graceEnd) = (new, nil) }
}
