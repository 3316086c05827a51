import Session

/// A lock between processes. It ends with `release`, with its last copy, or with the process.
struct FileLock: Sendable {
    private let file: OpenFile

    /// Makes the folder and the file if they are missing. It is `nil` if another process keeps the lock.
    init?(_ name: String, in folder: String, within patience: Duration) async throws {
        let deadline: ContinuousClock.Instant = .now + patience
        file = try await BlockingWork.run {
            try Folder(creating: folder, access: .owner).file(name, creation: .ifMissing, access: .owner)
        }
        while try !file.tryLock() {
            guard .now < deadline else { return nil }
            try await Task.sleep(for: .milliseconds(5))
        }
    }

    func release() { file.unlock() }
}
