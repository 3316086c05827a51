/// The publisher's end of one subscription: the values that wait, and the subscriber's word that lets them go.
final class Feed {
    let id: UInt64
    let topic: String
    let conversation: Conversation
    private(set) var waitingCost: Int = 0
    private let lane: ParcelSender.Lane = ParcelSender.Lane()
    private var waiting: Queue<Body> = Queue()
    private var credit: Int = ProtocolLimits.messageWindow
    private var isLatestUnderWay: Bool = false
    private var waitingLatest: Body? {
        didSet { parcels.heldCount.latest += (waitingLatest == nil ? 0 : 1) - (oldValue == nil ? 0 : 1) }
    }

    init(_ id: UInt64, topic: String, in conversation: Conversation) {
        self.id = id
        self.topic = topic
        self.conversation = conversation
    }

    private var parcels: ParcelSender { conversation.parcels }

    var isWritten: Bool { lane.isWritten }

    func begin(reliableCount: UInt64) { parcels.send(Parcel(.subscribed, id, amount: reliableCount), in: lane) }

    func replaceLatest(with body: Body) {
        waitingLatest = body
        sendWhatMayGo()
    }

    func append(_ body: Body) {
        waiting.append(body)
        waitingCost += body.cost
        parcels.heldCount.reliable += 1
        sendWhatMayGo()
    }

    func noteTaken(_ head: Parcel.Head) {
        // A subscriber cannot have taken what is not written yet, and must not make the lane grow by saying so.
        if head.isLatest {
            isLatestUnderWay = isLatestUnderWay && lane.holdsLatest
        } else {
            let room = ProtocolLimits.messageWindow - lane.reliableCost
            credit = min(room, ProtocolLimits.credit(credit, adding: UInt32(clamping: head.amount)))
        }
        sendWhatMayGo()
    }

    /// What is already in the lane arrives before the reason.
    func end(_ reason: FeedEnding) {
        dropWaiting()
        parcels.send(Parcel(.ended, id, amount: reason.rawValue), in: lane)
    }

    func withdraw() {
        dropWaiting()
        parcels.withdraw(lane)
    }

    private func dropWaiting() {
        parcels.heldCount.reliable -= waiting.count
        (waiting, waitingCost) = (Queue(), 0)
        waitingLatest = nil
    }

    private func sendWhatMayGo() {
        while credit > 0, let body = waiting.popFirst() {
            credit -= body.cost
            waitingCost -= body.cost
            parcels.heldCount.reliable -= 1
            parcels.send(Parcel(.value, id, body: body), in: lane)
        }
        guard !isLatestUnderWay, let body = waitingLatest.take() else { return }
        isLatestUnderWay = true
        var parcel = Parcel(.value, id, body: body)
        parcel.head.isLatest = true
        parcels.send(parcel, in: lane)
    }
}
