/// Why a publisher ends a subscription.
enum FeedEnding: UInt64 {
    case tooFarBehind, tooLarge, tooMany
}

/// What one session publishes, and the feeds through which its peers' subscriptions get it.
final class Publications {
    private struct Topic {
        /// The last value that was published as `latest`.
        var current: Body?
        var reliableCount: UInt64 = 0
        var feeds: [Feed] = []

        var isUnused: Bool { current == nil && reliableCount == 0 && feeds.isEmpty }
    }

    private let maximumQueuedBytes: Int
    private let context: CoreContext
    private var topics: [String: Topic] = [:]
    private var feeds: SerialTable<Conversation, [UInt64: Feed]> = SerialTable()
    /// Feeds that have ended count against their peer's limit until it has read what they had in their lanes.
    private var ending: [Feed] = []

    init(maximumQueuedBytes: Int, context: CoreContext) {
        self.maximumQueuedBytes = maximumQueuedBytes
        self.context = context
    }

    func current(on name: String) -> Body? { topics[name]?.current }

    func publish(_ body: Body, on name: String, isLatest: Bool) {
        if isLatest {
            topics[name, default: Topic()].current = body
        } else {
            topics[name, default: Topic()].reliableCount += 1
        }
        for feed in topics[name]?.feeds ?? [] where !feed.conversation.isDraining {
            pass(body, to: feed, isLatest: isLatest)
        }
    }

    func receiveSubscribe(_ head: Parcel.Head, in conversation: Conversation) {
        let parcels = conversation.parcels
        let others = feeds[conversation.id] ?? [:]
        ending.removeAll(where: \.isWritten)
        let count = others.count + ending.count { $0.conversation === conversation }
        guard count < ProtocolLimits.subscriptionsPerPeer, others[head.subject] == nil else {
            return parcels.send(
                Parcel(.ended, head.subject, amount: FeedEnding.tooMany.rawValue), in: parcels.commonLane)
        }
        let feed = Feed(head.subject, topic: head.name, in: conversation)
        feeds[conversation.id] = others.merging([feed.id: feed]) { $1 }
        topics[head.name, default: Topic()].feeds.append(feed)
        feed.begin(reliableCount: topics[head.name]?.reliableCount ?? 0)
        if let current = current(on: head.name) { pass(current, to: feed, isLatest: true) }
    }

    func receiveUnsubscribe(_ id: UInt64, in conversation: Conversation) {
        guard let feed = feeds[conversation.id]?[id] else { return }
        remove(feed)
        feed.withdraw()
    }

    func receiveTaken(_ head: Parcel.Head, in conversation: Conversation) {
        feeds[conversation.id]?[head.subject]?.noteTaken(head)
    }

    func noteEnd(of conversation: Conversation) {
        for feed in feeds[conversation.id].map({ Array($0.values) }) ?? [] { remove(feed) }
        feeds.remove(conversation.id)
        ending.removeAll { $0.conversation === conversation }
    }

    private func pass(_ body: Body, to feed: Feed, isLatest: Bool) {
        if body.bytes.count > feed.conversation.maximumMessageSize {
            // A later value may fit, and this one would end every new subscription too.
            guard isLatest else { return end(feed, .tooLarge) }
            context.log(
                .warning, "a value of \(feed.topic) is too large for \(feed.conversation.peer), and was skipped")
        } else if isLatest {
            feed.replaceLatest(with: body)
        } else if feed.waitingCost >= maximumQueuedBytes {
            end(feed, .tooFarBehind)
        } else {
            feed.append(body)
        }
    }

    private func end(_ feed: Feed, _ reason: FeedEnding) {
        remove(feed)
        feed.end(reason)
        ending.append(feed)
    }

    private func remove(_ feed: Feed) {
        feeds.update(feed.conversation.id) { $0[feed.id] = nil }
        topics[feed.topic]?.feeds.removeAll { $0 === feed }
        if topics[feed.topic]?.isUnused == true { topics[feed.topic] = nil }
    }
}
