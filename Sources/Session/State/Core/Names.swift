/// A peer of the group, by the first eight bytes of its fingerprint.
typealias Device = UInt64
/// Nanoseconds: a point on the group's clock, or a span.
typealias Time = Int64

/// One life of a device's state. A process that restarts, or gives its state up, is another member.
struct Member: Hashable, Sendable {
    let device: Device
    let incarnation: UInt64
}

/// One member's bid to be the host. No two members bid the same term, even where the group has split.
struct Term: Hashable, Comparable, Sendable {
    static let zero: Term = Term(round: 0, owner: 0)

    let round: UInt64
    /// The bidder's incarnation.
    let owner: UInt64

    static func < (left: Term, right: Term) -> Bool { (left.round, left.owner) < (right.round, right.owner) }

    func next(for member: Member) -> Term { Term(round: round + 1, owner: member.incarnation) }
}

/// Names an entry, and with it all that came before. Of two logs, the one with the greater last position is the newer.
struct Position: Hashable, Comparable, Sendable {
    let term: Term
    let index: UInt64

    static func < (left: Position, right: Position) -> Bool { (left.term, left.index) < (right.term, right.index) }
}

/// Names a call through all its retries.
struct CallID: Hashable, Sendable {
    /// A random number of the calling process.
    let caller: UInt64
    let number: UInt64
}
