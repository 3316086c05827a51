/// The app's sends and flushes in one session: whom they reach, and when they return.
final class Sends {
    private struct WaitingCall {
        enum Kind {
            case send
            /// It is no error if a peer leaves meanwhile.
            case broadcast
            case flush(of: PeerID?)
        }

        let id: CallID
        let kind: Kind
        let peers: [Conversation]
        var remaining: Int
        var deadline: Instant?
        var failure: SessionError?
    }

    private let context: CoreContext
    private let peers: PeerTable
    private var calls: SerialTable<Call, WaitingCall> = SerialTable()
    /// Peers that went with reliable messages unconfirmed, and that no flush has reported yet. Oldest first.
    private var losses: [(peer: PeerID, cause: SessionError)] = []

    init(to peers: PeerTable, context: CoreContext) {
        self.peers = peers
        self.context = context
    }

    var nextDeadline: Instant? { calls.values.compactMap(\.deadline).min() }

    /// Gives `false`, and sends nothing, if the message would have to wait for one of its peers.
    func sendIfThereIsRoom(_ message: OutgoingMessage) throws(SessionError) -> Bool {
        let (recipients, refusal) = try recipients(of: message)
        guard recipients.allSatisfy({ $0.hasRoom(for: message) }) else { return false }
        for conversation in recipients { conversation.send(message) }
        holdForAwayMembers(message)
        if let refusal { throw refusal }
        return true
    }

    func send(_ message: OutgoingMessage, timeout: TimeSpan?, call: CallID) {
        let (recipients, refusal): ([Conversation], SessionError?)
        do { (recipients, refusal) = try self.recipients(of: message) } catch {
            return context.finish(call, failure: error)
        }
        let behind = recipients.filter { !$0.hasRoom(for: message) }
        for conversation in recipients where conversation.hasRoom(for: message) {
            conversation.send(message)
        }
        for conversation in behind {
            conversation.messages.enqueueWhenThereIsRoom(
                message.queued, for: call, isShared: recipients.count > 1)
        }
        holdForAwayMembers(message)
        wait(
            WaitingCall(
                id: call, kind: message.isBroadcast ? .broadcast : .send, peers: behind, remaining: behind.count,
                deadline: timeout.map { context.now + $0 }, failure: refusal))
    }

    /// Never waits. A broadcast reaches those who are not too far behind; any other message reaches all or nobody.
    func enqueue(_ message: OutgoingMessage) throws(SessionError) {
        let (recipients, refusal) = try recipients(of: message)
        let behind = recipients.filter {
            $0.queues(message) && !$0.messages.isBelowQueueLimit
        }
        if behind.isEmpty || message.isBroadcast {
            for conversation in recipients where !behind.contains(where: { $0 === conversation }) {
                if conversation.queues(message) { conversation.messages.admitWaitingSends(whateverTheRoom: true) }
                conversation.send(message)
            }
            holdForAwayMembers(message)
        }
        if let refusal { throw refusal }
        guard !behind.isEmpty else { return }
        throw SessionError(
            .tooFarBehind,
            "the message was not queued for \(Self.list(behind.map(\.peer))): maximumQueuedBytes are waiting already")
    }

    func flush(_ peer: PeerID?, call: CallID) {
        let waiting = peers.allConversations.values.filter {
            (peer == nil || $0.peer == peer) && $0.messages.awaitReceipt(for: call)
        }
        wait(WaitingCall(id: call, kind: .flush(of: peer), peers: waiting, remaining: waiting.count))
    }

    func noteLoss(of conversation: Conversation, because error: SessionError) {
        guard conversation.messages.unconfirmedCount > 0, !conversation.hasLeftInGoodOrder else { return }
        forgetLoss(of: conversation.peer)
        losses = losses.suffix(ProtocolLimits.unreportedLosses - 1) + [(conversation.peer, error)]
    }

    func forgetLoss(of peer: PeerID) { losses.removeAll { $0.peer == peer } }

    func waitEnded(for id: CallID, failure: SessionError?) {
        guard var call = calls.remove(id) else { return }
        call.remaining -= 1
        if case .broadcast = call.kind {} else { call.failure = call.failure ?? failure }
        wait(call)
    }

    func cancel(_ id: CallID) { withdraw(id, because: .cancelledHere) }

    func advance() {
        for call in calls.values where call.deadline.map({ $0 <= context.now }) == true {
            let late = call.peers.filter { $0.messages.isWaiting(for: call.id) }.map(\.peer)
            let text = "the message was not sent to \(Self.list(late)), whose queue stayed full until the timeout"
            withdraw(call.id, because: SessionError(.timedOut, text))
        }
    }

    /// A broadcast leaves out peers for which the message is too large, and gives that as the refusal.
    private func recipients(of message: OutgoingMessage) throws(SessionError) -> (
        [Conversation], refusal: SessionError?
    ) {
        var recipients: [Conversation] = []
        switch message.recipients {
        case .one(let peer):
            if awayMembers(for: message).isEmpty { recipients = [try peers.member(peer)] }
        case .several(let listed):
            var seen: Set<PeerID> = []
            for peer in listed where seen.insert(peer).inserted { recipients.append(try peers.member(peer)) }
        case .everyone:
            try peers.checkIsOpen()
            recipients = peers.members
        }
        var refusal: SessionError?
        let able = recipients.filter { conversation in
            do throws(SessionError) { try conversation.checkSize(of: message.bytes) } catch {
                refusal = refusal ?? error
                return false
            }
            return true
        }
        if let refusal, !message.isBroadcast { throw refusal }
        return (able, refusal)
    }

    private func awayMembers(for message: OutgoingMessage) -> [PeerID] {
        guard message.reachesAwayMembers, let away = peers.backlogs?.awayPeers else { return [] }
        if case .one(let peer) = message.recipients { return away.filter { $0 == peer } }
        return away
    }

    private func holdForAwayMembers(_ message: OutgoingMessage) {
        for peer in awayMembers(for: message) { peers.backlogs?.hold(message.bytes, for: peer) }
    }

    private func wait(_ call: WaitingCall) {
        guard call.remaining == 0 else {
            calls[call.id] = call
            return
        }
        guard case .flush(let peer) = call.kind else { return context.finish(call.id, failure: call.failure) }
        context.finish(call.id, failure: takeLosses(of: peer) ?? call.failure)
    }

    private func withdraw(_ id: CallID, because error: SessionError) {
        guard let call = calls.remove(id) else { return }
        for conversation in call.peers { conversation.messages.withdraw(id) }
        context.finish(id, failure: error)
    }

    private func takeLosses(of peer: PeerID?) -> SessionError? {
        let taken = losses.filter { peer == nil || $0.peer == peer }
        guard let cause = taken.first?.cause else { return nil }
        losses.removeAll { peer == nil || $0.peer == peer }
        return SessionError(cause.code, "messages to \(Self.list(taken.map(\.peer))) may not have arrived: \(cause)")
    }

    private static func list(_ peers: [PeerID]) -> String { peers.map(\.description).joined(separator: ", ") }
}

extension OutgoingMessage {
    fileprivate var isBroadcast: Bool { if case .everyone = recipients { true } else { false } }
}

extension Conversation {
    fileprivate func hasRoom(for message: OutgoingMessage) -> Bool {
        messages.hasRoom || !queues(message)
    }
}
