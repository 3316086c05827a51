/// What a conversation leaves unconfirmed.
struct Leftovers {
    /// A group's messages to one peer are numbered across conversations.
    struct Numbering {
        let series: UInt64
        var first: UInt64
        /// What the peer remembered the series under.
        let peerInstance: [UInt8]
    }

    var messages: [QueuedMessage] = []
    var numbering: Numbering?
    /// Reliable messages that the peer will never get, apart from those that a jump in the numbering shows it.
    var missedCount: Int = 0
    /// Whether nothing has been given up.
    var isComplete: Bool = true
}

/// A group's messages for the members that are away, and its reports of those that it has to give up.
final class Backlogs {
    struct Limits {
        var period: TimeSpan
        var bytes: Int
    }

    private struct Backlog {
        let peer: PeerID
        let expiry: Instant
        var leftovers: Leftovers = Leftovers()
        var cost: Int = 0
        /// Sends that wait for the member's return, because there is no room.
        var waiting: [(message: OutgoingMessage, call: CallID)] = []
        /// Until then a send may wait. It is set by the first that does.
        var patience: Instant?
    }

    /// A member that has stayed away for too long, and is told what it has missed if it returns after all.
    private struct Lapse {
        let leftovers: Leftovers
        /// Those that were sent and may have arrived.
        let doubtfulCount: Int
        let broadcastCount: Int
    }

    private let context: CoreContext
    private let inbox: Inbox
    private let limits: Limits
    private let settings: ConnectionSettings
    /// Oldest first.
    private var backlogs: [Backlog] = []
    private var lapses: RecentPeers<Lapse> = RecentPeers()
    private var broadcastCount: Int = 0

    init(of inbox: Inbox, limits: Limits, settings: ConnectionSettings, context: CoreContext) {
        self.inbox = inbox
        self.limits = limits
        self.settings = settings
        self.context = context
    }

    var awayPeers: [PeerID] { backlogs.map(\.peer) }

    var nextDeadline: Instant? {
        .earliest(backlogs.first?.expiry, backlogs.filter { !$0.waiting.isEmpty }.compactMap(\.patience).min())
    }

    func noteAway(_ peer: PeerID) {
        guard index(of: peer) == nil else { return }
        if backlogs.count >= ProtocolLimits.awayMembers {
            lapse(at: 0, because: SessionError(.disconnected, "too many members are away"))
        }
        backlogs.append(Backlog(peer: peer, expiry: context.now + limits.period))
    }

    /// They go ahead of whatever was sent to the peer while its last conversation was ending.
    func keep(_ leftovers: Leftovers, for peer: PeerID, endedBy error: SessionError) {
        guard let index = index(of: peer) else { return report(leftovers.messages.reliableCount, to: peer, error) }
        backlogs[index].leftovers.messages.insert(contentsOf: leftovers.messages, at: 0)
        backlogs[index].leftovers.numbering = leftovers.numbering
        backlogs[index].leftovers.missedCount += leftovers.missedCount
        backlogs[index].cost += leftovers.messages.reduce(0) { $0 + $1.cost }
    }

    /// Those for which reliable messages wait.
    var owedPeers: [PeerID] { backlogs.filter { $0.leftovers.messages.reliableCount > 0 }.map(\.peer) }

    func noteBroadcast() { broadcastCount += 1 }

    /// Whether a send would be taken or given up at once, instead of waiting.
    func answersAtOnce(_ message: OutgoingMessage, for peer: PeerID) -> Bool {
        guard let index = index(of: peer) else { return true }
        return hasRoom(for: message, at: index) || backlogs[index].patience.map { $0 <= context.now } == true
    }

    func hold(_ message: OutgoingMessage, for peer: PeerID) {
        guard let index = index(of: peer) else { return }
        guard hasRoom(for: message, at: index) else { return miss(1, at: index) }
        // It must not overtake those that wait.
        for queued in releaseWaiting(at: index) + [message.queued] { append(queued, at: index) }
    }

    /// The member holds up its senders once, for the session's timeout. After that, what does not fit is given up.
    func holdWhenThereIsRoom(_ message: OutgoingMessage, for peer: PeerID, call: CallID) {
        guard let index = index(of: peer) else { return }
        backlogs[index].patience = backlogs[index].patience ?? context.now + settings.heartbeatTimeout
        backlogs[index].waiting.append((message, call))
    }

    func peers(holdingUp call: CallID) -> [PeerID] {
        backlogs.filter { $0.waiting.contains { $0.call == call } }.map(\.peer)
    }

    func withdraw(_ call: CallID) {
        for index in backlogs.indices { backlogs[index].waiting.removeAll { $0.call == call } }
    }

    /// What a new conversation sends first.
    func take(for peer: PeerID, instance: [UInt8], maximumSize: Int) -> Leftovers {
        guard let index = index(of: peer) else { return takeLapse(of: peer, instance: instance) }
        var leftovers = remove(at: index)
        let before = leftovers.messages.reliableCount
        if leftovers.numbering?.peerInstance != instance {
            // Nobody can say which of those that were sent have arrived.
            leftovers.messages.removeAll(where: \.wasSent)
            leftovers.numbering = nil
        }
        let kept = leftovers.messages.reliableCount
        report(before - kept, to: peer, SessionError(.connectionLost, "\(peer.displayName) has restarted"))
        leftovers.messages.removeAll { !$0.wasSent && (!$0.isReliable || $0.bytes.count > maximumSize) }
        let refusal = SessionError(.messageTooLarge, "\(peer.displayName) takes at most \(maximumSize) bytes a message")
        report(kept - leftovers.messages.reliableCount, to: peer, refusal)
        leftovers.missedCount += before - leftovers.messages.reliableCount
        leftovers.isComplete = leftovers.missedCount == 0
        return leftovers
    }

    /// For a member that is no longer wanted.
    func giveUp(_ peer: PeerID, because text: String) {
        guard let index = index(of: peer) else { return }
        report(remove(at: index).messages.reliableCount, to: peer, SessionError(.disconnected, text))
    }

    func advance() {
        for index in backlogs.indices
        where backlogs[index].waiting.contains(where: { hasRoom(for: $0.message, at: index) }) {
            for queued in releaseWaiting(at: index) { append(queued, at: index) }
        }
        for index in backlogs.indices where backlogs[index].patience.map({ $0 <= context.now }) == true {
            miss(releaseWaiting(at: index).count, at: index)
        }
        while let oldest = backlogs.first, oldest.expiry <= context.now {
            let text = "\(oldest.peer.displayName) did not come back within \(limits.period.milliseconds / 1000) s"
            lapse(at: 0, because: SessionError(.timedOut, text))
        }
    }

    private func hasRoom(for message: OutgoingMessage, at index: Int) -> Bool {
        // A loop over events that waited here would make other members take this peer for one that reads nothing.
        let extra = message.isFromEventLoop && inbox.isFillingUp ? settings.maximumQueuedBytes : 0
        return message.queued.cost - extra <= limits.bytes - backlogs[index].cost
    }

    private func append(_ message: QueuedMessage, at index: Int) {
        backlogs[index].leftovers.messages.append(message)
        backlogs[index].cost += message.cost
    }

    private func miss(_ count: Int, at index: Int) {
        let peer = backlogs[index].peer
        backlogs[index].leftovers.missedCount += count
        let text = "maximumHeldBytes are waiting for \(peer.displayName) already"
        report(count, to: peer, SessionError(.tooFarBehind, text))
    }

    private func releaseWaiting(at index: Int) -> [QueuedMessage] {
        defer { backlogs[index].waiting = [] }
        for send in backlogs[index].waiting { context.post(.waitEnded(send.call, failure: nil), to: inbox.sessionID) }
        return backlogs[index].waiting.map(\.message.queued)
    }

    private func remove(at index: Int) -> Leftovers {
        let waiting = releaseWaiting(at: index)
        var leftovers = backlogs.remove(at: index).leftovers
        leftovers.messages += waiting
        return leftovers
    }

    private func lapse(at index: Int, because error: SessionError) {
        let peer = backlogs[index].peer
        var leftovers = remove(at: index)
        report(leftovers.messages.reliableCount, to: peer, error)
        let sent = leftovers.messages.filter(\.wasSent)
        // The peer knows which of those that were sent it has had, and can tell the rest from the jump.
        leftovers.numbering?.first += UInt64(sent.count)
        leftovers.missedCount += leftovers.messages.reliableCount - sent.reliableCount
        leftovers.messages = []
        leftovers.isComplete = false
        lapses[peer] = Lapse(leftovers: leftovers, doubtfulCount: sent.reliableCount, broadcastCount: broadcastCount)
    }

    private func takeLapse(of peer: PeerID, instance: [UInt8]) -> Leftovers {
        guard let lapse = lapses[peer].take() else { return Leftovers() }
        var leftovers = lapse.leftovers
        leftovers.missedCount += broadcastCount - lapse.broadcastCount
        if leftovers.numbering?.peerInstance != instance {
            leftovers.numbering = nil
            leftovers.missedCount += lapse.doubtfulCount
        }
        return leftovers
    }

    private func index(of peer: PeerID) -> Int? { backlogs.firstIndex { $0.peer == peer } }

    private func report(_ count: Int, to peer: PeerID, _ reason: SessionError) {
        guard count > 0 else { return }
        context.post(.messagesGivenUp(peer, reason), to: inbox.sessionID)
        context.emit(
            .group(inbox.sessionID, .undelivered(UndeliveredMessages(peer: peer, count: count, reason: reason))))
    }
}

extension [QueuedMessage] {
    fileprivate var reliableCount: Int { count(where: \.isReliable) }
}
