/// Where an offer is built out of sight, and from where its items move into place. Its calls block.
/// docs/reference/formats.md gives the layout.
///
/// Each attempt builds a new tree, so that nothing stays in it that the sender has dropped, and the file system alone
/// decides which names collide. The files of earlier attempts wait beside it as parts, which are trusted only by hash.
final class OfferStage {
    private static let outcomeName: String = "outcome"
    /// Far more than the placements of the largest offer.
    private static let largestRecord: UInt64 = 64 << 20

    /// Only its owner can enter it, whatever the modes of the tree.
    let folder: Folder
    private(set) var tree: Folder
    private let offer: AcceptedOffer
    private let partial: PartialFile
    private let itemKeys: [UInt64]
    private var record: StageRecord
    private var recordSize: UInt64

    init(_ partial: PartialFile, for offer: AcceptedOffer) throws {
        self.partial = partial
        self.offer = offer
        folder = try partial.folder.folder.subfolder(PartsFolder.stageName(for: partial.name))
        tree = try folder.subfolder(EarlierParts.treeName)
        recordSize = min(try partial.file.status().size, Self.largestRecord)
        record = StageRecord(try partial.file.read(Int(recordSize), at: 0))
        var namesakeCounts: [UInt64: UInt64] = [:]
        itemKeys = try offer.items.map { item in
            let key = UInt64(bigEndianBytes: try SHA256Hasher.hash(Array(item.name.utf8)))
            defer { namesakeCounts[key, default: 0] += 1 }
            return key &+ namesakeCounts[key, default: 0]
        }
    }

    /// It was opened before anything was written, so a sync of its volume reports every failure.
    var destination: Folder { partial.destination }

    /// An item's name in the tree does not depend on the other items, apart from its namesakes.
    func stagedName(ofItem item: Int) -> String { String(itemKeys[item], radix: 16) }

    /// Finishes an attempt that had all of this very offer, and gives it if its items are still as it left them.
    func earlierDelivery(_ interruption: Interruption) throws -> SavedOffer? {
        let summary = offer.summary
        guard let seal = record.seal, seal.stamp == summary.stamp, let names = try placeItems(except: []) else {
            return nil
        }
        let placed: FileSelection
        do {
            let sources: [FileSource] = names.map { .path(Array(offer.path.joining($0 ?? "").utf8)) }
            placed = try FileSelection(sources, interruption: interruption)
        } catch is SourceProblem {
            return nil
        }
        let stored = try? folder.file(Self.outcomeName, creation: .never).read(OfferOutcome.largestSize, at: 0)
        let outcome = stored.flatMap { try? OfferOutcome($0, itemCount: names.count) } ?? OfferOutcome()
        var found = placed.totals
        found.linkCount += outcome.refusedLinkCount
        guard found == summary.totals, placed.timeSum == seal.timeSum, placed.items.count == names.count else {
            return nil
        }
        return SavedOffer(
            tally: OfferTally(resuming: placed.report.items, of: summary), names: names,
            outcome: outcome.placed(under: names, itemNotes: notes(on: names, renamedBySender: [])),
            skippedCount: max(0, summary.skippedCount - summary.totals.linkCount))
    }

    /// Gathers what earlier attempts have left, and begins a new tree.
    func prepare(named name: StageName) throws(SystemError) -> EarlierParts {
        if record.seal != nil {
            try partial.file.removeContents()
            folder.removeFile(Self.outcomeName)
        }
        let earlierParts = try EarlierParts(for: name, on: folder, with: partial)
        record = StageRecord([])
        if earlierParts.ownSize > 0 { try addUsage(earlierParts.ownSize) }
        // Its mode shows what the umask allows, which no call can read without changing it for every thread.
        try folder.makeSubfolder(EarlierParts.treeName)
        tree = try folder.existingSubfolder(EntryName(EarlierParts.treeName))
        return earlierParts
    }

    /// Writing the record also keeps the stage from being pruned as old.
    func addUsage(_ bytes: UInt64) throws(SystemError) {
        record.usage += min(bytes, .max - record.usage)
        try partial.file.write(record.usage.bigEndianBytes[...], at: 0)
    }

    /// Moves the synced items into place, durably, and gives their names. Those in `updated` are there already.
    func commit(_ seal: StageRecord.Seal, outcome: OfferOutcome, updated: [Int: String], lost: Set<Int>) throws
        -> [String?]
    {
        if outcome != OfferOutcome() {
            try folder.file(Self.outcomeName, creation: .ifMissing).write(outcome.bytes[...], at: 0)
        }
        for item in updated.keys { try tree.removeTree(stagedName(ofItem: item)) }
        recordSize = UInt64(StageRecord.usageSize)
        try append(seal.bytes + updated.flatMap(StageRecord.placement))
        record.placements = updated
        guard let names = try placeItems(except: lost) else { throw SavingFailure.removed }
        return names
    }

    /// About the items that did not get their own names.
    func notes(on names: [String?], renamedBySender: Set<Int>) -> [OfferOutcome.Note] {
        names.indices.compactMap { item in
            guard let name = names[item] else { return nil }
            let kind = OfferOutcome.Note.Kind(
                from: offer.items[item].name, to: name, safe: FileName(offered: offer.items[item].name),
                isRenamedBySender: renamedBySender.contains(item))
            return kind.map { OfferOutcome.Note(kind: $0, item: item, path: "", newPath: name) }
        }
    }

    /// Each name is noted before it is taken, so that no crash leaves an item in place unknown. Gives `nil` if an item
    /// is neither here nor known to have gone.
    private func placeItems(except lost: Set<Int>) throws -> [String?]? {
        var names: [String?] = []
        var undurable: [(name: String, staged: String)] = []
        // After a failure the sender will try again, which would double the items that stayed.
        defer { for (name, staged) in undurable { try? destination.move(name, replacing: staged, in: tree) } }
        for (index, item) in offer.items.enumerated() {
            let staged = stagedName(ofItem: index)
            var name = record.placements[index]
            if tree.status(of: staged) != nil {
                let taken = try destination.take(FileName(offered: item.name)) { form throws(SystemError) in
                    try append(StageRecord.placement(ofItem: index, as: form))
                    return try tree.move(staged, toUnused: form, in: destination)
                }
                undurable.append((taken, staged))
                name = taken
            }
            guard name != nil || lost.contains(index) else { return nil }
            names.append(name)
        }
        try SavingFailure.syncing(destination.sync)
        try SavingFailure.syncing(destination.finishFlushes)
        undurable = []
        // A record that waits for its sender must not count against the room for parts.
        record.usage = 0
        try? addUsage(0)
        return names
    }

    private func append(_ bytes: [UInt8]) throws(SystemError) {
        try partial.file.write(bytes[...], at: recordSize)
        recordSize += UInt64(bytes.count)
    }
}

extension OfferOutcome.Note.Kind {
    /// Why an entry has another name than at the sender, if it has. `safe` is the name that it should have got.
    init?(from sent: String, to saved: String, safe: @autoclosure () -> FileName, isRenamedBySender: Bool) {
        guard isRenamedBySender || !saved.utf8.elementsEqual(sent.utf8) else { return nil }
        let safe = safe()
        let isUnusable = isRenamedBySender || safe.text != sent || safe.portable.text == saved
        self = isUnusable ? .nameUnusable : .nameTaken
    }
}
