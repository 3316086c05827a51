import Foundation
import Session

/// The bytes between a `PeerStream` and the app that reads them, which may block.
final class IncomingBytes: Sendable {
    private struct Buffer {
        var unread: ArraySlice<UInt8> = []
        var ending: Result<Void, MCError>?
        var phase: Stream.Status = .notOpen

        var blocksReader: Bool { unread.isEmpty && ending == nil && phase != .closed }
    }

    private static let readAhead: Int = 256 << 10

    let events: StreamEvents = StreamEvents()
    private let source: PeerStream
    private let roomSignal: AsyncStream<Void>.Continuation
    private let buffer: Locked<Buffer> = Locked(Buffer())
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

    var hasBytes: Bool { buffer.read { !$0.unread.isEmpty } }
    var error: MCError? {
        buffer.read { if $0.unread.isEmpty, case .failure(let error) = $0.ending { error } else { nil } }
    }

    var status: Stream.Status {
        buffer.read { buffer in
            guard buffer.phase == .open, buffer.unread.isEmpty, let ending = buffer.ending else { return buffer.phase }
            return if case .success = ending { .atEnd } else { .error }
        }
    }

    /// Returns when nothing more can come until the app reads, or when the task is cancelled.
    func waitUntilSettled() async {
        for await _ in settling.stream {}
    }

    func open() {
        buffer.update { buffer in
            guard buffer.phase == .notOpen else { return }
            buffer.phase = .open
            events.open()
        }
    }

    func close() {
        buffer.update { ($0.phase, $0.unread) = (.closed, []) }
        roomSignal.finish()
        source.cancel()
        events.close()
    }

    /// Gives 0 at the end, and -1 after an error or `close()`.
    func read(into destination: UnsafeMutablePointer<UInt8>, limit: Int) -> Int {
        buffer.wait {
            limit <= 0 || !$0.blocksReader
        } then: { buffer in
            guard buffer.phase != .closed else { return -1 }
            guard limit > 0 else { return 0 }
            guard !buffer.unread.isEmpty else { return if case .success = buffer.ending { 0 } else { -1 } }
            let count = UnsafeMutableBufferPointer(start: destination, count: limit).update(
                fromContentsOf: buffer.unread.prefix(limit))
            buffer.unread = count == buffer.unread.count ? [] : buffer.unread.dropFirst(count)
            if buffer.unread.count < Self.readAhead { roomSignal.yield() }
            announce(buffer)
            return count
        }
    }

    private func fill(room: AsyncStream<Void>) async {
        defer { settling.continuation.finish() }
        var room = room.makeAsyncIterator()
        do {
            while let bytes = try await source.read() {
                // A slice lets go of what has been read whenever it has to grow.
                change { if $0.phase != .closed { $0.unread += bytes } }
                while buffer.read({ $0.unread.count >= Self.readAhead }) {
                    settling.continuation.finish()
                    guard await room.next() != nil else { return }
                }
            }
            change { $0.ending = .success(()) }
        } catch {
            change { $0.ending = .failure(MCError(restating: error)) }
        }
    }

    private func change(_ body: (inout Buffer) -> Void) {
        buffer.update { buffer in
            body(&buffer)
            announce(buffer)
        }
    }

    private func announce(_ buffer: Buffer) {
        guard buffer.unread.isEmpty else { return events.post(.hasBytesAvailable) }
        switch buffer.ending {
        case .success: events.post(.endEncountered)
        case .failure: events.post(.errorOccurred)
        case nil: break
        }
    }
}
