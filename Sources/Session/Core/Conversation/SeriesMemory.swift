/// What lets a peer send again in a later conversation, without anything being shown or run twice: how far its series of
/// messages has come, and up to which of its calls this side has forgotten the outcome.
struct SeriesMemory {
    final class Position {
        /// The number after the last message that was taken.
        var next: UInt64 = 0
    }

    /// Several programs can have one key, and what one of them does must not make this side forget another.
    private struct Source<Name: Hashable>: Hashable {
        let peer: Fingerprint
        let name: Name
    }

    /// Its first half stands for the session. The second changes when anything is forgotten, which tells peers not to
    /// send again.
    private(set) var instance: [UInt8]
    private var positions: [Source<UInt64>: Position] = [:]
    private var forgottenCalls: [Source<SessionMark>: UInt64] = [:]
    private let randomBytes: (_ count: Int) -> [UInt8]

    init(randomBytes: @escaping (_ count: Int) -> [UInt8]) {
        self.randomBytes = randomBytes
        instance = randomBytes(ResumptionTerms.tokenSize)
    }

    mutating func position(of peer: Fingerprint, in series: UInt64) -> Position {
        let source = Source(peer: peer, name: series)
        if let known = positions[source] { return known }
        if positions.count >= ProtocolLimits.rememberedSeries { startOver() }
        let position = Position()
        positions[source] = position
        return position
    }

    func forgottenCalls(of peer: Fingerprint, mark: SessionMark) -> UInt64? {
        forgottenCalls[Source(peer: peer, name: mark)]
    }

    mutating func noteForgottenCalls(upTo number: UInt64, of peer: Fingerprint, mark: SessionMark) {
        let source = Source(peer: peer, name: mark)
        if forgottenCalls[source] == nil, forgottenCalls.count >= ProtocolLimits.rememberedSeries { startOver() }
        forgottenCalls[source] = max(number, forgottenCalls[source] ?? 0)
    }

    private mutating func startOver() {
        (positions, forgottenCalls) = ([:], [:])
        instance = instance.prefix(ResumptionTerms.sessionMarkSize) + randomBytes(ResumptionTerms.sessionMarkSize)
    }
}
