/// All that a run of entries comes to.
struct Snapshot: Equatable, Sendable {
    private(set) var history: History
    private(set) var members: [Member]
    private(set) var calls: CallRecord
    private(set) var value: Node

    static func first(_ value: Node, by founder: Member, in term: Term) -> Snapshot {
        let start = Position(term: term, index: 1)
        return Snapshot(
            history: History(origin: founder.incarnation, head: start, lastChange: start), members: [founder],
            calls: CallRecord(), value: value)
    }

    mutating func apply(_ entry: Entry, limits: Limits) {
        history.add(entry)
        members = entry.members ?? members
        calls.add(entry.answers, at: history.head.index, limits: limits)
        entry.patch?.apply(to: &value)
    }
}
