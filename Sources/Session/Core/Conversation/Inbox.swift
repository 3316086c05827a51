/// Puts a session's events in order, and bounds those that the app has not taken.
final class Inbox {
    /// One for each event that waits.
    private enum Unread {
        case report
        case message(ConversationID, cost: Int)
        case datagram(ConversationID, cost: Int)
        case channel(ConversationID)
    }

    /// What one peer has left here.
    private struct Account {
        var cost: Int = 0
        var datagramCost: Int = 0
        var channelCount: Int = 0
        var hasDeparted: Bool = false
    }

    let sessionID: SessionID
    private let context: CoreContext
    // Each message touches these, and no access to them spans a call.
    @exclusivity(unchecked) private var unread: Queue<Unread> = Queue()
    @exclusivity(unchecked) private var accounts: SerialTable<Conversation, Account> = SerialTable()
    @exclusivity(unchecked) private var unreadMessageCost: Int = 0
    /// How many events the app has taken so far.
    private(set) var takenCount: UInt64 = 0
    private var reportCount: Int = 0
    private var costOfDeparted: Int = 0
    private var series: SeriesMemory

    init(of session: SessionID, context: CoreContext) {
        sessionID = session
        self.context = context
        series = SeriesMemory(randomBytes: context.randomBytes)
    }

    var instance: [UInt8] { series.instance }

    /// Whether so much lies unread that a peer may soon have to wait for credit.
    var isFillingUp: Bool { unreadMessageCost >= ProtocolLimits.messageWindow / 2 }

    func isFillingUp(by conversation: ConversationID) -> Bool {
        accounts[conversation]?.cost ?? 0 >= ProtocolLimits.messageWindow / 2
    }

    /// How many events there have been so far.
    var eventCount: UInt64 { takenCount + UInt64(unread.count) }

    /// Credit bounds what connected peers leave here. This bounds what peers leave by coming and going.
    var isOverdue: Bool {
        reportCount >= ProtocolLimits.unreadEvents || costOfDeparted >= ProtocolLimits.unreadBytesOfDepartedPeers
    }

    func report(_ peer: PeerID, _ state: PeerState) { report(.state(sessionID, peer, state)) }
    func report(_ credentials: PeerCredentials) { report(.handshake(sessionID, credentials)) }

    func reportRestart(of peer: PeerID) { report(.restarted(sessionID, peer)) }
    func reportMissed(_ count: Int, from peer: PeerID) { report(.missed(sessionID, peer, count: count)) }

    /// Gives `false`, and reports nothing, while the app is far behind or has said goodbye to the peer.
    func reportInterruption(of peer: PeerID, by conversation: ConversationID) -> Bool {
        guard reportCount < ProtocolLimits.unreadEvents / 2, accounts[conversation]?.hasDeparted == false else {
            return false
        }
        report(.interrupted(sessionID, peer))
        return true
    }

    func reportRestoration(of peer: PeerID, by conversation: ConversationID) {
        if accounts[conversation]?.hasDeparted == false { report(.restored(sessionID, peer)) }
    }

    func seriesPosition(of peer: PeerID, in id: UInt64) -> SeriesMemory.Position {
        series.position(of: peer.fingerprint, in: id)
    }

    func forgottenCalls(of peer: PeerID, mark: SessionMark) -> UInt64? {
        series.forgottenCalls(of: peer.fingerprint, mark: mark)
    }

    func noteForgottenCalls(upTo number: UInt64, of peer: PeerID, mark: SessionMark) {
        series.noteForgottenCalls(upTo: number, of: peer.fingerprint, mark: mark)
    }

    func openAccount(for conversation: ConversationID) { accounts[conversation] = Account() }

    func noteDeparture(of conversation: ConversationID) {
        guard var account = accounts[conversation], !account.hasDeparted else { return }
        account.hasDeparted = true
        costOfDeparted += account.cost
        accounts[conversation] = account.cost > 0 ? account : nil
    }

    func deliver(_ bytes: consuming [UInt8], from peer: PeerID, by conversation: ConversationID) {
        let cost = ProtocolLimits.cost(ofMessageSize: bytes.count)
        accounts.update(conversation) { $0.cost += cost }
        unreadMessageCost += cost
        unread.append(.message(conversation, cost: cost))
        context.emit(.message(sessionID, PeerMessage(sender: peer, bytes: bytes)))
    }

    /// Datagrams use no credit, so they are dropped while the app is far behind.
    func deliver(datagram bytes: [UInt8], from peer: PeerID, by conversation: ConversationID) {
        guard let account = accounts[conversation], account.datagramCost < ProtocolLimits.unreadDatagramBytes else {
            return
        }
        let cost = ProtocolLimits.cost(ofMessageSize: bytes.count)
        accounts[conversation]?.cost += cost
        accounts[conversation]?.datagramCost += cost
        unread.append(.datagram(conversation, cost: cost))
        context.emit(.message(sessionID, PeerMessage(sender: peer, bytes: bytes, isDatagram: true)))
    }

    /// Gives `false` at the limit. A channel that the peer has already reset still counts here.
    func deliver(_ stream: StreamID, header: ChannelHeader, from peer: PeerID, limit: Int) -> Bool {
        guard let account = accounts[stream.conversation], account.channelCount < limit else { return false }
        accounts[stream.conversation]?.cost += ProtocolLimits.initialChannelWindow
        accounts[stream.conversation]?.channelCount += 1
        unread.append(.channel(stream.conversation))
        context.emit(.channelOpened(stream, peer, header))
        return true
    }

    /// The app has taken the oldest events. Gives the credit that their senders have earned.
    func didTakeEvents(count: Int) -> [(conversation: ConversationID, cost: Int)] {
        var earned: [(conversation: ConversationID, cost: Int)] = []
        takenCount += UInt64(count)
        for _ in 0..<count {
            switch unread.popFirst() {
            case .report:
                reportCount -= 1
            case .message(let conversation, let cost):
                unreadMessageCost -= cost
                if earned.last?.conversation == conversation {
                    earned[earned.count - 1].cost += cost
                } else {
                    earned.append((conversation, cost))
                }
            case .datagram(let conversation, let cost):
                accounts[conversation]?.datagramCost -= cost
                release(cost, of: conversation)
            case .channel(let conversation):
                accounts[conversation]?.channelCount -= 1
                release(ProtocolLimits.initialChannelWindow, of: conversation)
            case nil:
                break
            }
        }
        for (conversation, cost) in earned { release(cost, of: conversation) }
        return earned
    }

    /// The app will never take these reports. The oldest unread event has position 0.
    func forgetReports(at positions: Set<Int>) {
        unread.remove(at: positions)
        reportCount -= positions.count
    }

    private func report(_ event: AppEvent) {
        reportCount += 1
        unread.append(.report)
        context.emit(event)
    }

    private func release(_ cost: Int, of conversation: ConversationID) {
        accounts.update(conversation) { $0.cost -= cost }
        guard costOfDeparted > 0, let account = accounts[conversation], account.hasDeparted else { return }
        costOfDeparted -= cost
        if account.cost == 0 { accounts.remove(conversation) }
    }
}
