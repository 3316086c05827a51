import Foundation
import Session

/// Saves the resources that come to one session in a temporary folder, and clears them away again.
final class ResourceReceiver: Sendable {
    /// Apps are told to move the file inside the callback, and many read it a moment later on the main queue.
    private static let timeToMoveFile: Duration = .seconds(60)
    /// What is older than this was left by a process that has ended.
    private static let leftoverAge: TimeInterval = 3600

    /// All whose outcome has yet to be reported.
    let underWay: PendingResources = PendingResources()
    /// Those of them that have all their bytes, so that their sender may know already that they have arrived.
    let finishing: PendingResources = PendingResources()
    private let lines: WeakTable<PeerID, WaitingLine> = WeakTable()
    private let hasSwept: Locked<Bool> = Locked(false)

    /// `finish` is called on the queue.
    func receive(
        _ file: IncomingFile, progress: ResourceProgress, on queue: CallbackQueue,
        finish: @escaping @Sendable (URL?, MCError?) -> Void
    ) {
        let line = lines.value(for: file.peer) { WaitingLine(width: ResourceSender.transfersAtOnce) }
        let place = line.join()
        underWay.insert(progress, from: file.peer)
        let report: @Sendable (URL?, MCError?) -> Void = { [self] url, error in
            queue.run { [self] in
                finish(url, error)
                underWay.remove(progress, from: file.peer)
                finishing.remove(progress, from: file.peer)
                if let url { queue.run(after: Self.timeToMoveFile) { try? FileManager.default.removeItem(at: url) } }
            }
        }
        progress.run {
            defer { line.leave(place) }
            do {
                try await place.waitUntilAdmitted()
                let url = try await self.save(file, progress: progress)
                progress.complete()
                report(url, nil)
            } catch {
                file.decline()
                report(nil, MCError(restating: error))
            }
        }
    }

    private func save(_ file: IncomingFile, progress: ResourceProgress) async throws -> URL {
        let folder = try prepareFolder()
        let saved = try await file.save(in: folder) { [finishing] transfer in
            progress.note(transfer)
            if transfer.completedBytes == transfer.totalBytes { finishing.insert(progress, from: file.peer) }
        }
        // With the sender's date, another process would sweep it away as a leftover.
        utimes(saved.filePath, nil)
        // Nothing of the sender's name reaches the app's paths.
        let url = folder.appending(path: UUID().uuidString)
        try FileManager.default.moveItem(at: saved, to: url)
        return url
    }

    /// It is the same folder on each launch, so that a transfer resumes.
    private func prepareFolder() throws -> URL {
        let (manager, folder) = (FileManager.default, Surroundings.current.resourceFolder)
        guard mkdir(folder.filePath, 0o700) == 0 || errno == EEXIST else {
            throw MCError(.unavailable, message: "cannot make \(folder.filePath): \(String(cString: strerror(errno)))")
        }
        var status = stat()
        guard lstat(folder.filePath, &status) == 0, status.st_uid == getuid(), status.st_mode & S_IFMT == S_IFDIR,
            status.st_mode & 0o077 == 0
        else {
            throw MCError(.unavailable, message: "\(folder.filePath) is not a private folder of this user; remove it")
        }
        guard !hasSwept.update({ exchange(&$0, with: true) }) else { return folder }
        for (url, modified) in folder.filesNewestFirst
        where -modified.timeIntervalSinceNow > Self.leftoverAge && !url.lastPathComponent.hasPrefix(".") {
            try? manager.removeItem(at: url)
        }
        return folder
    }
}
