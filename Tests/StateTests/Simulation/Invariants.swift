@testable import VicinityState

struct Violation: Error, CustomStringConvertible {
    let description: String
}

func require(_ holds: Bool, _ invariant: @autoclosure () -> String) throws {
    if !holds { throw Violation(description: invariant()) }
}

/// The situations that a run has been in, to show that the seeds get where the dangers are.
enum Milestone: CaseIterable {
    /// A survivor lacks an answered action, and would be the half that goes on if it counted against its older members.
    case halfOfOlderMembership
    /// A host has answered an action after it took a living member for dead and dropped it.
    case wentOnWithoutTheLiving
    /// Two halves have taken each other for dead, and the loser has been told.
    case toldOfMistakenFork
    case toldOfForcedOrSecondState
    case wentOnWithHalf
    case answeredAfterRetry
    case forgotAnAnswer
    case leftInGoodOrder
    case tooFewWereLeft
}

/// Watches every process after each of its turns. docs/reference/state-protocol.md states what it checks.
final class Invariants {
    private struct Seen {
        var head: Position?
        var value: [Int64] = []
        var members: [Member] = []
        var earlierMembers: [Member] = []
    }

    /// Until an app or a pair of mistakes may have forked the state, there is one history.
    var mayHaveForked: Bool = false
    var milestoneOfLoss: Milestone = .toldOfForcedOrSecondState
    var milestones: Set<Milestone> = []
    private(set) var answeredCount: Int = 0
    private var longestValue: [Int64] = []
    private var longestAnswered: Int = 0
    private var terms: [UInt64: Term] = [:]
    private var refused: Set<Int64> = []
    private var seen: [ObjectIdentifier: Seen] = [:]

    func check(_ process: SimulatedProcess, among all: [SimulatedProcess]) throws {
        try checkState(of: process)
        for (call, ending) in exchange(&process.replica.calls.ended, with: []) {
            guard let number = process.waitingCalls.removeValue(forKey: call) else {
                throw Violation(description: "a call ends once")
            }
            try check(ending, of: number, by: process, among: all)
        }
    }

    func noteNewProcess(_ process: SimulatedProcess) { seen[ObjectIdentifier(process)] = Seen() }

    func lookForTraps(in process: SimulatedProcess) {
        guard !mayHaveForked, let own = seen[ObjectIdentifier(process)], own.value.count < longestAnswered,
            own.members.count > own.earlierMembers.count, own.earlierMembers.contains(process.replica.me)
        else { return }
        if own.earlierMembers.count(where: process.replica.knowsIsGone) * 2 == own.earlierMembers.count {
            milestones.insert(.halfOfOlderMembership)
        }
    }

    private func checkState(of process: SimulatedProcess) throws {
        guard let log = process.replica.log, var own = seen[ObjectIdentifier(process)] else { return }
        defer { seen[ObjectIdentifier(process)] = own }
        if log.electorate.newest != own.members {
            let (old, new) = (own.members, log.electorate.newest)
            if process.isHost, old.count(where: process.replica.knowsIsGone) * 2 == old.count, !old.isEmpty {
                milestones.insert(.wentOnWithHalf)
            }
            (own.earlierMembers, own.members) = (old, new)
        }
        let lost: [Node] = exchange(&process.replica.lostValues, with: [])
        let head: Position = log.history.head
        guard head != own.head else { return }
        let value: [Int64] = log.committed.value.numbers
        if let first = lost.first {
            try require(mayHaveForked, "a state loses only after a fork")
            try require(first.numbers.starts(with: own.value), "an app is handed all that has lost")
            try require(value.count >= first.numbers.count, "the state with more actions wins")
            milestones.insert(milestoneOfLoss)
        } else {
            try require(value.starts(with: own.value), "a member's value only grows, unless its app is told")
        }
        if value.count != own.value.count || !lost.isEmpty {
            try require(Set(value).count == value.count, "no action is applied twice")
        }
        (own.head, own.value) = (head, value)
        guard !mayHaveForked else { return }
        try require(terms.updateValue(head.term, forKey: head.index) ?? head.term == head.term, "one entry an index")
        try require(longestValue.starts(with: value) || value.starts(with: longestValue), "all values are one history")
        guard value.count > longestValue.count else { return }
        try require(refused.isDisjoint(with: value[longestValue.count...]), "a refused call is never applied")
        longestValue = value
    }

    private func check(
        _ ending: OwnCalls.Ending, of number: Int64, by process: SimulatedProcess, among all: [SimulatedProcess]
    )
        throws
    {
        switch ending {
        case .answered(let outcome, _) where outcome.kind == .forgotten:
            milestones.insert(.forgotAnAnswer)
        case .answered(let outcome, let wasRetried) where outcome.kind == .done:
            let value: [Int64] = seen[ObjectIdentifier(process)]?.value ?? []
            let place: Node? = value.firstIndex(of: number).map { .integer(Int64($0)) }
            try require(
                place?.wireBytes == outcome.body, "the caller's value shows an answered action, as it was answered")
            answeredCount += 1
            longestAnswered = max(longestAnswered, value.count)
            if wasRetried { milestones.insert(.answeredAfterRetry) }
            let members: [Member] = process.replica.log?.committed.members ?? []
            if all.contains(where: {
                $0.isAlive && process.replica.knowsIsGone($0.replica.me) && !members.contains($0.replica.me)
            }) {
                milestones.insert(.wentOnWithoutTheLiving)
            }
        case .answered, .timedOut(wasSent: false), .abandoned(wasSent: false):
            try require(mayHaveForked || !longestValue.contains(number), "a refused call is never applied")
            refused.insert(number)
        case .timedOut, .abandoned:
            break
        }
    }
}
