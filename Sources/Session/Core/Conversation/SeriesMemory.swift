/// What lets a peer send again in a later conversation, without anything being shown or run twice: how far its series of
/// messages has come, and up to which of its calls this side has forgotten the outcome.
struct SeriesMemory {
    final class Position {
        let series: UInt64
        /// The number after the last message that was taken.
        var next: UInt64 = 0

        init(in series: UInt64) { self.series = series }
    }

    /// Its first half stands for the session. The second changes when anything is forgotten, which tells peers not to
    /// send again.
    private(set) var instance: [UInt8]
    private var positions: [Fingerprint: Position] = [:]
    private var forgottenCalls: [Fingerprint: (mark: SessionMark, number: UInt64)] = [:]
    private let randomBytes: (_ count: Int) -> [UInt8]

    init(randomBytes: @escaping (_ count: Int) -> [UInt8]) {
        self.randomBytes = randomBytes
        instance = randomBytes(ResumptionTerms.tokenSize)
    }

    mutating func position(of peer: Fingerprint, in series: UInt64) -> Position {
        if let known = positions[peer], known.series == series { return known }
        if positions[peer] == nil, positions.count >= ProtocolLimits.rememberedSeries { startOver() }
        let position = Position(in: series)
        positions[peer] = position
        return position
    }

    func forgottenCalls(of peer: Fingerprint, mark: SessionMark) -> UInt64? {
        forgottenCalls[peer].flatMap { $0.mark == mark ? $0.number : nil }
    }

    mutating func noteForgottenCalls(upTo number: UInt64, of peer: Fingerprint, mark: SessionMark) {
        if forgottenCalls[peer] == nil, forgottenCalls.count >= ProtocolLimits.rememberedSeries { startOver() }
        forgottenCalls[peer] = (mark, max(number, forgottenCalls(of: peer, mark: mark) ?? 0))
    }

    private mutating func startOver() {
        (positions, forgottenCalls) = ([:], [:])
        instance = instance.prefix(ResumptionTerms.sessionMarkSize) + randomBytes(ResumptionTerms.sessionMarkSize)
    }
}
