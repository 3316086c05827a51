/// Refuses an offer that the disk cannot hold, and has idle parts make way only as its bytes really come. Its calls
/// block.
struct DiskRoom {
    /// For what the file system needs beside the data.
    private static let margin: UInt64 = 256 << 10
    private static let longestRun: UInt64 = 16 << 20

    private let folder: Folder
    private let earlierParts: EarlierParts
    /// Only the usual file systems can be believed about their inodes.
    private let countsEntries: Bool
    /// What can be written before the disk is asked again.
    private var knownFree: UInt64 = 0

    /// `present` is what the folders that the offer updates are known to hold of it.
    init(in folder: Folder, for summary: OfferSummary, present: OfferTotals, earlierParts: EarlierParts)
        throws(SavingFailure)
    {
        self.folder = folder
        self.earlierParts = earlierParts
        countsEntries = folder.canSyncVolume
        guard let free = folder.freeSpace else {
            if summary.totals.size > Int64.max { throw .noRoom(needed: summary.totals.size) }
            knownFree = .max
            return
        }
        let whole = free.blockSize < OfferTotals.blockSize ? summary.totals.size : Self.blocks(of: summary)
        var saved = present
        saved.add(OfferTotals(size: UInt64(present.entryCount) * OfferTotals.blockSize))
        let bytes = whole - min(whole, saved.size)
        let freeEntries = countsEntries ? free.entries ?? .max : .max
        let entries = max(0, summary.totals.entryCount - present.entryCount)
        guard bytes > free.bytes || entries > freeEntries else { return }
        let idle = earlierParts.reclaimable()
        let needed = bytes - min(bytes, idle.bytes)
        if needed > free.bytes, needed > folder.roomAfterPurging ?? 0 { throw .noRoom(needed: bytes) }
        if entries - min(entries, Int(clamping: idle.entries)) > freeEntries {
            throw .noRoomForEntries(needed: entries)
        }
    }

    /// Call before writing so much. The write itself reports a disk that stays full.
    mutating func take(_ size: UInt64) {
        if knownFree < size + Self.margin {
            if free < size + Self.margin { earlierParts.makeWay { free >= size + Self.margin } }
            // Other programs write too.
            knownFree = min(free / 2, Self.longestRun)
        }
        knownFree -= min(knownFree, size)
    }

    /// A disk without inodes is as full as one without blocks.
    private var free: UInt64 {
        guard let space = folder.freeSpace else { return .max }
        guard countsEntries, let entries = space.entries, entries < 64 else { return space.bytes }
        return min(space.bytes, entries * OfferTotals.blockSize)
    }

    /// The bytes of the blocks that the offer takes. Each file that is not empty takes one at least.
    private static func blocks(of summary: OfferSummary) -> UInt64 {
        let totals = summary.totals
        let files = summary.revision == .second ? summary.blockCount : min(UInt64(totals.fileCount), totals.size)
        return max(totals.size, (min(files, 1 << 50) + UInt64(totals.folderCount)) * OfferTotals.blockSize)
    }
}
