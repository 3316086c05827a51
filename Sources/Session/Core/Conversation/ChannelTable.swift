/// The streams and files of one peer, which share the wire in rotation.
struct ChannelTable {
    private var channels: [UInt32: Channel] = [:]
    private var rotation: Queue<UInt32> = Queue()
    private var nextOwnID: UInt32
    private var lastPeerID: UInt32 = 0
    private var spareWindow: Int = ProtocolLimits.sharedWindowGrowth

    init(role: Role) { nextOwnID = role == .inviter ? 1 : 2 }

    var mayWrite: Bool { !rotation.isEmpty }
    var isDrained: Bool { channels.values.allSatisfy(\.isDrained) }
    var isEmpty: Bool { channels.isEmpty }
    var ids: [UInt32] { channels.keys.sorted() }

    func hasRoom(_ id: UInt32) -> Bool { channels[id]?.hasRoom ?? true }
    func contains(_ id: UInt32) -> Bool { channels[id] != nil }
    func isReleased(_ id: UInt32) -> Bool { channels[id]?.isReleased ?? false }
    func isCutShort(_ id: UInt32) -> Bool { channels[id]?.isCutShort ?? false }
    func isOver(_ id: UInt32) -> Bool { channels[id]?.isOver ?? false }

    /// Gives `nil` at the limit.
    mutating func openOwn(_ channel: Channel, limit: Int) -> UInt32? {
        guard channels.keys.count(where: isOwn) < limit, nextOwnID < .max - 2 else { return nil }
        channels[nextOwnID] = channel
        defer { nextOwnID += 2 }
        return nextOwnID
    }

    /// Gives `false` at the limit.
    mutating func openPeers(_ id: UInt32, _ channel: Channel, limit: Int) throws(SessionError) -> Bool {
        guard !isOwn(id), id > lastPeerID else { throw .violation("channel \(id) was opened out of order") }
        lastPeerID = id
        guard channels.keys.count(where: { !isOwn($0) }) < limit else { return false }
        channels[id] = channel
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

    /// Notes that the app has read, and gives the credit to send if it is time.
    mutating func didConsume(_ byteCount: Int, on id: UInt32, at now: Instant, roundTrip: TimeSpan) -> UInt32? {
        guard let index = channels.index(forKey: id) else { return nil }
        let growth = channels.values[index].window.growth
        defer { spareWindow -= channels.values[index].window.growth - growth }
        return channels.values[index].didConsume(byteCount, at: now, roundTrip: roundTrip, spare: spareWindow)
    }

    /// Gives whether the channel was still open.
    mutating func remove(_ id: UInt32) -> Bool {
        guard let channel = channels.removeValue(forKey: id) else { return false }
        spareWindow += channel.window.growth
        if channel.isScheduled { rotation.removeAll { $0 == id } }
        return true
    }

    /// Lets channels append frames one after the other until `output` is `limit` bytes long.
    mutating func write(to output: inout [UInt8], limit: Int, log: inout FrameLog) {
        while limit - output.count > Frame.payloadOverhead, let id = rotation.popFirst() {
            update(id) { channel in
                channel.isScheduled = false
                channel.write(id: id, to: &output, limit: limit, log: &log)
            }
        }
    }

    private func isOwn(_ id: UInt32) -> Bool { id % 2 == nextOwnID % 2 }
}
