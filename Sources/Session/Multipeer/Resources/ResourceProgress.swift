import Foundation
import Session

/// The progress of one resource, in bytes. It leaves `cancellationHandler` to the app. A subclass has to repeat
/// `Progress`'s unchecked conformance, and its own state is behind a lock.
final class ResourceProgress: Progress, @unchecked Sendable {
    private let work: Locked<(task: Task<Void, Never>?, isCancelled: Bool)> = Locked((nil, false))

    init(size: UInt64) {
        super.init(parent: nil, userInfo: nil)
        // With a total of 0 it could never finish.
        totalUnitCount = max(Int64(clamping: size), 1)
        isCancellable = true
    }

    override func cancel() {
        super.cancel()
        let task = work.update { work in
            work.isCancelled = true
            return work.task
        }
        task?.cancel()
    }

    /// `transfer` runs in a task that `cancel()` cancels, even if that came first.
    func run(_ transfer: @escaping @Sendable () async -> Void) {
        work.update { work in
            work.task = Task.detached { [isCancelled = work.isCancelled] in
                if isCancelled { withUnsafeCurrentTask { $0?.cancel() } }
                await transfer()
            }
        }
    }

    /// The last unit is kept for when the file has been verified.
    func note(_ transfer: TransferProgress) {
        completedUnitCount = min(Int64(clamping: transfer.completedBytes), totalUnitCount - 1)
    }

    func complete() { completedUnitCount = totalUnitCount }
}
