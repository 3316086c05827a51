/// The numbered frames that the peer has not confirmed, which a new connection has to carry again.
///
/// Small frames lie in one buffer, since a copy costs less than a reference. Large ones share the app's arrays.
struct FrameLog {
    private struct Entry {
        let size: Int
        /// How much of it is in `buffer`. The rest is in `payloads`.
        let bufferedSize: Int
    }

    private static let largestCopiedPayload: Int = 512

    private var entries: Queue<Entry> = Queue()
    private var buffer: [UInt8] = []
    private var bufferStart: Int = 0
    private var payloads: Queue<ArraySlice<UInt8>> = Queue()
    /// The newest frames, which the present connection has still to carry.
    private var toReplay: Queue<[UInt8]> = Queue()
    private(set) var confirmedCount: UInt64 = 0
    private(set) var cost: Int = 0

    var sentCount: UInt64 { confirmedCount + UInt64(entries.count) }
    var isEmpty: Bool { entries.isEmpty }
    var isReplaying: Bool { !toReplay.isEmpty }

    /// Keeps the frame that `output` ends with. It begins at `start`, and ends with `payload`.
    private mutating func keep(from start: Int, of output: borrowing [UInt8], payload: ArraySlice<UInt8> = []) {
        let size = output.count - start
        let isShared = payload.count > Self.largestCopiedPayload
        let bufferedSize = isShared ? size - payload.count : size
        output.withUnsafeBufferPointer {
            buffer.append(contentsOf: UnsafeBufferPointer(rebasing: $0[start..<start + bufferedSize]))
        }
        if isShared { payloads.append(payload) }
        entries.append(Entry(size: size, bufferedSize: bufferedSize))
        cost += ProtocolLimits.cost(ofMessageSize: size)
    }

    @inline(__always)
    mutating func write(_ kind: Frame.Kind, number: UInt32, _ bytes: ArraySlice<UInt8>, to output: inout [UInt8]) {
        let start = output.count
        output.appendPayloadFrame(kind, number: number, bytes)
        keep(from: start, of: output, payload: bytes)
    }

    mutating func write(_ frame: Frame, to output: inout [UInt8]) {
        let start = output.count
        frame.write(to: &output)
        switch frame {
        case .more(let bytes), .parcel(_, _, _, let bytes), .parcelMore(_, let bytes):
            keep(from: start, of: output, payload: bytes)
        default: keep(from: start, of: output)
        }
    }

    func check(_ count: UInt64, mayBeOld: Bool = false) throws(SessionError) {
        guard count <= sentCount else {
            throw .violation("the peer claims to have received \(count) frames, and only \(sentCount) were sent")
        }
        guard count >= confirmedCount || mayBeOld else { throw .violation("the peer's count of frames went down") }
    }

    mutating func confirm(_ count: UInt64) throws(SessionError) {
        try check(count)
        guard count <= sentCount - UInt64(toReplay.count) else {
            throw .violation("the peer confirms frames that it has not been sent again yet")
        }
        while confirmedCount < count, let entry = entries.popFirst() {
            confirmedCount += 1
            cost -= ProtocolLimits.cost(ofMessageSize: entry.size)
            bufferStart += entry.bufferedSize
            if entry.bufferedSize < entry.size { _ = payloads.popFirst() }
        }
        guard bufferStart * 2 >= buffer.count else { return }
        buffer.removeFirst(bufferStart)
        bufferStart = 0
    }

    /// Starts over, on a new connection, after the frames that the peer has.
    mutating func rewind(to count: UInt64) throws(SessionError) {
        try check(count)
        toReplay = Queue()
        try confirm(count)
        var (start, shared) = (bufferStart, payloads)
        for entry in entries.elements {
            let rest = entry.bufferedSize < entry.size ? shared.popFirst() : nil
            toReplay.append(Array(buffer[start..<start + entry.bufferedSize]) + (rest ?? []))
            start += entry.bufferedSize
        }
    }

    /// Appends frames until `output` is `goal` bytes long. The last may pass that, but not `limit`.
    mutating func replay(to output: inout [UInt8], goal: Int, limit: Int) {
        while output.count < goal, let frame = toReplay.first, output.count + frame.count <= limit {
            output += frame
            _ = toReplay.popFirst()
        }
    }
}
