import Foundation
import Session

/// The bytes between a `PeerStream` and the app that reads them, which may block.
final class IncomingBytes: @unchecked Sendable {
    private static let readAhead: Int = 256 << 10

    let events: StreamEvents = StreamEvents()
    private let source: PeerStream
    private let roomSignal: AsyncStream<Void>.Continuation
    private let condition: NSCondition = NSCondition()
    // These belong to the condition.
    private var unread: ArraySlice<UInt8> = []
    private var ending: Result<Void, MCError>?
    private var phase: Stream.Status = .notOpen
    private let settling: (stream: AsyncStream<Void>, continuation: AsyncStream<Void>.Continuation) =
        AsyncStream.makeStream()

    init(from source: PeerStream) {
        let (room, roomSignal) = AsyncStream<Void>.makeStream(bufferingPolicy: .bufferingNewest(1))
        self.source = source
        self.roomSignal = roomSignal
        // Foundation's streams run one way.
        source.finish()
        // The app may block every other thread in `read`.
        Task.onNetworkThread { await self.fill(room: room) }
    }

    var hasBytes: Bool { condition.withLock { !unread.isEmpty } }
    var error: MCError? {
        condition.withLock { if unread.isEmpty, case .failure(let error) = ending { error } else { nil } }
    }

    var status: Stream.Status {
        condition.withLock {
            guard phase == .open, unread.isEmpty, let ending else { return phase }
            return if case .success = ending { .atEnd } else { .error }
        }
    }

    /// Returns when nothing more can come until the app reads, or when the task is cancelled.
    func waitUntilSettled() async {
        for await _ in settling.stream {}
    }

    func open() {
        condition.withLock {
            guard phase == .notOpen else { return }
            phase = .open
            events.open()
        }
    }

    func close() {
        condition.withLock {
            (phase, unread) = (.closed, [])
            condition.broadcast()
        }
        roomSignal.finish()
        source.cancel()
        events.close()
    }

    /// Gives 0 at the end, and -1 after an error or `close()`.
    func read(into buffer: UnsafeMutablePointer<UInt8>, limit: Int) -> Int {
        condition.withLock {
            while unread.isEmpty, ending == nil, phase != .closed, limit > 0 { condition.wait() }
            guard phase != .closed else { return -1 }
            guard limit > 0 else { return 0 }
            guard !unread.isEmpty else { return if case .success = ending { 0 } else { -1 } }
            let count = UnsafeMutableBufferPointer(start: buffer, count: limit).update(
                fromContentsOf: unread.prefix(limit))
            unread = count == unread.count ? [] : unread.dropFirst(count)
            if unread.count < Self.readAhead { roomSignal.yield() }
            announce()
            return count
        }
    }

    private func fill(room: AsyncStream<Void>) async {
        defer { settling.continuation.finish() }
        var room = room.makeAsyncIterator()
        do {
            while let bytes = try await source.read() {
                // A slice lets go of what has been read whenever it has to grow.
                change { if phase != .closed { unread += bytes } }
                while condition.withLock({ unread.count >= Self.readAhead }) {
                    settling.continuation.finish()
                    guard await room.next() != nil else { return }
                }
            }
            change { ending = .success(()) }
        } catch {
            change { ending = .failure(MCError(restating: error)) }
        }
    }

    private func change(_ body: () -> Void) {
        condition.withLock {
            body()
            condition.broadcast()
            announce()
        }
    }

    private func announce() {
        guard unread.isEmpty else { return events.post(.hasBytesAvailable) }
        switch ending {
        case .success: events.post(.endEncountered)
        case .failure: events.post(.errorOccurred)
        case nil: break
        }
    }
}
