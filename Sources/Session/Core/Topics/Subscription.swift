/// One loop's subscription to a topic: the values that it has not taken yet, from all publishers.
final class Subscription {
    /// A value, as the app takes it.
    struct Update {
        let sender: PeerID
        let body: Body
    }

    private enum Unread {
        case reliable(Update, ConversationID?)
        /// The value is in `latest`, where a newer one replaces it.
        case latest(PeerID)
    }

    let id: SubscriptionID
    let topic: String
    /// The app wants only the latest values, so a gap need not end its loop.
    let isLatest: Bool
    /// For each publisher, the number of the next reliable value, by which a later conversation can show a gap.
    var positions: RecentPeers<(mark: SessionMark, next: UInt64)> = RecentPeers()
    var windows: SerialTable<Conversation, Window> = SerialTable()
    /// It is set once no more values will come.
    var ending: Result<Void, SessionError>?
    private(set) var unreadCost: Int = 0
    private(set) var unreadLocalCost: Int = 0
    private var unread: Queue<Unread> = Queue()
    private var latest: [PeerID: Body] = [:]

    /// The credit of one publisher's reliable values.
    struct Window {
        var credit: Int = ProtocolLimits.messageWindow
        var owed: Int = 0
    }

    init(_ id: SubscriptionID, topic: String, isLatest: Bool) {
        self.id = id
        self.isLatest = isLatest
        self.topic = topic
    }

    var isEmpty: Bool { unread.isEmpty }

    func replaceLatest(with update: Update) {
        let old = latest.updateValue(update.body, forKey: update.sender)
        unreadCost += update.body.cost - (old?.cost ?? 0)
        if old == nil { unread.append(.latest(update.sender)) }
    }

    /// Without a conversation, the local peer has published it.
    func append(_ update: Update, from conversation: ConversationID?) {
        unreadCost += update.body.cost
        if conversation == nil { unreadLocalCost += update.body.cost }
        unread.append(.reliable(update, conversation))
    }

    /// Also gives the conversation that has earned credit, if one has.
    func take() -> (update: Update, earner: ConversationID?)? {
        switch unread.popFirst() {
        case .reliable(let update, let conversation):
            unreadCost -= update.body.cost
            if conversation == nil { unreadLocalCost -= update.body.cost }
            return (update, conversation)
        case .latest(let sender):
            guard let body = latest.removeValue(forKey: sender) else { return nil }
            unreadCost -= body.cost
            return (Update(sender: sender, body: body), nil)
        case nil:
            return nil
        }
    }
}
