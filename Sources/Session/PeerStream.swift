/// A named, two-way byte stream to one peer, with flow control of its own.
///
/// It stays open until both sides have called `finish()`, either calls `cancel()`, or the connection ends. Iterating over
/// it gives what `read()` gives.
public final class PeerStream: AsyncSequence, @unchecked Sendable {
    /// The iterator of a `PeerStream`.
    public struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate let stream: PeerStream

        /// The next bytes, or `nil` after the peer has finished.
        public mutating func next() async throws -> [UInt8]? { try await stream.read() }
    }

    /// The name that the opener gave it.
    public let name: String
    /// The other side.
    public let peer: PeerID

    // What follows belongs to the loop's lock.
    private let link: Link
    private let id: UInt32
    private var unread: [[UInt8]] = []
    private var hasPeerFinished: Bool = false
    private var hasFinished: Bool = false
    private var isDelivered: Bool = false
    private var isOver: Bool = false
    private var flushers: [Waiter<Void>] = []
    private var endError: SessionError?
    private var readers: [Waiter<Void>] = []
    private var writers: Queue<(bytes: [UInt8], waiter: Waiter<Void>)> = Queue()
    private var endWaiters: [Waiter<Void>] = []

    /// Chunks below this size are joined, so that one-byte frames cost no more memory than their credit.
    private static let smallChunkSize: Int = 4096

    init(link: Link, id: UInt32, name: String, peer: PeerID) {
        self.link = link
        self.id = id
        self.name = name
        self.peer = peer
        link.streams[id] = self
    }

    /// Creates an iterator.
    public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(stream: self) }

    /// Gives the bytes that have arrived, waiting if there are none, or `nil` after the peer has finished.
    ///
    /// If the connection ends first, it gives what had arrived and then throws. Cancelling the task loses nothing.
    public nonisolated(nonsending) func read() async throws -> [UInt8]? {
        let chunks: [[UInt8]] = try await readChunks()
        guard chunks.count > 1 else { return chunks.first }
        var bytes: [UInt8] = []
        bytes.reserveCapacity(chunks.reduce(0) { $0 + $1.count })
        for chunk in chunks { bytes += chunk }
        return bytes
    }

    /// Like `read()`, without the copy that joins the chunks. Gives none at the end.
    package nonisolated(nonsending) func readChunks() async throws -> [[UInt8]] {
        while true {
            try Task.checkCancellation()
            if let chunks = try link.loop.withLock(takeUnread) { return chunks }
            try await link.loop.wait { (waiter: Waiter<Void>) in
                if !unread.isEmpty || hasPeerFinished || isOver {
                    waiter.resume(returning: ())
                } else {
                    readers.enlist(waiter)
                }
            }
        }
    }

    /// Queues bytes. It suspends while 1 MiB is already waiting on this stream.
    public nonisolated(nonsending) func write(_ bytes: [UInt8]) async throws {
        try await link.loop.wait { (waiter: Waiter<Void>) in
            if let endError { throw endError }
            guard !hasFinished else { throw SessionError(.closed, "the stream was written to after finish()") }
            waiter.onCancel = { self.writers.removeAll { $0.waiter === waiter } }
            writers.append((bytes, waiter))
            admitWaitingWrites()
            if bytes.count < Self.smallChunkSize { link.pumpOrBatch() } else { link.pump() }
        }
    }

    /// Ends this side's direction, after what has been written. Reading goes on.
    public func finish() {
        link.loop.withLock {
            hasFinished = true
            admitWaitingWrites()
            link.pump()
        }
    }

    /// Calls `finish()`, and waits until everything written has reached the peer's session. It throws if the stream or
    /// the connection ends first. Use it before closing the session, which does not wait long for a slow reader.
    public func finishAndFlush() async throws {
        finish()
        try await link.loop.wait { (waiter: Waiter<Void>) in
            if isDelivered { return waiter.resume(returning: ()) }
            if let endError { throw endError }
            flushers.enlist(waiter)
        }
    }

    /// Abandons both directions and drops what is queued. Until the stream has ended, that makes calls on both sides
    /// throw `cancelled`.
    public func cancel() { reset(.cancelled) }

    /// Call without the lock.
    func reset(_ reason: ResetReason, _ text: String = "") {
        link.loop.withLock {
            link.connection.resetChannel(id, reason, text: text)
            link.pump()
        }
    }

    /// Stops the offer's timeout. Call without the lock.
    func claim() { link.loop.withLock { noteConsumed(0) } }

    /// Why the stream broke, if it has. Call without the lock.
    var failure: SessionError? { link.loop.withLock { endError } }

    /// Gives `nil` if both directions finished or the task was cancelled.
    func waitUntilEnded() async -> SessionError? {
        try? await link.loop.wait { (waiter: Waiter<Void>) in
            if isOver { waiter.resume(returning: ()) } else { endWaiters.enlist(waiter) }
        }
        return failure
    }

    /// Gives no chunks at the end of the stream, and `nil` if the caller has to wait.
    private func takeUnread() throws -> [[UInt8]]? {
        let chunks: [[UInt8]] = unread
        unread = []
        noteConsumed(chunks.reduce(0) { $0 + $1.count })
        if !chunks.isEmpty { return chunks }
        // Sending the credit can itself bring in the end of the stream.
        if hasPeerFinished, unread.isEmpty { return [] }
        if let endError, unread.isEmpty { throw endError }
        return nil
    }

    private func noteConsumed(_ byteCount: Int) {
        link.connection.didConsume(byteCount: byteCount, ofChannel: id)
        if !link.connection.control.isEmpty { link.pump() }
    }
}

// The link's side, called with the lock held.
extension PeerStream {
    func handle(_ event: ChannelEvent) {
        switch event {
        case .opened: break
        case .data(let bytes):
            if let last = unread.indices.last, unread[last].count < Self.smallChunkSize {
                unread[last] += bytes
            } else {
                unread.append(bytes)
            }
        case .finished: hasPeerFinished = true
        case .delivered:
            isDelivered = true
            flushers.resumeAll()
        case .completed: end()
        case .reset(let reason, let text, let byPeer):
            // What the peer completed stays readable, unless it is our own app that wants no more of it.
            if !byPeer, reason != .timedOut { hasPeerFinished = false }
            fail(
                reason.error(by: byPeer ? peer.displayName : "this side", text: text),
                discardingUnread: !hasPeerFinished)
        }
        readers.resumeAll()
    }

    func admitWaitingWrites() {
        guard link.connection.phase == .connected else { return }
        while link.connection.channels.hasRoom(id), let writer = writers.popFirst() {
            link.connection.write(writer.bytes, toChannel: id)
            writer.waiter.resume(returning: ())
        }
        if hasFinished, writers.isEmpty { link.connection.finishChannel(id) }
    }

    func fail(_ error: SessionError, discardingUnread: Bool) {
        endError = error
        flushers.resumeAll(with: .failure(error))
        if discardingUnread { unread = [] }
        while let writer = writers.popFirst() { writer.waiter.resume(throwing: error) }
        end()
    }

    private func end() {
        isOver = true
        link.streams[id] = nil
        readers.resumeAll()
        endWaiters.resumeAll()
    }
}
