/// A named, two-way byte stream to one peer, with flow control of its own.
///
/// It stays open until both sides have finished, either calls `cancel()`, or the connection ends. A side that has only
/// read need not finish: letting go of the stream does that, or cancels it if bytes are left unread. Iterating over it
/// gives what `read()` gives.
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

    enum Life { case open, ended }

    private let id: StreamID
    private let driver: SessionDriver
    var loop: EventLoop { driver.loop }

    // What follows belongs to the loop's lock.
    private var unread: [[UInt8]] = []
    private var life: Life = .open
    private var hasPeerFinished: Bool = false
    private var hasFinished: Bool = false
    private var isDelivered: Bool = false
    private var endError: SessionError?
    private var resetByPeer: ResetReason?
    private var readers: [Waiter<Void>] = []
    private var flushers: [Waiter<Void>] = []
    private var endWaiters: [Waiter<Void>] = []

    init(_ id: StreamID, name: String, peer: PeerID, driver: SessionDriver) {
        self.id = id
        self.name = name
        self.peer = peer
        self.driver = driver
    }

    deinit {
        // The last reference can go while the lock is held.
        if life == .open { Task { [driver, id] in driver.loop.withLock { driver.release(id) } } }
    }

    /// Creates an iterator.
    public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(stream: self) }

    /// Gives the bytes that have arrived, waiting if there are none, or `nil` after the peer has finished.
    ///
    /// If the connection ends first, it gives what had arrived and then throws. Cancelling the task loses nothing.
    public nonisolated(nonsending) func read() async throws -> [UInt8]? { try await read(timeout: nil) }

    /// Queues bytes, `Data` or a `String`. It suspends while 1 MiB is already waiting on this stream.
    public nonisolated(nonsending) func write(_ payload: some PeerPayload) async throws {
        let bytes = payload.payloadBytes
        try await driver.call { call in
            if let endError { throw endError }
            guard !hasFinished else { throw SessionError(.closed, "the stream was written to after finish()") }
            return .stream(id, .write(bytes, call))
        } withdrawal: { [id] call in
            .stream(id, .cancelWrite(call))
        }
    }

    /// Ends this side's direction, after what has been written. Reading goes on.
    public func finish() {
        loop.withLock {
            hasFinished = true
            driver.handle(.stream(id, .finish))
        }
    }

    /// Calls `finish()`, and waits until everything written has reached the peer's session. It throws if the stream or
    /// the connection ends first.
    public func finishAndFlush() async throws {
        finish()
        try await loop.wait { (waiter: Waiter<Void>) in
            if isDelivered { return waiter.resume(returning: ()) }
            if let endError { throw endError }
            flushers.enlist(waiter)
        }
    }

    /// Abandons both directions and drops what is queued. Until the stream has ended, that makes calls on both sides
    /// throw `cancelled`.
    public func cancel() { reset(.cancelled) }

    /// Waits until the stream is over, which a side that only writes would otherwise learn from its next write.
    ///
    /// - Returns: Why it broke, or `nil` if both directions finished or the task was cancelled.
    public func waitUntilEnded() async -> SessionError? {
        try? await loop.wait { (waiter: Waiter<Void>) in
            if life == .ended { waiter.resume(returning: ()) } else { endWaiters.enlist(waiter) }
        }
        return failure
    }

    /// A wait beyond the timeout resets the stream.
    nonisolated(nonsending) func read(timeout: TimeSpan?) async throws -> [UInt8]? {
        let chunks = try await readChunks(timeout: timeout)
        guard chunks.count > 1 else { return chunks.first }
        var bytes: [UInt8] = []
        bytes.reserveCapacity(chunks.reduce(0) { $0 + $1.count })
        for chunk in chunks { bytes += chunk }
        return bytes
    }

    /// Like `read()`, without the copy that joins the chunks. Gives none at the end.
    package nonisolated(nonsending) func readChunks(timeout: TimeSpan? = nil) async throws -> [[UInt8]] {
        while true {
            try Task.checkCancellation()
            if let chunks = try loop.withLock(takeUnread) { return chunks }
            try await loop.wait { (waiter: Waiter<Void>) in
                guard unread.isEmpty, !hasPeerFinished, life == .open else { return waiter.resume(returning: ()) }
                readers.enlist(waiter)
                if let timeout { driver.handle(.stream(id, .expectData(within: timeout))) }
            }
        }
    }

    /// Call without the lock.
    func reset(_ reason: ResetReason, _ text: String = "") {
        loop.withLock { driver.handle(.stream(id, .reset(reason, text: text))) }
    }

    /// Call without the lock.
    func reportAgain(as header: ChannelHeader) { loop.withLock { driver.handle(.stream(id, .reportAgain(header))) } }

    /// Why the stream broke, if it has. Call without the lock.
    var failure: SessionError? { loop.withLock { endError } }

    /// Why the peer has reset the stream, if it has. Call without the lock.
    var peerResetReason: ResetReason? { loop.withLock { resetByPeer } }

    /// Call with the lock held.
    func handle(_ event: consuming ChannelEvent) -> Life {
        loop.assertLocked()
        switch consume event {
        case .data(let bytes):
            // Joining keeps one-byte frames from costing more memory than their credit.
            if let last = unread.indices.last, unread[last].count < ProtocolLimits.smallWriteSize {
                unread[last] += bytes
            } else {
                unread.append(bytes)
            }
        case .finished:
            hasPeerFinished = true
        case .delivered:
            isDelivered = true
            flushers.resumeAll()
        case .completed:
            end(because: nil)
        case .reset(let reason, let text, let byPeer):
            // What the peer completed stays readable, unless it is our own app that wants no more of it.
            if !byPeer, reason != .timedOut { hasPeerFinished = false }
            if !hasPeerFinished, reason != .unfinished { unread = [] }
            if byPeer { resetByPeer = reason }
            end(because: reason.error(by: byPeer ? peer.displayName : "this side", text: text))
        case .broken(let error):
            end(because: error)
        }
        readers.resumeAll()
        return life
    }

    /// Gives no chunks at the end of the stream, and `nil` if the caller has to wait.
    private func takeUnread() throws -> [[UInt8]]? {
        loop.assertLocked()
        let chunks = unread
        unread = []
        driver.handle(.stream(id, .consume(byteCount: chunks.reduce(0) { $0 + $1.count })))
        if !chunks.isEmpty { return chunks }
        if hasPeerFinished {
            driver.handle(.stream(id, .didReadEnd))
            return []
        }
        if let endError { throw endError }
        return nil
    }

    private func end(because error: SessionError?) {
        life = .ended
        endError = error
        if let error { flushers.resumeAll(with: .failure(error)) }
        endWaiters.resumeAll()
    }
}
