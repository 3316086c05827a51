/// The record of an offer's stage, locked for one transfer. Its calls block.
struct PartialFile: Sendable {
    /// A sender that was unplugged can be back before heartbeats have ended its earlier transfer.
    private static let claimPatience: TimeSpan = .seconds(6)
    private static let claimInterval: TimeSpan = .milliseconds(50)

    let file: OpenFile
    let folder: PartsFolder
    let destination: Folder
    let name: String

    /// Waits a little for an earlier attempt that still runs, or up to `idlePatience` for one that writes nothing. Then it
    /// goes on without that one's parts. The lock is another process's as often as ours, so this is real time.
    static func acquire(
        _ name: StageName, stamp: [UInt8], in destination: Folder, for stream: PeerStream, idlePatience: TimeSpan
    ) async throws -> PartialFile {
        let start = SystemClock.now
        var writeTimes: Set<FileTime> = []
        while SystemClock.now - start < (writeTimes.count == 1 ? max(idlePatience, claimPatience) : claimPatience) {
            let (partial, rivalsWrite): (PartialFile?, FileTime?) = try await SavingFailure.onDisk {
                let folder = PartsFolder(existingIn: destination)
                if let time = folder?.lastWriteOfRunningAttempt(like: name) { return (nil, time) }
                return (try claim(folder?.sealedRecord(like: name, stamp: stamp) ?? name.text, in: destination), nil)
            }
            if let partial { return partial }
            if let rivalsWrite { writeTimes.insert(rivalsWrite) }
            try await Task.sleep(for: claimInterval.duration)
            if let failure = stream.failure { throw failure }
        }
        // Removal of the empty subfolder can race with this too.
        for choice in [name.text, StageName.spare(), StageName.spare()] {
            if let partial = try await SavingFailure.onDisk({ try claim(choice, in: destination) }) { return partial }
        }
        throw SavingFailure.removed
    }

    /// Opens or makes the file, or gives `nil` if it is worth trying again because another transfer is using it.
    static func claim(_ name: String, in destination: Folder) throws(SystemError) -> PartialFile? {
        let folder: Folder
        let file: OpenFile
        do {
            folder = try destination.subfolder(FileName.partsFolder)
            // A link would let the transfer write into some other file.
            if let old = folder.status(of: name), !old.isRegular || old.linkCount > 1 { folder.removeFile(name) }
            file = try folder.file(name, creation: .ifMissing)
        } catch {
            // A transfer that ended has just removed the empty folder.
            if error.isMissingFile { return nil }
            throw error
        }
        guard folder.allowsLongLocks, let isLocked = try? file.tryLock() else {
            // Without locks no file can be shared safely, so nothing resumes on this file system.
            folder.removeFile(name)
            let spare = StageName.spare()
            return PartialFile(
                file: try folder.file(spare, creation: .always), folder: PartsFolder(folder), destination: destination,
                name: spare)
        }
        // The last holder of the lock may have removed the file since we opened it.
        guard isLocked, try folder.status(of: name)?.isSameFile(as: file.status()) == true else { return nil }
        let partial = PartialFile(file: file, folder: PartsFolder(folder), destination: destination, name: name)
        partial.folder.prune(sparing: name)
        return partial
    }

    /// Ends the transfer.
    func abandon(keepingContents: Bool) {
        if !keepingContents || (try? file.status().size) == 0 { folder.remove(name) }
        file.unlock()
        folder.prune(sparing: nil)
        destination.removeFolderIfEmpty(FileName.partsFolder)
    }
}
