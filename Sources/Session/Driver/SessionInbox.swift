/// A session's events, and the accounts that bound them. It belongs to the lock of `EventLoop.connections`.
final class SessionInbox {
    /// What is owed to whom when the app takes an event. One is queued for each event.
    private enum Debt {
        case none
        case message(Candidate, size: Int)
        case datagram(Candidate, cost: Int)
        case channel(Candidate)
    }

    static let overdue: SessionError = SessionError(
        .busy, "this session takes no more peers until the app reads its events")

    let events: EventQueue<PeerSession.Event> = EventQueue()
    @exclusivity(unchecked) private var debts: Queue<Debt> = Queue()
    private var unreadOtherEvents: Int = 0
    private var unreadCostOfDeparted: Int = 0

    init() {
        events.onTake = { [weak self] _ in self?.settleNextDebt() }
    }

    /// Credit bounds what connected peers leave here. This bounds what peers leave by coming and going.
    var isOverdue: Bool {
        unreadOtherEvents >= ProtocolLimits.unreadEvents
            || unreadCostOfDeparted >= ProtocolLimits.unreadBytesOfDepartedPeers
    }

    func append(_ event: PeerSession.Event) {
        unreadOtherEvents += 1
        debts.append(.none)
        events.append(event)
    }

    func appendMessage(_ bytes: [UInt8], from candidate: Candidate, isDatagram: Bool) {
        guard let sender = candidate.peer, !candidate.hasEnded else { return }
        let cost: Int = bytes.count + ProtocolLimits.messageOverhead
        if isDatagram {
            guard candidate.unreadDatagramCost < ProtocolLimits.unreadDatagramBytes else { return }
            candidate.unreadDatagramCost += cost
        }
        candidate.unreadCost += cost
        debts.append(isDatagram ? .datagram(candidate, cost: cost) : .message(candidate, size: bytes.count))
        events.append(.message(PeerMessage(sender: sender, bytes: bytes, isDatagram: isDatagram)))
    }

    func appendChannel(_ id: UInt32, header: ChannelHeader, from candidate: Candidate, limit: Int) {
        guard let link = candidate.link, let peer = candidate.peer else { return }
        // A channel that the peer has already closed no longer counts on the wire, but its event is still here.
        guard candidate.unreadChannelCount < 2 * limit else { return link.connection.resetChannel(id, .busy) }
        candidate.unreadChannelCount += 1
        candidate.unreadCost += ProtocolLimits.initialChannelWindow
        debts.append(.channel(candidate))
        let stream: PeerStream = PeerStream(link: link, id: id, name: header.name, peer: peer)
        switch header {
        case .stream: events.append(.stream(stream))
        case .file(let offer): events.append(.file(IncomingFile(stream: stream, offer: offer)))
        }
    }

    func noteEnd(of candidate: Candidate) {
        candidate.hasEnded = true
        unreadCostOfDeparted += candidate.unreadCost
    }

    func finish() { events.finish() }

    private func settleNextDebt() {
        switch debts.popFirst() ?? .none {
        case .none:
            unreadOtherEvents -= 1
        case .message(let candidate, let size):
            release(size + ProtocolLimits.messageOverhead, of: candidate)
            candidate.link?.didConsumeMessage(size: size)
        case .datagram(let candidate, let cost):
            release(cost, of: candidate)
            candidate.unreadDatagramCost -= cost
        case .channel(let candidate):
            release(ProtocolLimits.initialChannelWindow, of: candidate)
            candidate.unreadChannelCount -= 1
        }
    }

    private func release(_ cost: Int, of candidate: Candidate) {
        candidate.unreadCost -= cost
        if candidate.hasEnded { unreadCostOfDeparted -= cost }
    }
}
