import VicinityLibc

/// The file of a trust store, which several processes may read and change. Its calls block.
///
/// A writer locks the file, reads it, and renames a new one over it. So a reader needs no lock.
struct TrustFile: Sendable {
    /// More than the largest store, so that a wrong path does not pull a huge file into memory.
    private static let maximumSize: Int = 1 << 20
    private static let lockIntervalMicroseconds: UInt32 = 2000

    let path: String
    var lockPatience: TimeSpan = .seconds(10)

    /// Gives `nil` if there is no file.
    func read() throws(SessionError) -> TrustRecords? {
        let file: OpenFile
        do { file = try OpenFile(reading: path) } catch {
            if error.isMissingFile { return nil }
            throw failure("read", error)
        }
        return try records(in: file)
    }

    /// Makes the file if it is missing. `change` may be called more than once.
    func update(patience: TimeSpan? = nil, _ change: (inout TrustRecords) throws(SessionError) -> Void)
        throws(SessionError)
    {
        let (folderPath, name) = Folder.split(path)
        guard !name.isEmpty else { throw SessionError(.file, "the trust store's path \"\(path)\" has no file name") }
        let deadline = SystemClock.now + (patience ?? lockPatience)
        do {
            let folder = try Folder(creating: folderPath, access: .owner)
            repeat {
                if try tryUpdate(name, in: folder, change) { return }
                usleep(Self.lockIntervalMicroseconds)
            } while SystemClock.now < deadline
        } catch let error as SessionError {
            throw error
        } catch {
            throw failure("write", error)
        }
        throw SessionError(.file, "cannot write the trust store \(path): another process keeps it locked")
    }

    /// Gives `false` if another writer is at work or was first.
    private func tryUpdate(
        _ name: String, in folder: Folder, _ change: (inout TrustRecords) throws(SessionError) -> Void
    )
        throws -> Bool
    {
        var records = TrustRecords()
        guard folder.status(of: name) != nil else {
            try change(&records)
            return try folder.writePrivately(records.encoded(), toUnused: name)
        }
        let file = try folder.file(name, creation: .never)
        guard try file.tryLock(), try folder.status(of: name)?.isSameFile(as: file.status()) == true else {
            return false
        }
        defer { file.unlock() }
        let old = try self.records(in: file)
        records = old
        try change(&records)
        if records != old { try folder.writePrivately(records.encoded(), replacing: name, ownedAs: file) }
        return true
    }

    private func records(in file: OpenFile) throws(SessionError) -> TrustRecords {
        let bytes: [UInt8]?
        do {
            let status = try file.status()
            bytes = status.isRegular ? try file.read(min(Int(clamping: status.size), Self.maximumSize), at: 0) : nil
        } catch {
            throw failure("read", error)
        }
        guard let bytes else { throw SessionError(.file, "the trust store \(path) is not a regular file") }
        return try TrustRecords(
            bytes, origin: "the trust store \(path)", remedy: "; restore it from a backup, or delete it and pair again")
    }

    private func failure(_ verb: String, _ error: any Error) -> SessionError {
        SessionError(.file, "cannot \(verb) the trust store \(path): \((error as? SystemError)?.reason ?? "\(error)")")
    }
}
