/// The hidden folder in which all unfinished transfers into one folder wait. Its calls block.
struct PartsFolder: Sendable {
    /// Even a silent pipe moves its record more often.
    private static let stallTime: TimeSpan = .seconds(2)

    let folder: Folder

    init(_ folder: Folder) { self.folder = folder }

    init?(existingIn destination: Folder) {
        guard let folder = try? destination.existingSubfolder(EntryName(FileName.partsFolder)) else { return nil }
        self.folder = folder
    }

    /// The folder beside a record that holds the offer's files.
    static func stageName(for record: String) -> String { record + ".d" }

    /// The records and partial files, running or not.
    var names: [String] {
        ((try? folder.names()) ?? []).filter {
            $0.hasSuffix(StageName.recordSuffix) || $0.hasSuffix(StageName.partSuffix)
        }
    }

    /// Those that no running transfer holds, the oldest first.
    func idleEntries(sparing spared: String?) -> [PartialRetention.Entry] {
        let now = SystemClock.sinceEpoch
        let entries: [PartialRetention.Entry] = names.compactMap { name in
            guard name != spared, let status = folder.status(of: name), status.isRegular else { return nil }
            return whileIdle(name) { file in
                let size = name.hasSuffix(StageName.recordSuffix) ? Self.head(of: file).usage : status.size
                return PartialRetention.Entry(name: name, size: size, age: now - status.modified.sinceEpoch)
            }
        }
        return entries.sorted { $0.age > $1.age }
    }

    /// Runs `body` with the file locked. It gives `nil` if a running transfer holds the file.
    @discardableResult
    func whileIdle<Value>(_ name: String, _ body: (OpenFile) -> Value) -> Value? {
        guard let file = try? folder.file(name, creation: .never), (try? file.tryLock()) != false else { return nil }
        // Closing would leave it locked while a child that is being spawned has a copy of the descriptor.
        defer { file.unlock() }
        return body(file)
    }

    /// Of a running transfer whose parts are worth waiting for: one of the same sources, or the same sender's that has
    /// stalled, as it does when that sender was unplugged.
    func lastWriteOfRunningAttempt(like name: StageName) -> FileTime? {
        let times: [FileTime] = names.compactMap { record in
            guard let time = folder.status(of: record)?.modified else { return nil }
            let hasStalled = SystemClock.sinceEpoch - time.sinceEpoch > Self.stallTime
            guard name.isSameAttempt(as: record) || hasStalled && name.relation(to: record) == .own else { return nil }
            return whileIdle(record) { _ in true } == nil ? time : nil
        }
        return times.max()
    }

    /// The record of this very offer, if it has been saved and its sender has not heard so.
    func sealedRecord(like name: StageName, stamp: [UInt8]) -> String? {
        names.first { record in
            name.relation(to: record) != .unrelated
                && whileIdle(record) { Self.head(of: $0).seal?.stamp == stamp } == true
        }
    }

    /// The record goes last, so that no stage is left that nothing would prune.
    func remove(_ name: String) {
        if name.hasSuffix(StageName.recordSuffix), (try? folder.removeTree(Self.stageName(for: name))) == nil { return }
        folder.removeFile(name)
    }

    func prune(sparing spared: String?) {
        for name in PartialRetention().surplus(among: idleEntries(sparing: spared)) {
            whileIdle(name) { _ in remove(name) }
        }
    }

    /// A record without its placements.
    static func head(of record: OpenFile) -> StageRecord {
        StageRecord((try? record.read(StageRecord.sealedSize, at: 0)) ?? [])
    }
}
