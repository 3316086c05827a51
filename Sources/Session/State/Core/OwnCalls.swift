/// This process's calls that have no answer yet. Each goes to every new host until the committed state shows its answer.
final class OwnCalls {
    enum Ending: Equatable, Sendable {
        /// `wasRetried` if it has gone to more than one host.
        case answered(Outcome, wasRetried: Bool)
        case timedOut(wasSent: Bool)
        /// The state that it was meant for is closed, or has lost to another.
        case abandoned(wasSent: Bool)
    }

    private struct Call {
        let number: UInt64
        let action: Action
        let deadline: Time
        var firstSend: (term: Term, commitIndex: UInt64)?
        var wasRetried: Bool = false
    }

    var ended: [(number: UInt64, ending: Ending)] = []
    private let caller: UInt64
    private var calls: [Call] = []
    private var size: Int = 0
    private var lastNumber: UInt64 = 0
    /// The present host has been sent the calls up to this number.
    private var sentThrough: UInt64 = 0
    private var lastLook: Position?

    init(caller: UInt64) { self.caller = caller }

    var nextDeadline: Time? { calls.lazy.map(\.deadline).min() }

    /// Gives the call's number, or `nil` if too much is waiting.
    func add(_ action: Action, until deadline: Time) -> UInt64? {
        guard calls.count < Limits.waitingCalls, size + action.body.count <= Limits.waitingCallBytes else { return nil }
        lastNumber += 1
        calls.append(Call(number: lastNumber, action: action, deadline: deadline))
        size += action.body.count
        return lastNumber
    }

    func cancel(_ number: UInt64) {
        guard let place = calls.firstIndex(where: { $0.number == number }) else { return }
        size -= calls.remove(at: place).action.body.count
    }

    func noteNewHost() { sentThrough = 0 }

    func takeRequests(for term: Term, commitIndex: UInt64, clockOffset: Time) -> [Request] {
        guard let floor = calls.first?.number, sentThrough < lastNumber else { return [] }
        var requests: [Request] = []
        for place in calls.indices where calls[place].number > sentThrough {
            let call: Call = calls[place]
            guard call.number < floor + Limits.callWindow else { break }
            let first: (term: Term, commitIndex: UInt64) = call.firstSend ?? (term, commitIndex)
            calls[place].firstSend = first
            calls[place].wasRetried = call.wasRetried || first.term != term
            sentThrough = call.number
            requests.append(
                Request(
                    term: term, call: CallID(caller: caller, number: call.number), floor: floor,
                    since: first.commitIndex, deadline: max(0, call.deadline + clockOffset), action: call.action))
        }
        return requests
    }

    func findAnswers(in state: Snapshot) {
        guard state.history.head != lastLook else { return }
        lastLook = state.history.head
        end { call in
            guard call.firstSend != nil else { return nil }
            let outcome: Outcome? = state.calls.outcome(of: CallID(caller: caller, number: call.number))
            return outcome.map { .answered($0, wasRetried: call.wasRetried) }
        }
    }

    func expire(at now: Time) { end { $0.deadline <= now ? .timedOut(wasSent: $0.firstSend != nil) : nil } }
    func abandonSent() { end { $0.firstSend == nil ? nil : .abandoned(wasSent: true) } }
    func abandonAll() { end { .abandoned(wasSent: $0.firstSend != nil) } }

    private func end(_ ending: (Call) -> Ending?) {
        calls.removeAll { call in
            guard let ending = ending(call) else { return false }
            ended.append((call.number, ending))
            size -= call.action.body.count
            return true
        }
    }
}
