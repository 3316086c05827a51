/// A file that is being sent, which must not change meanwhile. Its calls block.
struct SourceFile {
    /// A file's times move in ticks of up to 10 ms, so a write soon after the last one may not show in them.
    private static let settlingTime: TimeSpan = .milliseconds(20)

    let status: FileStatus
    private let file: OpenFile

    init(_ file: OpenFile) throws {
        self.file = file
        status = try file.status()
        guard status.isRegular else { throw SourceFailure.changed }
    }

    func headDigest() throws -> [UInt8] {
        try SHA256Hasher.hash(file.read(Int(min(status.size, OfferEntry.headSize)), at: 0))
    }

    /// Waits until any further write would show.
    func settle() {
        let age = SystemClock.sinceEpoch - status.changed.sinceEpoch
        if age >= .zero, age < Self.settlingTime { BlockingWork.pause(for: Self.settlingTime - age) }
    }

    func read(_ count: Int, at offset: UInt64) throws -> [UInt8] {
        // Asking for a byte past the end catches files that understate their size, as those in /proc do.
        let bytes = try file.read(count + (offset + UInt64(count) == status.size ? 1 : 0), at: offset)
        let current = try file.status()
        // Gaining or losing a name moves the time of change too.
        guard bytes.count == count, current.size == status.size, current.modified == status.modified,
            current.changed == status.changed || current.linkCount != status.linkCount
        else { throw SourceFailure.changed }
        return bytes
    }
}
