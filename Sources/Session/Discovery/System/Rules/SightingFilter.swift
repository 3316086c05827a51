/// Decides when a change to one service is reported. Its records arrive one by one, and the states between are noise.
struct SightingFilter: Sendable {
    /// Responders wait up to 120 ms before they answer (RFC 6762 §6).
    static let settlingTime: TimeSpan = .milliseconds(150)
    /// A daemon asks at once and again after a second, so a service that is there has answered by then.
    static let patience: TimeSpan = .seconds(3)

    private var pending: (isLoss: Bool, due: Instant)?
    private(set) var reported: PeerSighting?

    var nextDeadline: Instant? { pending?.due }
    /// The service is resolved, and the app knows all that we do.
    var isSettled: Bool { reported != nil && pending == nil }

    /// Returns whether `reported` has changed. A sighting is whole if each of its queries has an answer.
    mutating func consider(_ current: PeerSighting?, isWhole: Bool, now: Instant) -> Bool {
        guard current != reported else {
            pending = nil
            return false
        }
        let isLoss: Bool = current == nil
        if pending?.isLoss != isLoss { pending = (isLoss, now + (isLoss ? Self.patience : Self.settlingTime)) }
        guard let due = pending?.due, due <= now || reported == nil && isWhole else { return false }
        reported = current
        pending = nil
        return true
    }

    /// The queries have closed, so their silence means nothing.
    mutating func pause() { pending = nil }
}
