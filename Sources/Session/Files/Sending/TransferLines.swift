/// Makes a session's outgoing transfers wait, in order, for a channel to their peer. One that waits holds no
/// descriptor.
final class TransferLines: Sendable {
    private struct Line {
        let channels: AsyncSemaphore
        /// The transfers that run or wait.
        var length: Int = 0
        var endedCount: Int = 0
    }

    private let limit: Int
    private let lines: Guarded<[Fingerprint: Line]> = Guarded([:])

    init(limit: Int) { self.limit = limit }

    /// Streams and the peer's own limit can leave fewer channels than ours. So a transfer that finds none runs again
    /// after another has ended, and throws `limitExceeded` only if it was alone.
    func run<Value>(to peer: PeerID, _ transfer: () async throws -> Value) async throws -> Value {
        let key = peer.fingerprint
        let channels = join(key)
        defer { leave(key) }
        while true {
            let value: Value? = try await channels.withPermit {
                let endedBefore = lines.withLock { $0[key]?.endedCount }
                defer { lines.withLock { $0[key]?.endedCount += 1 } }
                do {
                    return try await transfer()
                } catch let error as SessionError where error.code == .limitExceeded {
                    let others = channels.holderCount - 1
                    guard others > 0 || lines.withLock({ $0[key]?.endedCount }) != endedBefore else { throw error }
                    channels.limit = others
                    return nil
                }
            }
            if let value { return value }
        }
    }

    private func join(_ key: Fingerprint) -> AsyncSemaphore {
        lines.withLock { lines in
            var line = lines[key] ?? Line(channels: AsyncSemaphore(limit: limit))
            line.length += 1
            lines[key] = line
            return line.channels
        }
    }

    private func leave(_ key: Fingerprint) {
        lines.withLock { lines in
            lines[key]?.length -= 1
            if lines[key]?.length == 0 { lines[key] = nil }
        }
    }
}
