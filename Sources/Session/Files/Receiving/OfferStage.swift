/// Where an offer is built out of sight, and from where its items move into place. Its calls block, and one runs at a
/// time. docs/files.md gives the layout.
///
/// Each attempt builds a new tree, so that nothing stays in it that the sender has dropped, and the file system alone
/// decides which names collide. The files of earlier attempts wait beside it as parts, which are trusted only by hash.
final class OfferStage: @unchecked Sendable {
    private static let treeName: String = "tree"
    private static let partsName: String = "parts"
    /// Far more than the placements of the largest offer.
    private static let largestRecord: UInt64 = 64 << 20

    let items: [OfferItem]
    private(set) var tree: Folder
    private let partial: PartialFile
    private let destinationPath: String
    private let folder: Folder
    private let parts: Folder
    private let itemKeys: [UInt64]
    private var record: StageRecord
    private var recordSize: UInt64
    private var hasParts: Bool = false

    init(_ partial: PartialFile, for items: [OfferItem], in destinationPath: String) throws {
        self.partial = partial
        self.items = items
        self.destinationPath = destinationPath
        folder = try partial.folder.subfolder(partial.stageName)
        tree = try folder.subfolder(Self.treeName)
        parts = try folder.subfolder(Self.partsName)
        recordSize = min(try partial.file.status().size, Self.largestRecord)
        record = StageRecord(try partial.file.read(Int(recordSize), at: 0))
        var namesakeCounts: [UInt64: UInt64] = [:]
        itemKeys = try items.map { item in
            let key = UInt64(bigEndianBytes: try SHA256Hasher.hash(Array(item.name.utf8)))
            defer { namesakeCounts[key, default: 0] += 1 }
            return key &+ namesakeCounts[key, default: 0]
        }
    }

    /// It was opened before anything was written, so a sync of its volume reports every failure.
    var destination: Folder { partial.destination }

    /// An item's name in the tree does not depend on the other items, apart from its namesakes.
    func stagedName(ofItem item: Int) -> String { String(itemKeys[item], radix: 16) }

    /// Finishes an attempt that had all of this very offer, and reports it if its items are still as it left them.
    func earlierDelivery(of summary: OfferSummary, _ interruption: Interruption) throws -> TransferReport? {
        guard let seal = record.seal, seal.stamp == summary.stamp, let paths = try placeItems() else { return nil }
        do {
            let placed = try FileSelection(paths: paths, interruption: interruption)
            return placed.totals == summary.totals && placed.timeSum == seal.timeSum ? placed.report : nil
        } catch is SourceProblem {
            return nil
        }
    }

    /// Turns the last attempt's tree into parts.
    func prepare(forSize size: UInt64) throws {
        let needed = size - min(size, record.usage)
        if needed > partial.freeSpace ?? UInt64(Int64.max) { throw SavingFailure.noRoom(needed: needed) }
        if record.seal != nil {
            try partial.file.removeContents()
            record = StageRecord([])
        }
        try folder.removeTree(Self.treeName) { folder, trail in
            guard let name = trail.last, let part = try? Self.partName(for: trail.dropFirst()) else { return }
            try? folder.move(name.text, replacing: part, in: parts)
        }
        tree = try folder.subfolder(Self.treeName)
        hasParts = try FolderListing(of: parts).next() != nil
    }

    /// Puts what earlier attempts have left of a file, if anything, in the place of the new, empty one. Gives `false`
    /// if there can be nothing.
    func restore(_ name: String, in target: Folder, at trail: [EntryName], or single: [UInt8]?) throws -> Bool {
        if hasParts {
            let part = try Self.partName(for: trail + [EntryName(name)])
            // A link would let the transfer write into some other file.
            if let status = parts.status(of: part), status.isRegular, status.linkCount == 1, status.size > 0 {
                try parts.move(part, replacing: name, in: target)
                return true
            }
        }
        guard let single else { return false }
        try partial.moveIdlePart(of: single, replacing: name, in: target)
        return true
    }

    /// Writing the record also keeps the stage from being pruned as old.
    func addUsage(_ bytes: UInt64) throws(SystemError) {
        record.usage += min(bytes, .max - record.usage)
        try partial.file.write(record.usage.bigEndianBytes[...], at: 0)
    }

    /// Moves the synced items into place, durably, and gives their paths.
    func commit(_ seal: StageRecord.Seal) throws -> [String] {
        recordSize = UInt64(StageRecord.usageSize)
        try append(seal.bytes)
        guard let paths = try placeItems() else { throw SavingFailure.noPartialFile }
        return paths
    }

    /// Each name is noted before it is taken, so that no crash leaves an item in place unknown. Gives `nil` if an item
    /// is neither here nor known to have gone.
    private func placeItems() throws -> [String]? {
        var paths: [String] = []
        var undurable: [(name: String, staged: String)] = []
        // After a failure the sender will try again, which would double the items that stayed.
        defer { for (name, staged) in undurable { try? destination.move(name, replacing: staged, in: tree) } }
        for (index, item) in items.enumerated() {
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
            guard let name else { return nil }
            paths.append(destinationPath.joining(name))
        }
        try SavingFailure.syncing(destination.sync)
        try SavingFailure.syncing(destination.finishFlushes)
        undurable = []
        // A record that waits for its sender must not count against the room for parts.
        record.usage = 0
        try? addUsage(0)
        return paths
    }

    private func append(_ bytes: [UInt8]) throws(SystemError) {
        try partial.file.write(bytes[...], at: recordSize)
        recordSize += UInt64(bytes.count)
    }

    private static func partName(for trail: some Sequence<EntryName>) throws(SessionError) -> String {
        try PartialFile.key(for: Array(trail.map(\.text).joined(separator: "/").utf8))
    }
}
