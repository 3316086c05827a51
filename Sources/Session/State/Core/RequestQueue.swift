/// The calls that have reached the host. It turns each into an answer at most once.
final class RequestQueue {
    private let context: Context
    private let referee: (any Referee)?
    /// As it will be once every entry is committed.
    private var record: CallRecord
    private var waiting: ArraySlice<(request: Request, sender: Device)> = []
    private var waitingSize: Int = 0

    init(after tip: Snapshot, context: Context) {
        self.context = context
        referee = context.rules.referee(startingAt: tip.value)
        record = tip.calls
    }

    var canRunActions: Bool { referee != nil }
    var isEmpty: Bool { waiting.isEmpty }

    /// Beyond the limits, a request is dropped and its call runs out of time.
    func add(_ request: Request, from sender: Device) {
        guard waiting.count < Limits.queuedRequests, waitingSize < Limits.queuedRequestBytes else { return }
        waiting.append((request, sender))
        waitingSize += request.action.body.count
    }

    /// The sender repeats them over its next link.
    func dropRequests(from sender: Device) {
        waiting.removeAll { $0.sender == sender }
        waitingSize = waiting.reduce(0) { $0 + $1.request.action.body.count }
    }

    /// Calls that have arrived together share an entry, so that the model is encoded and compared once for all.
    func nextEntry(at index: UInt64) -> Entry? {
        var batch: [(request: Request, sender: Device)] = []
        while batch.count < Limits.actionsPerEntry, let (request, sender) = waiting.popFirst() {
            waitingSize -= request.action.body.count
            let isRepeat: Bool = record.isSettled(request.call) || batch.contains { $0.request.call == request.call }
            if !isRepeat, context.now <= request.deadline { batch.append((request, sender)) }
        }
        if waiting.isEmpty { waiting = [] }
        guard !batch.isEmpty else { return nil }
        let doubtful = batch.filter { $0.request.since < record.forgottenThrough }
        let fresh = batch.filter { $0.request.since >= record.forgottenThrough }
        let (outcomes, patch) =
            referee?.run(fresh.map { ($0.request.action, $0.sender) })
            ?? (fresh.map { _ in Outcome(.noCapableHost) }, nil)
        let postponed = fresh.dropFirst(outcomes.count)
        waiting.insert(contentsOf: postponed, at: waiting.startIndex)
        waitingSize += postponed.reduce(0) { $0 + $1.request.action.body.count }
        let handled = fresh.prefix(outcomes.count) + doubtful
        let answers: [Answer] = zip(handled, outcomes + doubtful.map { _ in Outcome(.forgotten) }).map {
            Answer(call: $0.request.call, floor: $0.request.floor, outcome: $1)
        }
        record.add(answers, at: index, limits: context.limits)
        return Entry(term: context.term, answers: answers, patch: patch)
    }
}
