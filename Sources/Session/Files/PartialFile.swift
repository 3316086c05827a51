/// The part of an incoming file that has arrived, locked for one transfer. Its calls block.
///
/// The file holds the plain prefix and nothing else, so a process can die at any point without leaving it inconsistent.
struct PartialFile: Sendable {
    static let folderName: String = ".vicinity-partial"
    private static let suffix: String = ".part"
    private static let highestNumber: Int = 100_000

    let file: OpenFile
    private let name: String
    private let folder: Folder
    private let destination: Folder

    /// The same for every attempt at one file, whoever sends it.
    static func name(for offer: FileOffer) throws(SessionError) -> String {
        let digest: [UInt8] = try SHA256Hasher.hash(offer.size.bigEndianBytes + offer.headDigest + offer.name.utf8)
        return "v1-\(Fingerprint(digest: digest).description.prefix(32))\(suffix)"
    }

    static func uniqueName() -> String { "v1-spare-\(String(UInt64.random(in: .min ... .max), radix: 16))\(suffix)" }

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
            let spare: String = uniqueName()
            return PartialFile(
                file: try folder.file(spare, creation: .always), name: spare, folder: folder, destination: destination)
        }
        // The last holder of the lock may have moved the file to its final name since we opened it.
        guard isLocked, try folder.status(of: name)?.isSameFile(as: file.status()) == true else { return nil }
        let partial: PartialFile = PartialFile(file: file, name: name, folder: folder, destination: destination)
        partial.prune(sparing: name)
        return partial
    }

    var freeSpace: UInt64? { folder.freeSpace }

    /// Makes the file durable under the first free form of `finalName`, and returns that.
    func commit(as finalName: FileName) throws(SystemError) -> String {
        try file.sync()
        let chosen: String
        do { chosen = try move(to: finalName) } catch {
            guard error.isIllegalName else { throw error }
            chosen = try move(to: finalName.portable)
        }
        try destination.sync()
        release()
        return chosen
    }

    /// Ends a transfer that failed.
    func abandon(keepingContents: Bool) {
        if !keepingContents || (try? file.status().size) == 0 { folder.removeFile(name) }
        release()
    }

    private func move(to finalName: FileName) throws(SystemError) -> String {
        var number: Int = 1
        while try !folder.move(name, toUnused: finalName.numbered(number), in: destination) {
            number = number < Self.highestNumber ? number + 1 : .random(in: Self.highestNumber ... .max)
        }
        return finalName.numbered(number)
    }

    private func release() {
        file.unlock()
        prune(sparing: nil)
        destination.removeFolderIfEmpty(Self.folderName)
    }

    private func prune(sparing spared: String?) {
        let now: TimeSpan = SystemClock.sinceEpoch
        let entries: [PartialRetention.Entry] = ((try? folder.names()) ?? []).compactMap { name in
            guard name != spared, name.hasSuffix(Self.suffix), let status = folder.status(of: name), status.isRegular,
                lockIfIdle(name) != nil
            else { return nil }
            return PartialRetention.Entry(name: name, size: status.size, age: now - status.modified)
        }
        for name in PartialRetention().surplus(among: entries) {
            if let other = lockIfIdle(name) { withExtendedLifetime(other) { folder.removeFile(name) } }
        }
    }

    /// Gives `nil` if a running transfer holds the part. The lock lasts as long as the result.
    private func lockIfIdle(_ name: String) -> OpenFile? {
        guard let other = try? folder.file(name, creation: .never), (try? other.tryLock()) != false else { return nil }
        return other
    }
}
