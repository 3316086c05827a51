/// The host's end of one follower: what it has, what is on its way, and what to send next.
final class Feed {
    let member: Member
    /// The follower's log is the host's up to this index.
    private(set) var matched: UInt64 = 0
    private(set) var volunteers: Bool = false
    var isHeartbeatDue: Bool = true
    /// Whether a caller there is waiting to hear of a commit.
    var awaitsCommit: Bool = false
    /// Set while news of a commit waits for an entry to go along with.
    private(set) var noticeDeadline: Time?
    private let context: Context
    private let log: Log
    /// The last entry that was sent, or that the follower is presumed to have. It is `nil` if it needs a snapshot.
    private var sent: Position?
    private var unconfirmed: [(index: UInt64, size: Int)] = []
    private var lastSend: Time = 0
    private var attempt: UInt64
    private var lastRestart: (index: UInt64, time: Time)?
    private var told: (commitIndex: UInt64, leave: UInt64) = (0, 0)

    init(to member: Member, after presumed: Position?, log: Log, context: Context) {
        self.member = member
        self.log = log
        self.context = context
        sent = presumed
        attempt = context.random() >> 50
    }

    /// Whether the follower has the state, and all that it lacks is on its way.
    var hasCaughtUp: Bool { matched > 0 && sent == log.last }

    func take(_ receipt: Receipt) {
        if receipt.isAccepted {
            matched = max(matched, min(receipt.index, log.last.index))
            volunteers = receipt.volunteers
            return unconfirmed.removeAll { $0.index <= receipt.index }
        }
        guard receipt.attempt == attempt else { return }
        // A follower whose state has forked refuses whatever comes, so the same try is not repeated at once.
        if let lastRestart, lastRestart.index == receipt.index, context.now < lastRestart.time + Timing.retry { return }
        lastRestart = (receipt.index, context.now)
        attempt += 1
        unconfirmed = []
        sent = log.position(at: min(receipt.index, log.last.index))
        isHeartbeatDue = true
    }

    func send(seeksSuccessor: Bool, grantedLeave: UInt64) {
        var previous: Position = sentOrSnapshot()
        while true {
            let room: Int = unconfirmed.reduce(Limits.unconfirmedBytes) { $0 - $1.size }
            let canSend: Bool = room > 0 && log.position(at: previous.index) != nil
            let entries: [Entry] = canSend ? log.entries(after: previous.index, upTo: room) : []
            noticeDeadline = min(log.commitIndex, previous.index) > told.commitIndex ? lastSend + Timing.notice : nil
            let isNews: Bool =
                noticeDeadline.map { awaitsCommit || $0 <= context.now } == true || grantedLeave != told.leave
            guard isHeartbeatDue || isNews || !entries.isEmpty else { return }
            let append = Append(
                term: context.term, attempt: attempt, previous: previous, entries: entries,
                commitIndex: log.commitIndex, time: context.now,
                wantsReceipt: isHeartbeatDue || seeksSuccessor || !entries.isEmpty, seeksSuccessor: seeksSuccessor,
                grantedLeave: grantedLeave)
            context.send(.append(append), to: member.device)
            if let last = entries.last {
                previous = Position(term: last.term, index: previous.index + UInt64(entries.count))
                unconfirmed.append((previous.index, entries.reduce(0) { $0 + $1.size }))
            }
            sent = previous
            told = (min(log.commitIndex, previous.index), grantedLeave)
            (isHeartbeatDue, lastSend) = (false, context.now)
            if told.commitIndex == log.last.index { awaitsCommit = false }
        }
    }

    /// A snapshot waits until nothing else is on its way, so that a slow follower has only one at a time.
    private func sentOrSnapshot() -> Position {
        if let sent, !unconfirmed.isEmpty || log.position(at: sent.index) != nil { return sent }
        context.send(.snapshot(log.committed), to: member.device)
        unconfirmed = [(log.commitIndex, Limits.unconfirmedBytes)]
        isHeartbeatDue = true
        return log.history.head
    }
}
