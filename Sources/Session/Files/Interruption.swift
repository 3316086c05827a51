/// Lets long blocking work see that its task has been cancelled or its channel has ended.
final class Interruption: Sendable {
    private let stream: PeerStream?
    private let isCancelled: Guarded<Bool> = Guarded(false)

    private init(stream: PeerStream?) { self.stream = stream }

    static func run<Value: Sendable>(
        watching stream: PeerStream?, _ work: @escaping @Sendable (Interruption) throws -> Value
    ) async throws -> Value {
        try Task.checkCancellation()
        let interruption = Interruption(stream: stream)
        return try await withTaskCancellationHandler {
            try await BlockingWork.run { try work(interruption) }
        } onCancel: {
            interruption.isCancelled.set(true)
        }
    }

    func check() throws {
        if isCancelled.current { throw CancellationError() }
        if let failure = stream?.failure { throw failure }
    }

    /// Hashes the first `length` bytes of a file.
    func digest(ofFirst length: UInt64, readingWith read: (_ count: Int, _ offset: UInt64) throws -> [UInt8]) throws
        -> [UInt8]
    {
        let hasher = try SHA256Hasher()
        for offset in stride(from: 0, to: length, by: TransferChannel.chunkSize) {
            try check()
            hasher.update(try read(Int(min(length - offset, UInt64(TransferChannel.chunkSize))), offset))
        }
        return hasher.digest()
    }
}

extension Guarded {
    /// Runs a step of a transfer's blocking work. Its steps come one after another, so nothing waits for the lock.
    func onDisk<Outcome: Sendable>(
        watching stream: PeerStream, _ step: @escaping @Sendable (inout Value, Interruption) throws -> Outcome
    ) async throws -> Outcome {
        try await Interruption.run(watching: stream) { interruption in try self.withLock { try step(&$0, interruption) }
        }
    }
}
