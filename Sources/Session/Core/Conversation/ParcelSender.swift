/// The parcels on their way to one peer. Those in one lane keep their order, and the lanes share the wire evenly.
final class ParcelSender {
    final class Lane {
        fileprivate var parcels: Queue<Parcel> = Queue()
        /// Set while the first parcel is partly written.
        fileprivate var progress: (number: UInt32, offset: Int)?
        fileprivate var isScheduled: Bool = false
        /// How many frames the peer has received once it has all that was written of this lane.
        fileprivate(set) var frameCount: UInt64 = 0

        /// Of the values that are not completely written.
        fileprivate(set) var reliableCost: Int = 0
        fileprivate(set) var holdsLatest: Bool = false

        var reservation: AnyObject?

        var isWritten: Bool { parcels.isEmpty }
    }

    /// A lane's share of a record is never less, so that a small parcel goes in one piece.
    private static let smallestShare: Int = 1024

    /// Answers to a burst share a write, but not so many that the peer has nothing to do meanwhile.
    private static let burstSize: Int = ProtocolLimits.callsPerPeer / 2

    /// For the small parcels that belong to no call or feed.
    let commonLane: Lane = Lane()
    /// For the streams of all layers.
    let layerLane: Lane = Lane()
    /// Values that wait for the subscriber's word before they get here.
    var heldCount: (reliable: Int, latest: Int) = (0, 0)
    private(set) var unwrittenReplyCount: Int = 0
    private let carrier: Carrier
    private var rotation: Queue<Lane> = Queue()
    private var unfinished: Allowance = Allowance(count: ProtocolLimits.unfinishedParcels)
    private var expectedCount: Int = 0
    private var gatheredCount: Int = 0
    private var lastNumber: UInt32 = 0
    private var unwrittenAnswerCount: Int = 0
    private var unwrittenReliableCount: Int = 0
    private var framesWithLastReliable: UInt64 = 0

    init(over carrier: Carrier) { self.carrier = carrier }

    var canWrite: Bool { !rotation.isEmpty }
    var isDrained: Bool { rotation.isEmpty && heldCount == (0, 0) }
    var hasUnfinished: Bool { unfinished.count > 0 }
    var hasWrittenAllReliable: Bool { heldCount.reliable == 0 && unwrittenReliableCount == 0 }
    /// Whether the peer may lack a value of a reliable topic.
    var owesDelivery: Bool { !hasWrittenAllReliable || !carrier.hasConfirmed(frameCount: framesWithLastReliable) }

    func send(_ parcel: consuming Parcel, in lane: Lane) {
        count(parcel, in: lane, by: 1)
        guard unwrittenAnswerCount <= ProtocolLimits.controlQueueLength else { return carrier.closeForUnreadAnswers() }
        let isAnswer = parcel.head.kind == .call || parcel.head.kind == .reply
        lane.parcels.append(parcel)
        schedule(lane)
        guard isAnswer, expectedCount > 0 else { return carrier.askToWrite(.batched) }
        expectedCount -= 1
        gatheredCount += 1
        if expectedCount > 0, gatheredCount < Self.burstSize {
            carrier.askToWrite(.gathered)
        } else {
            carrier.connection?.flush()
        }
    }

    /// A call has come, which gets a reply, or a reply, whose caller may well call again.
    func expectAnswer() { expectedCount = min(expectedCount + 1, ProtocolLimits.callsPerPeer) }

    /// The rest of the burst has not come in time, and later calls must not wait for it.
    func stopExpecting() { expectedCount = 0 }

    /// Drops all of a lane that is not completely written.
    func withdraw(_ lane: Lane) {
        if let (number, _) = lane.progress.take(), let parcel = lane.parcels.first {
            unfinished.giveBack(parcel.bytes.count)
            carrier.send(.parcelDrop(number: number))
        }
        while let parcel = lane.parcels.popFirst() { count(parcel, in: lane, by: -1) }
        if lane.isScheduled { rotation.removeAll { $0 === lane } }
        lane.isScheduled = false
    }

    /// Appends frames until `output` is about `limit` bytes long. Gives whether any parcel went in one piece.
    func write(to output: inout [UInt8], limit: Int, log: inout FrameLog) -> Bool {
        gatheredCount = 0
        var (wroteWholeParcel, idleLanes) = (false, 0)
        while idleLanes < rotation.count, let lane = rotation.first, let parcel = lane.parcels.first {
            let room = limit - output.count - parcel.head.encodedSize
            guard room > 0 else { break }
            let share = min(room, max(room / rotation.count, Self.smallestShare))
            let start = output.count
            if writePiece(of: parcel, in: lane, size: share, to: &output, log: &log) { wroteWholeParcel = true }
            idleLanes = output.count == start ? idleLanes + 1 : 0
            _ = rotation.popFirst()
            lane.isScheduled = false
            schedule(lane)
        }
        return wroteWholeParcel
    }

    private func writePiece(of parcel: Parcel, in lane: Lane, size: Int, to output: inout [UInt8], log: inout FrameLog)
        -> Bool
    {
        let total = parcel.bytes.count
        let (number, offset) = lane.progress ?? (lastNumber &+ 1, 0)
        let piece = parcel.bytes[offset..<min(total, offset + size)]
        let isWhole = piece.count == total
        if lane.progress != nil {
            log.write(.parcelMore(number: number, piece), to: &output)
        } else {
            guard isWhole || unfinished.admits(total) else { return false }
            if !isWhole { unfinished.take(total) }
            lastNumber = number
            log.write(.parcel(number: number, size: UInt32(total), parcel.head, piece), to: &output)
        }
        lane.progress = piece.endIndex < total ? (number, piece.endIndex) : nil
        guard lane.progress == nil else { return false }
        if !isWhole { unfinished.giveBack(total) }
        _ = lane.parcels.popFirst()
        count(parcel, in: lane, by: -1)
        lane.frameCount = log.sentCount
        if parcel.head.kind == .value, !parcel.head.isLatest { framesWithLastReliable = log.sentCount }
        return isWhole
    }

    private func schedule(_ lane: Lane) {
        guard !lane.isScheduled, !lane.isWritten else { return }
        lane.isScheduled = true
        rotation.append(lane)
    }

    private func count(_ parcel: borrowing Parcel, in lane: Lane, by change: Int) {
        switch parcel.head.kind {
        case .reply:
            unwrittenReplyCount += change
            unwrittenAnswerCount += change
        case .subscribed, .taken, .ended: unwrittenAnswerCount += change
        case .value where parcel.head.isLatest: lane.holdsLatest = change > 0
        case .value:
            unwrittenReliableCount += change
            lane.reliableCost += change * parcel.body.cost
        case .layer: lane.reliableCost += change * parcel.body.cost
        case .call, .cancel, .subscribe, .unsubscribe, .unknown: break
        }
    }
}
