/// What a conversation leaves unconfirmed.
struct Leftovers {
    /// A group's messages to one peer are numbered across conversations.
    struct Numbering {
        let series: UInt64
        let first: UInt64
        /// What the peer remembered the series under.
        let peerInstance: [UInt8]
    }

    var messages: [QueuedMessage] = []
    /// The reliable ones that were sent and not kept, since the peer could not have told them from new ones.
    var lostCount: Int = 0
    var numbering: Numbering?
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
    }

    private let context: CoreContext
    private let session: SessionID
    private let limits: Limits
    /// Oldest first.
    private var backlogs: [Backlog] = []

    init(of session: SessionID, limits: Limits, context: CoreContext) {
        self.session = session
        self.limits = limits
        self.context = context
    }

    var awayPeers: [PeerID] { backlogs.map(\.peer) }
    var nextDeadline: Instant? { backlogs.first?.expiry }

    func noteAway(_ peer: PeerID) {
        guard index(of: peer) == nil else { return }
        if backlogs.count >= ProtocolLimits.awayMembers {
            giveUp(backlogs[0].peer, because: "too many members are away")
        }
        backlogs.append(Backlog(peer: peer, expiry: context.now + limits.period))
    }

    /// They go ahead of whatever was sent to the peer while its last conversation was ending.
    func keep(_ leftovers: Leftovers, for peer: PeerID, endedBy error: SessionError) {
        guard let index = index(of: peer) else {
            return report(leftovers.lostCount + leftovers.messages.reliableCount, to: peer, error)
        }
        report(leftovers.lostCount, to: peer, error)
        backlogs[index].leftovers.messages.insert(contentsOf: leftovers.messages, at: 0)
        backlogs[index].leftovers.numbering = leftovers.numbering
        backlogs[index].cost += leftovers.messages.reduce(0) { $0 + $1.cost }
    }

    func hold(_ bytes: [UInt8], for peer: PeerID) {
        guard let index = index(of: peer) else { return }
        let message = QueuedMessage(bytes: bytes, kind: .forMember)
        guard message.cost <= limits.bytes - backlogs[index].cost else {
            let text = "maximumHeldBytes are waiting for \(peer.displayName) already"
            return report(1, to: peer, SessionError(.tooFarBehind, text))
        }
        backlogs[index].leftovers.messages.append(message)
        backlogs[index].cost += message.cost
    }

    /// What a new conversation sends first. `lostCount` says how many have just been given up.
    func take(for peer: PeerID, instance: [UInt8]?, maximumSize: Int) -> Leftovers {
        guard let index = index(of: peer) else { return Leftovers() }
        var leftovers = backlogs.remove(at: index).leftovers
        let before = leftovers.messages.reliableCount
        if instance == nil || leftovers.numbering?.peerInstance != instance {
            // Nobody can say which of those that were sent have arrived.
            leftovers.messages.removeAll { $0.wasSent || $0.kind != .forMember }
            leftovers.numbering = nil
        }
        let kept = leftovers.messages.reliableCount
        let text = "\(peer.displayName) is back as another process, or as a version that cannot resume"
        report(before - kept, to: peer, SessionError(.connectionLost, text))
        leftovers.messages.removeAll { !$0.wasSent && ($0.kind == .unreliable || $0.bytes.count > maximumSize) }
        let refusal = SessionError(.messageTooLarge, "\(peer.displayName) takes at most \(maximumSize) bytes a message")
        report(kept - leftovers.messages.reliableCount, to: peer, refusal)
        leftovers.lostCount = before - leftovers.messages.reliableCount
        return leftovers
    }

    func giveUp(_ peer: PeerID, because text: String, code: SessionError.Code = .disconnected) {
        guard let index = index(of: peer) else { return }
        report(backlogs.remove(at: index).leftovers.messages.reliableCount, to: peer, SessionError(code, text))
    }

    func advance() {
        while let oldest = backlogs.first, oldest.expiry <= context.now {
            let text = "\(oldest.peer.displayName) did not come back within \(limits.period.milliseconds / 1000) s"
            giveUp(oldest.peer, because: text, code: .timedOut)
        }
    }

    private func index(of peer: PeerID) -> Int? { backlogs.firstIndex { $0.peer == peer } }

    private func report(_ count: Int, to peer: PeerID, _ reason: SessionError) {
        guard count > 0 else { return }
        context.emit(.group(session, .undelivered(UndeliveredMessages(peer: peer, count: count, reason: reason))))
    }
}

extension [QueuedMessage] {
    fileprivate var reliableCount: Int { count { $0.kind != .unreliable } }
}
