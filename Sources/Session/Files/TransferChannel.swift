/// The channel of one file transfer, read in the pieces that the protocol defines.
struct TransferChannel {
    /// The most that one step reads, hashes or writes. It bounds memory and the wait for a cancellation.
    static let chunkSize: Int = 1 << 20
    /// In bytes a second.
    private static let slowestHashingRate: UInt64 = 1 << 20

    let stream: PeerStream
    /// How long a read may wait, if there is a limit.
    private let timeout: TimeSpan?
    private var unread: ArraySlice<UInt8> = []

    init(_ stream: PeerStream, timeout: TimeSpan? = nil) {
        self.stream = stream
        self.timeout = timeout
    }

    /// The sender is silent while it hashes the part that we hold.
    static func timeToHash(_ size: UInt64) -> TimeSpan { .seconds(Int(min(size / slowestHashingRate, 86_400))) }

    /// The transfer is saved whatever happens now, so a cancellation must not keep that from the sender.
    func confirm(with bytes: [UInt8]) async { await Task { try? await write(bytes) }.value }

    /// A peer that takes nothing for the timeout loses the transfer.
    func write(_ bytes: [UInt8]) async throws {
        let watchdog = timeout.map { timeout in
            Task {
                try await stream.loop.sleep(for: timeout)
                stream.reset(.timedOut, "the sender read no more answers")
            }
        }
        defer { watchdog?.cancel() }
        try await stream.write(bytes)
    }

    /// Gives whether the peer has finished its direction in good order.
    func readEnd() async -> Bool {
        do { return try await stream.read(timeout: timeout) == nil && unread.isEmpty } catch { return false }
    }

    /// Gives back the end of what the last read returned.
    mutating func putBack(_ bytes: ArraySlice<UInt8>) { unread = bytes + unread }

    /// At least one byte.
    mutating func read(upTo limit: UInt64, extraTime: TimeSpan = .zero) async throws -> ArraySlice<UInt8> {
        try Task.checkCancellation()
        while unread.isEmpty {
            guard let bytes = try await stream.read(timeout: timeout.map { $0 + extraTime }) else {
                throw SessionError.violation("a file transfer ended early")
            }
            unread = bytes[...]
        }
        let piece: ArraySlice<UInt8> = unread.prefix(Int(clamping: limit))
        unread = piece.count == unread.count ? [] : unread.dropFirst(piece.count)
        return piece
    }

    mutating func read(exactly count: Int, extraTime: TimeSpan = .zero) async throws -> [UInt8] {
        var bytes: [UInt8] = []
        while bytes.count < count { bytes += try await read(upTo: UInt64(count - bytes.count), extraTime: extraTime) }
        return bytes
    }
}
