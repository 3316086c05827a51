/// Builds an offer's tree on its stage from the bytes of its channel. Its calls block, and one runs at a time.
final class OfferWriter: @unchecked Sendable {
    /// A file that has its place and waits for its content.
    private struct Listed {
        let item: Int
        let trail: [EntryName]
        let name: String
        let modified: FileTime
        let isExecutable: Bool
        let size: UInt64
        let heldSize: UInt64
    }

    /// Syncing a whole volume waits for other programs' writes too, which is not worth it for so few entries.
    private static let fewEntries: Int = 16
    /// What a file or folder is taken to cost beyond its bytes.
    private static let entryUsage: UInt64 = 4096

    private(set) var tally: OfferTally
    /// The bytes of waiting files that the sender may be hashing.
    private(set) var heldBytes: UInt64 = 0
    private let stamp: [UInt8]
    private let label: String?
    private let stage: OfferStage
    private let flushesEachEntry: Bool
    private var parser: OfferParser
    private var item: Int = -1
    /// The folders that can still get entries, and the times that they will have then.
    private var trail: [EntryName] = []
    private var folderTimes: [FileTime] = []
    private var listingCursor: FolderCursor
    private var contentCursor: FolderCursor
    private var waiting: Queue<Listed> = Queue()
    private var current: (listed: Listed, file: OpenFile, offset: UInt64)?
    private var timeSum: TimeSum = TimeSum()
    private var newUsage: UInt64 = 0

    init(_ summary: OfferSummary, parser: OfferParser, stage: OfferStage) {
        self.parser = parser
        self.stage = stage
        stamp = summary.stamp
        label = summary.label
        flushesEachEntry = summary.totals.entryCount <= Self.fewEntries || !stage.destination.canSyncVolume
        listingCursor = FolderCursor(root: stage.tree)
        contentCursor = FolderCursor(root: stage.tree)
        let items = stage.items.map { TransferReport.Item(path: "", isFolder: $0.isFolder) }
        tally = OfferTally(TransferReport(items: items), totals: summary.totals)
    }

    var hasEnded: Bool { parser.hasEnded }

    /// Gives the answers for the sender.
    func apply(_ bytes: ArraySlice<UInt8>, _ interruption: Interruption) throws -> [UInt8] {
        var (input, answers) = (bytes, [UInt8]())
        while let event = try parser.next(from: &input) {
            switch event {
            case .item: assertionFailure("The items come before the app's answer")
            case .entry(let entry): answers += try add(entry, interruption)?.bytes ?? []
            case .content(let start): try beginFile(at: start)
            case .bytes(let bytes): try write(bytes)
            case .contentEnd: try endFile()
            case .end(let isIntact): if !isIntact { throw SavingFailure.corrupt }
            }
        }
        try stage.addUsage(newUsage)
        newUsage = 0
        return answers
    }

    /// Makes the tree durable and moves it into place.
    func commit() throws -> TransferReport {
        try leaveFolders(downTo: 0)
        try SavingFailure.syncing(flushesEachEntry ? stage.destination.finishFlushes : stage.destination.syncVolume)
        var report = tally.report
        for (index, path) in try stage.commit(StageRecord.Seal(stamp: stamp, timeSum: timeSum)).enumerated() {
            report.items[index].path = path
        }
        return report
    }

    private func add(_ entry: OfferEntry, _ interruption: Interruption) throws -> HeldPart? {
        try leaveFolders(downTo: entry.depth)
        if entry.depth == 0 { item += 1 }
        let folder = try listingCursor.open(trail)
        let name = try create(entry, in: folder)
        guard let file = entry.file else {
            trail.append(EntryName(name))
            folderTimes.append(entry.modified)
            newUsage += Self.entryUsage
            return nil
        }
        let single =
            entry.depth > 0
            ? nil : file.size.bigEndianBytes + file.headDigest + (label ?? stage.items[item].name).utf8
        let held =
            try stage.restore(name, in: folder, at: trail, or: single)
            ? heldPart(of: folder.file(name, creation: .never), upTo: file.size, interruption) : HeldPart()
        waiting.append(
            Listed(
                item: item, trail: trail, name: name, modified: entry.modified, isExecutable: file.isExecutable,
                size: file.size, heldSize: held.size))
        heldBytes += held.size
        if held.size == 0 { newUsage += Self.entryUsage }
        return held
    }

    /// Makes the entry, empty, and gives the name that it got.
    private func create(_ entry: OfferEntry, in folder: Folder) throws(SystemError) -> String {
        let wanted = FileName(nested: entry.depth == 0 ? stage.stagedName(ofItem: item) : entry.name)
        let name = try folder.take(wanted) { form throws(SystemError) in
            do throws(SystemError) {
                if entry.file == nil {
                    try folder.makeSubfolder(form)
                } else {
                    _ = try folder.file(form, creation: .always)
                }
                return true
            } catch {
                guard error.isExistingFile, entry.depth > 0 else { throw error }
                return false
            }
        }
        if entry.depth > 0, !name.utf8.elementsEqual(entry.name.utf8) { tally.countRenaming() }
        return name
    }

    private func heldPart(of file: OpenFile, upTo size: UInt64, _ interruption: Interruption) throws -> HeldPart {
        let heldSize = try file.status().size
        if heldSize > size { try file.removeContents() }
        guard heldSize > 0, heldSize <= size else { return HeldPart() }
        return HeldPart(size: heldSize, digest: try interruption.digest(ofFirst: heldSize, readingWith: file.read))
    }

    /// Each new entry moves its folder's time, so that is set last.
    private func leaveFolders(downTo depth: Int) throws {
        while trail.count > depth, let time = folderTimes.popLast() {
            let folder = try listingCursor.open(trail)
            try folder.setModified(time)
            if flushesEachEntry { try SavingFailure.syncing(folder.sync) }
            trail.removeLast()
        }
    }

    private func beginFile(at start: UInt64) throws {
        guard let listed = waiting.popFirst(), start == 0 || start == listed.heldSize else {
            throw SessionError.violation("the sender starts a file at an offset not asked for")
        }
        let file = try contentCursor.open(listed.trail).file(listed.name, creation: .never)
        if start < listed.heldSize { try file.removeContents() }
        heldBytes -= listed.heldSize
        tally.count(start, ofItem: listed.item, isResumed: true)
        current = (listed, file, start)
    }

    private func write(_ bytes: ArraySlice<UInt8>) throws(SystemError) {
        guard let (listed, file, offset) = current else { return }
        try file.append(bytes, at: offset, of: listed.size)
        current?.offset += UInt64(bytes.count)
        newUsage += UInt64(bytes.count)
        tally.count(UInt64(bytes.count), ofItem: listed.item)
    }

    private func endFile() throws {
        guard let (listed, file, _) = current.take() else { return }
        try file.setModified(listed.modified)
        let status = try file.status()
        if status.isExecutable != listed.isExecutable { try file.setExecutable(listed.isExecutable) }
        if flushesEachEntry { try SavingFailure.syncing(file.flush) }
        timeSum.add(status.modified)
        tally.countFiles(ofItem: listed.item)
    }
}
