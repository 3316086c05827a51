/// How far each peer's series of messages has come, so that one sent again in a later conversation is shown only once.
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
    private let randomBytes: (_ count: Int) -> [UInt8]

    init(randomBytes: @escaping (_ count: Int) -> [UInt8]) {
        self.randomBytes = randomBytes
        instance = randomBytes(ResumptionTerms.tokenSize)
    }

    mutating func position(of peer: Fingerprint, in series: UInt64) -> Position {
        if let known = positions[peer], known.series == series { return known }
        if positions[peer] == nil, positions.count >= ProtocolLimits.rememberedSeries {
            positions = [:]
            instance = instance.prefix(ResumptionTerms.sessionMarkSize) + randomBytes(ResumptionTerms.sessionMarkSize)
        }
        let position = Position(in: series)
        positions[peer] = position
        return position
    }
}
