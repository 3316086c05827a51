/// The tree of an offer on its stage, and what the steps that build and finish it know about it. Its calls block.
final class StagedTree {
    /// Syncing a whole volume waits for other programs' writes too, which is not worth it for so few entries.
    private static let fewEntries: Int = 16

    let stage: OfferStage
    let deliveries: [Int: FolderDelivery]
    private(set) var manifest: Manifest
    /// Those that a folder which is being updated has already.
    private(set) var unchangedFiles: Manifest
    private(set) var outcome: OfferOutcome = OfferOutcome()
    private(set) var linkCount: Int = 0
    private(set) var itemsRenamedBySender: Set<Int> = []
    /// Whether something has been written that only a sync of the volume will make durable.
    private var needsVolumeSync: Bool = false
    private var flushesLeft: Int = 0
    /// What the umask lets a new file have.
    private let allowedMode: FileMode
    /// Stands for the paths of the entries that have another name, since a link to one would lead astray.
    private var renamedPaths: Set<Int> = []

    /// `newEntryCount` is how many entries are expected to be written.
    init(on stage: OfferStage, deliveries: [Int: FolderDelivery], newEntryCount: Int) throws(SystemError) {
        self.stage = stage
        self.deliveries = deliveries
        manifest = Manifest(on: stage.folder)
        unchangedFiles = Manifest(on: stage.folder)
        allowedMode = try stage.tree.status().mode
        expectFlushes(newEntryCount)
    }

    /// The delivery of an item that updates a folder.
    func update(of item: Int) -> FolderDelivery? { deliveries[item].flatMap { $0.updatedName == nil ? nil : $0 } }

    /// As `cp -r` gives it, except that the owner can always read.
    func mode(for entry: StagedEntry) -> FileMode {
        entry.attributes.mode & allowedMode & 0o777 | (entry.kind == .folder ? 0o500 : 0o400)
    }

    func expectFlushes(_ count: Int) {
        flushesLeft = !stage.destination.canSyncVolume ? .max : count <= Self.fewEntries ? Self.fewEntries : 0
    }

    /// Makes an entry durable now, or leaves that to a sync of the volume.
    func flush(_ sync: () throws(SystemError) -> Void) throws(SavingFailure) {
        guard flushesLeft > 0 else {
            needsVolumeSync = true
            return
        }
        flushesLeft -= 1
        try SavingFailure.syncing(sync)
    }

    /// Returns once all that has gone through `flush` is durable.
    func finishFlushes() throws(SavingFailure) {
        try SavingFailure.syncing(needsVolumeSync ? stage.destination.syncVolume : stage.destination.finishFlushes)
        needsVolumeSync = false
    }

    func add(_ entry: StagedEntry) throws(SystemError) {
        try manifest.append(entry)
        if entry.kind == .link { linkCount += 1 } else { noteName(of: entry, as: entry.name) }
    }

    func addUnchanged(_ entry: StagedEntry) throws(SystemError) {
        try unchangedFiles.append(entry)
        outcome.unchangedCount += 1
        // A matched file may still need the sender's time and mode.
        if entry.kind == .matchedFile { try add(entry) } else { noteName(of: entry, as: entry.name) }
    }

    /// Tells both sides if it is not the sender's.
    func noteName(of entry: StagedEntry, as name: String) {
        guard !entry.trail.isEmpty else {
            if entry.isRenamedBySender { itemsRenamedBySender.insert(entry.item) }
            return
        }
        let sent = entry.sentName
        guard
            let kind = OfferOutcome.Note.Kind(
                from: sent, to: name, safe: FileName(nested: sent), isRenamedBySender: entry.isRenamedBySender)
        else { return }
        renamedPaths.insert(Self.key(for: entry.sentPath, in: entry.item))
        note(kind, on: entry, as: name)
    }

    func note(_ kind: OfferOutcome.Note.Kind, on entry: StagedEntry, as name: String?) {
        let newPath = name.map(entry.savedPath) ?? ""
        outcome.add(OfferOutcome.Note(kind: kind, item: entry.item, path: entry.sentPath, newPath: newPath))
    }

    func isRenamed(_ sentPath: String, in item: Int) -> Bool {
        renamedPaths.contains(Self.key(for: sentPath, in: item))
    }

    private static func key(for sentPath: String, in item: Int) -> Int {
        var hasher = Hasher()
        hasher.combine(item)
        hasher.combine(Array(sentPath.utf8))
        return hasher.finalize()
    }
}
