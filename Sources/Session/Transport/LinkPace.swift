/// How fast a link takes bytes, and how soon this machine wakes to give it more. Both err towards long rations, since one
/// that is too short leaves the wire idle.
struct LinkPace {
    private static let leastTimeToWake: TimeSpan = .microseconds(250)
    private static let shortestLap: TimeSpan = .milliseconds(4)
    /// 4 Gbit/s, about what one core seals and sends. Guessing more would only hold the lock for longer.
    private static let highestGuess: Double = 0.5

    private(set) var bytesPerNanosecond: Double = highestGuess
    private(set) var timeToWake: TimeSpan = leastTimeToWake
    private var lap: (start: Instant, acknowledgedBytes: UInt64, hasMetBacklog: Bool)?
    private var lastRation: Instant = .zero

    var isLookingForBacklog: Bool { lap?.hasMetBacklog == false }

    /// The kernel could not send all of a ration at once.
    mutating func noteBacklog() { lap?.hasMetBacklog = true }

    /// The sender has run out of bytes, so this lap would measure the app.
    mutating func noteIdle() { lap = nil }

    mutating func noteRation(_ status: TCPStatus, writtenBytes: UInt64, at now: Instant) {
        defer { lastRation = now }
        if let (start, earlier, hasMetBacklog) = lap {
            let isWireEmpty = writtenBytes < status.acknowledgedBytes + UInt64(ProtocolLimits.smallestRationSize)
            if isWireEmpty, now - lastRation > timeToWake * 2 {
                timeToWake = min(timeToWake * 2, ProtocolLimits.longestRation)
            }
            guard now - start >= max(status.roundTripTime, Self.shortestLap) else { return }
            timeToWake = max(timeToWake * 15 / 16, Self.leastTimeToWake)
            let sample = (Double(status.acknowledgedBytes) - Double(earlier)) / Double((now - start).nanoseconds)
            // A link that took all it was given has measured only our own rations, which must not shrink by that.
            let guess =
                hasMetBacklog ? (bytesPerNanosecond * 3 + sample) / 4 : min(bytesPerNanosecond * 2, Self.highestGuess)
            bytesPerNanosecond = max(sample, guess)
        }
        lap = (now, status.acknowledgedBytes, false)
    }
}
