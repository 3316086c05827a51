/// The waits between a group's attempts to reach a peer.
struct Backoff {
    static let shortest: TimeSpan = .milliseconds(100)
    /// A healed network announces nothing, so this is how long a group can stay split after a repair.
    static let longest: TimeSpan = .seconds(5)

    private var generator: SeededGenerator

    init(seed: UInt64) { generator = SeededGenerator(seed: seed) }

    /// Up to 0.1 s, then 0.5, 1, 2, 4 and 5 s, each cut by up to a fifth so that a group's members drift apart.
    mutating func delay(afterFailures count: Int) -> TimeSpan {
        guard count > 0 else { return generator.span(in: .zero...Self.shortest) }
        let full: TimeSpan = min(.milliseconds(250 << min(count, 5)), Self.longest)
        return generator.span(in: full - full / 5...full)
    }
}
