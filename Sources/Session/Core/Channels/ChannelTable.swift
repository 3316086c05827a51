enum ChannelEvent: Equatable {
    case opened(ChannelHeader)
    case data([UInt8])
    /// The peer has ended its direction.
    case finished
    /// The peer has received all of our direction.
    case delivered
    /// Both directions have ended.
    case completed
    case reset(ResetReason, text: String, byPeer: Bool)
}

/// The streams and files of one connection, which take turns on the wire.
struct ChannelTable {
    private var channels: [UInt32: Channel] = [:]
    private var rotation: Queue<UInt32> = Queue()
    /// When each of the peer's channels that the app has not touched yet runs out.
    private var offers: [UInt32: Instant] = [:]
    private var nextOwnID: UInt32
    private var lastPeerID: UInt32 = 0

    init(role: Role) { nextOwnID = role == .inviter ? 1 : 2 }

    var mayWrite: Bool { !rotation.isEmpty }
    var isDrained: Bool { channels.values.allSatisfy(\.isDrained) }
    var nextDeadline: Instant? { offers.isEmpty ? nil : offers.values.min() }

    func hasRoom(_ id: UInt32) -> Bool { channels[id]?.hasRoom ?? true }
    func expiredOffers(at now: Instant) -> [UInt32] { offers.filter { $0.value <= now }.keys.sorted() }

    /// Gives `nil` at the limit.
    mutating func openOwn(limit: Int) -> UInt32? {
        guard channels.keys.count(where: isOwn) < limit, nextOwnID < .max - 2 else { return nil }
        channels[nextOwnID] = Channel()
        defer { nextOwnID += 2 }
        return nextOwnID
    }

    /// Gives `false` at the limit.
    mutating func openPeers(_ id: UInt32, limit: Int, expiry: Instant) throws(SessionError) -> Bool {
        guard !isOwn(id), id > lastPeerID else { throw .violation("channel \(id) was opened out of turn") }
        lastPeerID = id
        guard channels.keys.count(where: { !isOwn($0) }) < limit else { return false }
        (channels[id], offers[id]) = (Channel(), expiry)
        return true
    }

    /// Changes a channel and puts it in the rotation if it can now write. Gives `nil` if the channel is over.
    @discardableResult
    mutating func update<Value, Failure: Error>(
        _ id: UInt32, _ change: (inout Channel) throws(Failure) -> Value
    ) throws(Failure) -> Value? {
        guard let index = channels.index(forKey: id) else { return nil }
        let value: Value = try change(&channels.values[index])
        if channels.values[index].canWrite, !channels.values[index].isScheduled {
            channels.values[index].isScheduled = true
            rotation.append(id)
        }
        return value
    }

    mutating func claim(_ id: UInt32) {
        if !offers.isEmpty { offers[id] = nil }
    }

    /// Gives whether the channel was still open.
    mutating func remove(_ id: UInt32) -> Bool {
        guard let channel = channels.removeValue(forKey: id) else { return false }
        offers[id] = nil
        if channel.isScheduled { rotation.removeAll { $0 == id } }
        return true
    }

    mutating func removeIfOver(_ id: UInt32) -> Bool { channels[id]?.isOver == true && remove(id) }

    /// Lets channels append frames in turn until `output` is `limit` bytes long.
    mutating func write(to output: inout [UInt8], limit: Int) {
        while limit - output.count > Frame.payloadOverhead, let id = rotation.popFirst() {
            update(id) { channel in
                channel.isScheduled = false
                channel.write(id: id, to: &output, limit: limit)
            }
        }
    }

    private func isOwn(_ id: UInt32) -> Bool { id % 2 == nextOwnID % 2 }
}
