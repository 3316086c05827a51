/// The part of an incoming file that has arrived, or the record of an offer's stage, locked for one transfer. Its calls
/// block.
///
/// A part holds the plain prefix and nothing else, so a process can die at any point without leaving it inconsistent.
struct PartialFile: Sendable {
    static let folderName: String = ".vicinity-partial"
    private static let partSuffix: String = ".part"
    private static let recordSuffix: String = ".offer"
    /// A sender that was unplugged can be back before heartbeats have ended its earlier transfer.
    private static let claimPatience: TimeSpan = .seconds(6)
    private static let claimInterval: TimeSpan = .milliseconds(50)

    let file: OpenFile
    let folder: Folder
    let destination: Folder
    private let name: String

    /// The same for offers that begin with one name, so that an offer resumes after its files have changed.
    static func name(for summary: OfferSummary) throws(SessionError) -> String {
        try "v1-" + key(for: Array(summary.name.utf8)) + recordSuffix
    }

    /// 32 hex digits.
    static func key(for bytes: [UInt8]) throws(SessionError) -> String {
        String(decoding: Fingerprint(digest: try SHA256Hasher.hash(bytes)).description.utf8.prefix(32), as: UTF8.self)
    }

    /// Waits a little for a transfer that holds the file, or up to `idlePatience` for one that writes nothing. Then it
    /// starts a file of its own.
    static func acquire(
        _ name: String, in destination: Folder, for stream: PeerStream, idlePatience: TimeSpan = .zero
    ) async throws -> PartialFile {
        let start = SystemClock.now
        var writeTimes: Set<FileTime> = []
        while SystemClock.now - start < (writeTimes.count == 1 ? max(idlePatience, claimPatience) : claimPatience) {
            if let partial = try await SavingFailure.onDisk({ try claim(name, in: destination) }) { return partial }
            let status = await BlockingWork.run {
                try? destination.existingSubfolder(EntryName(folderName)).status(of: EntryName(name))
            }
            if let status { writeTimes.insert(status.modified) }
            try await Task.sleep(for: claimInterval.duration)
            if let failure = stream.failure { throw failure }
        }
        // Someone else really is sending the same file. Removal of the empty subfolder can race with this too.
        for _ in 0..<3 {
            let spare = try await SavingFailure.onDisk { try claim(spareName(for: name), in: destination) }
            if let spare { return spare }
        }
        throw SavingFailure.noPartialFile
    }

    /// Opens or makes the file, or gives `nil` if it is worth trying again because another transfer is using it.
    static func claim(_ name: String, in destination: Folder) throws(SystemError) -> PartialFile? {
        let folder: Folder
        let file: OpenFile
        do {
            folder = try destination.subfolder(folderName)
            // A link would let the transfer write into some other file.
            if let old = folder.status(of: name), !old.isRegular || old.linkCount > 1 { folder.removeFile(name) }
            file = try folder.file(name, creation: .ifMissing)
        } catch {
            // A transfer that ended has just removed the empty folder.
            if error.isMissingFile { return nil }
            throw error
        }
        guard let isLocked = try? file.tryLock() else {
            // Without locks no file can be shared safely, so nothing resumes on this file system.
            folder.removeFile(name)
            let spare = spareName(for: name)
            return PartialFile(
                file: try folder.file(spare, creation: .always), folder: folder, destination: destination, name: spare)
        }
        // The last holder of the lock may have moved the file to its final name since we opened it.
        guard isLocked, try folder.status(of: name)?.isSameFile(as: file.status()) == true else { return nil }
        let partial = PartialFile(file: file, folder: folder, destination: destination, name: name)
        partial.prune(sparing: name)
        return partial
    }

    var freeSpace: UInt64? { folder.freeSpace }
    /// The folder beside a record that holds the offer's files.
    var stageName: String { Self.stageName(for: name) }

    /// Moves what an earlier single transfer has left of a file, if anything, to where an offer wants it.
    func moveIdlePart(of identity: [UInt8], replacing newName: String, in target: Folder) throws {
        let partName = try "v1-" + Self.key(for: identity) + Self.partSuffix
        guard let status = folder.status(of: partName), status.isRegular, status.linkCount == 1,
            let part = lockIfIdle(partName)
        else { return }
        withExtendedLifetime(part) { try? folder.move(partName, replacing: newName, in: target) }
    }

    /// Ends a transfer that has not moved the file.
    func abandon(keepingContents: Bool) {
        if !keepingContents || (try? file.status().size) == 0 { remove(name) }
        release()
    }

    private static func spareName(for name: String) -> String {
        let suffix = name.hasSuffix(recordSuffix) ? recordSuffix : partSuffix
        return "v1-spare-\(String(UInt64.random(in: .min ... .max), radix: 16))\(suffix)"
    }

    private static func stageName(for name: String) -> String { name + ".d" }

    /// The record goes last, so that no stage is left that nothing would prune.
    private func remove(_ name: String) {
        if name.hasSuffix(Self.recordSuffix), (try? folder.removeTree(Self.stageName(for: name))) == nil { return }
        folder.removeFile(name)
    }

    private func release() {
        file.unlock()
        prune(sparing: nil)
        destination.removeFolderIfEmpty(Self.folderName)
    }

    private func prune(sparing spared: String?) {
        let now = SystemClock.sinceEpoch
        let entries: [PartialRetention.Entry] = ((try? folder.names()) ?? []).compactMap { name in
            let isRecord = name.hasSuffix(Self.recordSuffix)
            guard name != spared, isRecord || name.hasSuffix(Self.partSuffix), let status = folder.status(of: name),
                status.isRegular, let idle = lockIfIdle(name)
            else { return nil }
            let size = isRecord ? StageRecord((try? idle.read(StageRecord.usageSize, at: 0)) ?? []).usage : status.size
            return PartialRetention.Entry(name: name, size: size, age: now - status.modified.sinceEpoch)
        }
        for name in PartialRetention().surplus(among: entries) {
            if let other = lockIfIdle(name) { withExtendedLifetime(other) { remove(name) } }
        }
    }

    /// Gives `nil` if a running transfer holds the part. The lock lasts as long as the result.
    private func lockIfIdle(_ name: String) -> OpenFile? {
        guard let other = try? folder.file(name, creation: .never), (try? other.tryLock()) != false else { return nil }
        return other
    }
}
