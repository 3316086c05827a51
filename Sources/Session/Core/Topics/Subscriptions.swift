/// The subscriptions of one session's app, each of which covers the local peer and every peer that connects.
final class Subscriptions {
    enum Next {
        case update(Subscription.Update)
        case ended(Result<Void, SessionError>)
    }

    private let context: CoreContext
    private let peers: PeerTable
    private let maximumQueuedBytes: Int
    private var subscriptions: SerialTable<Subscription, Subscription> = SerialTable()

    init(to peers: PeerTable, maximumQueuedBytes: Int, context: CoreContext) {
        self.peers = peers
        self.maximumQueuedBytes = maximumQueuedBytes
        self.context = context
    }

    // MARK: From the app

    func subscribe(_ id: SubscriptionID, to topic: String, isLatest: Bool, localValue: Body?) {
        let subscription = Subscription(id, topic: topic, isLatest: isLatest)
        subscriptions[id] = subscription
        guard (try? peers.checkIsOpen()) != nil else { return end(subscription, .success(())) }
        do { try Parcel.Head.check(name: topic, of: "topic") } catch { return end(subscription, .failure(error)) }
        guard live.count <= ProtocolLimits.subscriptionsPerPeer else {
            let text =
                "a session has at most \(ProtocolLimits.subscriptionsPerPeer) subscriptions; end some loops first"
            return end(subscription, .failure(SessionError(.limitExceeded, text)))
        }
        if let localValue { subscription.replaceLatest(with: .init(sender: context.identity.peerID, body: localValue)) }
        for conversation in peers.members { begin(subscription, in: conversation) }
    }

    func unsubscribe(_ id: SubscriptionID) {
        if let subscription = subscriptions.remove(id) { end(subscription, .success(())) }
    }

    /// Gives `nil` if the app has to wait for `updatesWaiting`.
    func take(from id: SubscriptionID) -> Next? {
        guard let subscription = subscriptions[id] else { return .ended(.success(())) }
        guard let (update, earner) = subscription.take() else { return subscription.ending.map(Next.ended) }
        guard let earner, let conversation = peers.allConversations[earner] else { return .update(update) }
        subscription.windows.update(earner) { $0.owed += update.body.cost }
        grantCredit(of: subscription, in: conversation, ifOwing: ProtocolLimits.creditBatch)
        return .update(update)
    }

    func publishLocally(_ body: Body, on topic: String, isLatest: Bool) {
        let update = Subscription.Update(sender: context.identity.peerID, body: body)
        for subscription in subscriptions.values where subscription.ending == nil && subscription.topic == topic {
            if !isLatest, subscription.unreadLocalCost >= maximumQueuedBytes {
                fail(subscription, .tooFarBehind, "fell too far behind \(update.sender.displayName)")
            } else {
                deliver(update, to: subscription, isLatest: isLatest, from: nil)
            }
        }
    }

    func close() {
        for subscription in live { end(subscription, .success(())) }
    }

    // MARK: From publishers

    func noteStart(of conversation: Conversation) {
        for subscription in live { begin(subscription, in: conversation) }
    }

    /// A publisher that is leaving has to see that a slow reader still reads.
    func grantOwedCredit(in conversation: Conversation) {
        for subscription in subscriptions.values { grantCredit(of: subscription, in: conversation, ifOwing: 1) }
    }

    func noteEnd(of conversation: Conversation, because cause: SessionError) {
        for subscription in subscriptions.values where subscription.windows.remove(conversation.id) != nil {
            // A publisher that has given up may never come back to show the gap.
            guard cause.code == .tooSlow, !conversation.isDraining, !subscription.isLatest,
                subscription.positions[conversation.peer]?.next ?? 0 > 0
            else { continue }
            fail(subscription, .tooSlow, "may have missed values: \(cause)")
        }
    }

    func receive(_ parcel: Parcel, in conversation: Conversation) {
        guard let subscription = subscriptions[SubscriptionID(number: parcel.head.subject)],
            let window = subscription.windows[conversation.id], !conversation.isDraining
        else { return }
        let (peer, mark) = (conversation.peer, conversation.resumption.peerMark)
        switch parcel.head.kind {
        case .subscribed:
            if !subscription.isLatest, let known = subscription.positions[peer], known.mark == mark,
                known.next < parcel.head.amount
            {
                let count = parcel.head.amount - known.next
                return fail(subscription, .connectionLost, "missed \(count) values while \(peer.displayName) was gone")
            }
            subscription.positions[peer] = (mark, parcel.head.amount)
        case .value where parcel.head.isLatest:
            var taken = Parcel(.taken, parcel.head.subject)
            taken.head.isLatest = true
            tell(conversation, taken)
            deliver(.init(sender: peer, body: parcel.body), to: subscription, isLatest: true, from: conversation.id)
        case .value:
            guard window.credit > 0 else {
                return conversation.carrier.close(.violation, because: .violation("a value came without credit"))
            }
            subscription.windows[conversation.id]?.credit -= parcel.body.cost
            subscription.positions[peer]?.next &+= 1
            deliver(.init(sender: peer, body: parcel.body), to: subscription, isLatest: false, from: conversation.id)
        default:
            switch FeedEnding(rawValue: parcel.head.amount) {
            case .tooFarBehind: fail(subscription, .tooFarBehind, "fell too far behind \(peer.displayName)")
            case .tooLarge:
                fail(subscription, .messageTooLarge, "cannot take a value of \(peer.displayName) that large")
            case .tooMany, nil: fail(subscription, .limitExceeded, "was refused by \(peer.displayName)")
            }
        }
    }

    // MARK: Steps

    private var live: [Subscription] { subscriptions.values.filter { $0.ending == nil } }

    private func begin(_ subscription: Subscription, in conversation: Conversation) {
        guard conversation.takesParcels, subscription.windows[conversation.id] == nil else { return }
        subscription.windows[conversation.id] = Subscription.Window()
        tell(conversation, Parcel(.subscribe, subscription.id.number, name: subscription.topic))
    }

    private func grantCredit(of subscription: Subscription, in conversation: Conversation, ifOwing least: Int) {
        guard let window = subscription.windows[conversation.id], window.owed >= least else { return }
        tell(conversation, Parcel(.taken, subscription.id.number, amount: UInt64(window.owed)))
        subscription.windows[conversation.id] = Subscription.Window(credit: window.credit + window.owed)
    }

    private func deliver(
        _ update: Subscription.Update, to subscription: Subscription, isLatest: Bool, from conversation: ConversationID?
    ) {
        if subscription.isEmpty { context.emit(.updatesWaiting(subscription.id)) }
        if isLatest {
            subscription.replaceLatest(with: update)
        } else {
            subscription.append(update, from: conversation)
        }
        // Credit bounds what connected peers leave here. This bounds what peers leave by coming and going.
        guard subscription.unreadCost - update.body.cost > ProtocolLimits.unreadBytesOfDepartedPeers else { return }
        fail(subscription, .tooFarBehind, "has left too many values unread")
    }

    private func fail(_ subscription: Subscription, _ code: SessionError.Code, _ text: String) {
        end(subscription, .failure(SessionError(code, "the subscription to \(subscription.topic) \(text)")))
    }

    private func end(_ subscription: Subscription, _ ending: Result<Void, SessionError>) {
        guard subscription.ending == nil else { return }
        subscription.ending = ending
        for conversation in peers.allConversations.values where subscription.windows.remove(conversation.id) != nil {
            tell(conversation, Parcel(.unsubscribe, subscription.id.number))
        }
        context.emit(.updatesWaiting(subscription.id))
    }

    private func tell(_ conversation: Conversation, _ parcel: Parcel) {
        conversation.parcels.send(parcel, in: conversation.parcels.commonLane)
    }
}
