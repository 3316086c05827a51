/// The app's sends and flushes in one session: whom they reach, and when they return.
final class Sends {
    private struct WaitingCall {
        enum Kind: Equatable {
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

    private struct Loss {
        let peer: PeerID
        let cause: SessionError
        /// The app knows of it once it has taken this many events.
        let eventCount: UInt64
    }

    /// Those that a message is for, and why a broadcast leaves some out.
    private struct Audience {
        var here: [Conversation] = []
        var away: [PeerID] = []
        var refusal: SessionError?
    }

    private let context: CoreContext
    private let peers: PeerTable
    private var calls: SerialTable<Call, WaitingCall> = SerialTable()
    /// Peers that went with reliable messages unconfirmed, and that no flush has reported yet. Oldest first.
    private var losses: [Loss] = []

    init(to peers: PeerTable, context: CoreContext) {
        self.peers = peers
        self.context = context
    }

    var nextDeadline: Instant? { calls.values.compactMap(\.deadline).min() }

    /// Gives `false`, and sends nothing, if the message would have to wait for one of its peers.
    func sendIfThereIsRoom(_ message: OutgoingMessage) throws(SessionError) -> Bool {
        let audience = try audience(of: message)
        guard audience.here.allSatisfy({ $0.hasRoom(for: message) }),
            audience.away.allSatisfy({ answersAtOnce(message, for: $0) })
        else { return false }
        for conversation in audience.here { conversation.send(message) }
        hold(message, for: audience.away)
        if let refusal = audience.refusal { throw refusal }
        return true
    }

    func send(_ message: OutgoingMessage, timeout: TimeSpan?, call: CallID) {
        let audience: Audience
        do { audience = try self.audience(of: message) } catch { return context.finish(call, failure: error) }
        let behind = audience.here.filter { !$0.hasRoom(for: message) }
        let full = audience.away.filter { !answersAtOnce(message, for: $0) }
        for conversation in audience.here where conversation.hasRoom(for: message) { conversation.send(message) }
        for conversation in behind {
            conversation.messages.enqueueWhenThereIsRoom(
                message.queued, for: call, isShared: audience.here.count > 1, isFromEventLoop: message.isFromEventLoop)
        }
        hold(message, for: audience.away.filter { !full.contains($0) })
        for peer in full { peers.backlogs?.holdWhenThereIsRoom(message, for: peer, call: call) }
        wait(
            WaitingCall(
                id: call, kind: message.isBroadcast ? .broadcast : .send, peers: behind,
                remaining: behind.count + full.count, deadline: timeout.map { context.now + $0 },
                failure: audience.refusal))
    }

    /// Never waits. A broadcast reaches those who are not too far behind; any other message reaches all or nobody.
    func enqueue(_ message: OutgoingMessage) throws(SessionError) {
        let audience = try audience(of: message)
        let behind = audience.here.filter { $0.queues(message) && !$0.messages.isBelowQueueLimit }
        if behind.isEmpty || message.isBroadcast {
            for conversation in audience.here where !behind.contains(where: { $0 === conversation }) {
                if conversation.queues(message) { conversation.messages.admitWaitingSends(whateverTheRoom: true) }
                conversation.send(message)
            }
            hold(message, for: audience.away)
        }
        if let refusal = audience.refusal { throw refusal }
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

    /// A loss of this side's own leaving is news even to an app that has seen the state change.
    func noteLoss(to peer: PeerID, because error: SessionError, whileLeaving: Bool = false) {
        forgetLoss(of: peer)
        let loss = Loss(peer: peer, cause: error, eventCount: whileLeaving ? .max : peers.inbox.eventCount)
        losses = losses.suffix(ProtocolLimits.unreportedLosses - 1) + [loss]
    }

    /// What the app would never learn of if the session closed now. A peer that has left by itself wanted no more.
    var unheardLoss: SessionError? {
        Self.describe(losses.filter { $0.eventCount > peers.inbox.takenCount && $0.cause.code != .peerLeft })
    }

    func forgetLoss(of peer: PeerID) { losses.removeAll { $0.peer == peer } }

    func waitEnded(for id: CallID, failure: SessionError?) {
        guard var call = calls.remove(id) else { return }
        call.remaining -= 1
        if call.kind != .broadcast || failure?.code == .deadlock { call.failure = call.failure ?? failure }
        wait(call)
    }

    func cancel(_ id: CallID) { withdraw(id, because: .cancelledHere) }

    func advance() {
        for call in calls.values where call.deadline.map({ $0 <= context.now }) == true {
            var late = call.peers.filter { $0.messages.isWaiting(for: call.id) }.map(\.peer)
            late += peers.backlogs?.peers(holdingUp: call.id) ?? []
            let text = "the message was not sent to \(Self.list(late)), whose queue stayed full until the timeout"
            withdraw(call.id, because: SessionError(.timedOut, text))
        }
    }

    /// A broadcast leaves out peers for which the message is too large. In a group, a reliable message is for the
    /// members that are away too.
    private func audience(of message: OutgoingMessage) throws(SessionError) -> Audience {
        let away = message.delivery == .reliable ? peers.backlogs?.awayPeers ?? [] : []
        var audience = Audience()
        func add(_ peer: PeerID) throws(SessionError) {
            if away.contains(peer) { audience.away.append(peer) } else { audience.here.append(try peers.member(peer)) }
        }
        switch message.recipients {
        case .one(let peer):
            try add(peer)
        case .several(let listed):
            var seen: Set<PeerID> = []
            for peer in listed where seen.insert(peer).inserted { try add(peer) }
        case .everyone:
            try peers.checkIsOpen()
            audience = Audience(here: peers.members, away: away)
        }
        var refusal: SessionError?
        audience.here = audience.here.filter { conversation in
            do throws(SessionError) { try conversation.checkSize(of: message.bytes) } catch {
                refusal = refusal ?? error
                return false
            }
            return true
        }
        if let refusal, !message.isBroadcast { throw refusal }
        audience.refusal = refusal
        return audience
    }

    private func answersAtOnce(_ message: OutgoingMessage, for away: PeerID) -> Bool {
        peers.backlogs?.answersAtOnce(message, for: away) ?? true
    }

    private func hold(_ message: OutgoingMessage, for away: [PeerID]) {
        if message.isBroadcast, message.delivery == .reliable { peers.backlogs?.noteBroadcast() }
        for peer in away { peers.backlogs?.hold(message, for: peer) }
    }

    private func wait(_ call: WaitingCall) {
        guard call.remaining == 0 else {
            calls[call.id] = call
            return
        }
        guard case .flush(let peer) = call.kind else { return context.finish(call.id, failure: call.failure) }
        context.finish(call.id, failure: takeLosses(of: peer) ?? call.failure ?? heldMessages(for: peer))
    }

    private func withdraw(_ id: CallID, because error: SessionError) {
        guard let call = calls.remove(id) else { return }
        for conversation in call.peers { conversation.messages.withdraw(id) }
        peers.backlogs?.withdraw(id)
        context.finish(id, failure: error)
    }

    private func takeLosses(of peer: PeerID?) -> SessionError? {
        defer { losses.removeAll { peer == nil || $0.peer == peer } }
        return Self.describe(losses.filter { peer == nil || $0.peer == peer })
    }

    private func heldMessages(for peer: PeerID?) -> SessionError? {
        let owed = peers.backlogs?.owedPeers.filter { peer == nil || $0 == peer } ?? []
        return owed.isEmpty
            ? nil : SessionError(.notConnected, "messages still wait for \(Self.list(owed)) to come back")
    }

    private static func describe(_ losses: [Loss]) -> SessionError? {
        guard let cause = losses.first?.cause else { return nil }
        return SessionError(cause.code, "messages to \(list(losses.map(\.peer))) may not have arrived: \(cause)")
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
