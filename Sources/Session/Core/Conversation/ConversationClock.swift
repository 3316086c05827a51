/// Lets a deadline cross the wire although the two machines' clocks disagree.
///
/// Each side tells the other its time now and then. A reading is always old when it arrives, so the estimate of the
/// peer's time is never ahead of it, and a deadline that is given in the peer's time is never too late.
struct ConversationClock {
    /// Two quartz clocks differ by less than one part in this many.
    private static let drift: Int = 5000

    private let origin: Instant
    /// The reading that puts the peer's clock furthest ahead.
    private var best: (reading: TimeSpan, heardAt: Instant)?

    init(now: Instant) { origin = now }

    var knowsPeersTime: Bool { best != nil }

    func reading(at time: Instant) -> UInt64 { UInt64(clamping: (time - origin).nanoseconds) }
    func time(ofReading reading: UInt64) -> Instant { origin + Self.span(reading) }

    mutating func notePeersReading(_ reading: UInt64, at now: Instant) {
        if reading >= peersReading(at: now) { best = (Self.span(reading), now) }
    }

    /// The least that the peer's clock will show at that time.
    func peersReading(at time: Instant) -> UInt64 {
        guard let best else { return 0 }
        let elapsed = time - best.heardAt
        return UInt64(clamping: (best.reading + elapsed - elapsed / Self.drift).nanoseconds)
    }

    private static func span(_ reading: UInt64) -> TimeSpan {
        min(TimeSpan(nanoseconds: Int64(clamping: reading)), .longest * 2)
    }
}
