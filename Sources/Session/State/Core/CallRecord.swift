/// The answers that their callers may not have seen yet. It is part of the state, so every host finds a retry in it.
struct CallRecord: Equatable, Sendable {
    struct Caller: Equatable, Sendable {
        struct Kept: Equatable, Sendable {
            let number: UInt64
            let outcome: Outcome
        }

        let id: UInt64
        var floor: UInt64 = 0
        var lastIndex: UInt64 = 0
        var outcomes: [Kept] = []
    }

    /// The one whose last answer is the oldest comes first.
    private(set) var callers: [Caller] = []
    /// An answer up to this index may have been dropped with its caller.
    private(set) var forgottenThrough: UInt64 = 0

    func outcome(of call: CallID) -> Outcome? {
        callers.last { $0.id == call.caller }?.outcomes.first { $0.number == call.number }?.outcome
    }

    /// Whether the call has an answer, or its caller has stopped waiting for one.
    func isSettled(_ call: CallID) -> Bool {
        guard let caller = callers.last(where: { $0.id == call.caller }) else { return false }
        return call.number < caller.floor || caller.outcomes.contains { $0.number == call.number }
    }

    mutating func add(_ answers: [Answer], at index: UInt64, limits: Limits) {
        guard !answers.isEmpty else { return }
        for answer in answers { add(answer, at: index) }
        var size: Int = callers.reduce(0) { $0 + Self.size(of: $1) }
        while callers.count > limits.recordedCallers || size > Limits.recordedReplyBytes {
            let oldest: Caller = callers.removeFirst()
            size -= Self.size(of: oldest)
            forgottenThrough = oldest.lastIndex
        }
    }

    private mutating func add(_ answer: Answer, at index: UInt64) {
        let place: Int? = callers.lastIndex { $0.id == answer.call.caller }
        var caller: Caller = place.map { callers.remove(at: $0) } ?? Caller(id: answer.call.caller)
        if answer.floor > caller.floor {
            caller.floor = answer.floor
            caller.outcomes.removeAll { $0.number < answer.floor }
        }
        caller.lastIndex = index
        caller.outcomes.append(Caller.Kept(number: answer.call.number, outcome: answer.outcome))
        callers.append(caller)
    }

    private static func size(of caller: Caller) -> Int { caller.outcomes.reduce(0) { $0 + $1.outcome.size } }
}
