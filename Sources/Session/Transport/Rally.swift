/// Tells when a connection carries small writes that are answered within microseconds, again and again.
///
/// Waking a thread on a sleeping core then takes longer than the answer does, so the loop stays awake for it. That
/// happens over loopback or a fast wire. Round trips over Wi-Fi are too long, and bulk transfers too large.
struct Rally {
    /// How long the loop stays awake after the last exchange. It covers a batch of calls.
    static let watchTime: TimeSpan = .milliseconds(1)
    /// How long a write may wait for the rest of its burst.
    static let longestHold: TimeSpan = .milliseconds(1)
    /// Writes that follow each other more closely than this are a burst.
    private static let burstGap: TimeSpan = .microseconds(100)
    private static let longestWait: TimeSpan = .microseconds(400)
    private static let largestTransfer: Int = 8192
    private static let quickAnswersNeeded: Int = 3

    private var lastWrite: Instant?
    private var hasReadSinceWrite: Bool = false
    private var quickAnswers: Int = 0

    var isUnderWay: Bool { quickAnswers >= Self.quickAnswersNeeded }

    /// Whether a write now would come on the heels of the last, and not in answer to anything.
    func isInBurst(at now: @autoclosure () -> Instant) -> Bool {
        guard !hasReadSinceWrite, let lastWrite else { return false }
        return now() - lastWrite < Self.burstGap
    }

    mutating func noteWrite(of count: Int, at now: Instant) {
        (lastWrite, hasReadSinceWrite) = (now, false)
        if count > Self.largestTransfer { quickAnswers = 0 }
    }

    mutating func noteRead(of count: Int, at now: Instant) {
        hasReadSinceWrite = true
        // Several reads may answer one write, but a peer that only sends must not keep us awake.
        let isQuick = lastWrite.map { now - $0 < Self.longestWait } ?? false
        quickAnswers = isQuick && count <= Self.largestTransfer ? min(quickAnswers + 1, Self.quickAnswersNeeded) : 0
    }
}
