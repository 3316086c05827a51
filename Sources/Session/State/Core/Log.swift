/// A member's committed state, the entries after it, and a few before it for followers that lag.
final class Log {
    private(set) var committed: Snapshot
    private(set) var uncommittedSize: Int = 0
    private let limits: Limits
    /// The position before the first of `entries`.
    private var base: Position
    private var entries: [Entry] = []
    private var keptSize: Int = 0
    /// The membership of an entry that is not known to be committed. A host has only one such at a time.
    private var proposal: (members: [Member], index: UInt64)?

    init(_ snapshot: Snapshot, limits: Limits) {
        committed = snapshot
        base = snapshot.history.head
        self.limits = limits
    }

    var history: History { committed.history }
    var commitIndex: UInt64 { committed.history.head.index }
    var last: Position { Position(term: entries.last?.term ?? base.term, index: base.index + UInt64(entries.count)) }
    var electorate: Electorate { Electorate(members: committed.members, proposed: proposal?.members) }

    /// The state as it will be if every entry is committed.
    var tip: Snapshot {
        entries[offset(after: commitIndex)...].reduce(into: committed) { $0.apply($1, limits: limits) }
    }

    /// Gives `nil` outside the entries that are kept.
    func position(at index: UInt64) -> Position? {
        guard index > base.index, index <= last.index else { return index == base.index ? base : nil }
        return Position(term: entries[offset(after: index - 1)].term, index: index)
    }

    /// At least one entry if there is any, and more while they are under `size` together.
    func entries(after index: UInt64, upTo size: Int) -> [Entry] {
        var room: Int = size
        return Array(
            entries[offset(after: index)...].prefix { entry in
                defer { room -= entry.size }
                return room == size || entry.size <= room
            })
    }

    func append(_ entry: Entry) {
        // A host proposes a change only once the one before is committed.
        if entry.members != nil, let proposal { commit(to: proposal.index) }
        entries.append(entry)
        uncommittedSize += entry.size
        if let members = entry.members { proposal = (members, last.index) }
    }

    /// Takes a host's entries in place of any that differ. It refuses those that do not follow on this log, or that
    /// would undo a committed one.
    func accept(_ new: [Entry], after previous: Position) -> Bool {
        guard holds(previous) else { return false }
        for (index, entry) in zip((previous.index + 1)..., new) where !holds(Position(term: entry.term, index: index)) {
            guard index > commitIndex else { return false }
            truncate(after: index - 1)
            append(entry)
        }
        return true
    }

    func holds(_ position: Position) -> Bool {
        position.index <= commitIndex ? history.contains(position) : self.position(at: position.index) == position
    }

    func commit(to index: UInt64) {
        guard index > commitIndex else { return }
        for entry in entries[offset(after: commitIndex)..<offset(after: index)] {
            committed.apply(entry, limits: limits)
            uncommittedSize -= entry.size
            keptSize += entry.size
        }
        if let proposal, proposal.index <= index { self.proposal = nil }
        if keptSize > 2 * limits.keptEntryBytes { dropOldEntries() }
    }

    private func truncate(after index: UInt64) {
        while last.index > index { uncommittedSize -= entries.removeLast().size }
        if let proposal, proposal.index > index { self.proposal = nil }
    }

    private func dropOldEntries() {
        var count = 0
        while keptSize > limits.keptEntryBytes {
            keptSize -= entries[count].size
            count += 1
        }
        base = Position(term: entries[count - 1].term, index: base.index + UInt64(count))
        entries.removeFirst(count)
    }

    private func offset(after index: UInt64) -> Int { Int(index - base.index) }
}
