/// Which entries a committed state is made of. Two histories tell whether one state continues the other.
struct History: Equatable, Sendable {
    /// The incarnation of the member that created the state.
    let origin: UInt64
    /// The last entry of each of the latest terms before that of `head`.
    private(set) var earlierTerms: [Position] = []
    private(set) var head: Position
    /// The last entry with a successful action, or else the creation.
    private(set) var lastChange: Position
    private(set) var actionCount: UInt64 = 0

    mutating func add(_ entry: Entry) {
        if entry.term != head.term { earlierTerms = (earlierTerms + [head]).suffix(Limits.rememberedTerms) }
        head = Position(term: entry.term, index: head.index + 1)
        let count: Int = entry.answers.count { $0.outcome.kind == .done }
        actionCount += UInt64(count)
        if count > 0 { lastChange = head }
    }

    /// A term's entries follow one another in its host's log, so whoever has one has all before it.
    func contains(_ position: Position) -> Bool {
        let last: Position? = position.term == head.term ? head : earlierTerms.last { $0.term == position.term }
        return last.map { position.index <= $0.index } ?? false
    }

    /// Whether neither state continues the other.
    func rivals(_ other: History) -> Bool { !contains(other.head) && !other.contains(head) }

    /// Which of two rivals wins. A state only ever rises in this order, so two cannot give way to each other.
    func outranks(_ other: History) -> Bool {
        (actionCount, origin, head) > (other.actionCount, other.origin, other.head)
    }

    /// Whether the other state's creation and every action in it are part of this one.
    func keepsChanges(of other: History) -> Bool { lastChange == other.lastChange || contains(other.lastChange) }
}
