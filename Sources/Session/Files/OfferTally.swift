/// Counts what has been done of an offer, for its progress and its report.
struct OfferTally: Sendable {
    /// One for each item of the offer, whether or not it arrives.
    private(set) var items: [TransferReport.Item]
    private(set) var lostItems: Set<Int> = []
    private var totalBytes: UInt64
    private var totalFiles: Int
    private var completedBytes: UInt64 = 0
    private var resumedBytes: UInt64 = 0
    private var completedFiles: Int = 0
    /// Of the file that is under way.
    private var file: (bytes: UInt64, resumed: UInt64) = (0, 0)

    init(_ items: [TransferReport.Item], of summary: OfferSummary) {
        self.items = items.map { TransferReport.Item(path: $0.path, isFolder: $0.isFolder) }
        totalBytes = summary.isSizeKnown ? summary.totals.size : .max
        totalFiles = summary.totals.fileCount
    }

    /// For an offer that an earlier attempt has delivered whole.
    init(resuming items: [TransferReport.Item], of summary: OfferSummary) {
        self.init(items, of: summary)
        self.items = items
        for index in items.indices { self.items[index].resumedBytes = items[index].size }
        (completedBytes, resumedBytes, completedFiles) = (totalBytes, totalBytes, totalFiles)
    }

    var progress: TransferProgress {
        TransferProgress(
            completedBytes: completedBytes + file.bytes, totalBytes: max(totalBytes, completedBytes + file.bytes),
            resumedBytes: resumedBytes + file.resumed, completedFiles: completedFiles,
            totalFiles: max(totalFiles, completedFiles))
    }

    var arrivedItems: [TransferReport.Item] { items.indices.filter { !lostItems.contains($0) }.map { items[$0] } }

    /// It takes back whatever has been counted of the file.
    mutating func beginFile(at start: UInt64) { file = (start, start) }

    mutating func count(_ bytes: Int) { file.bytes += UInt64(bytes) }

    mutating func endFile(ofItem item: Int) {
        completedBytes += file.bytes
        resumedBytes += file.resumed
        completedFiles += 1
        items[item].size += file.bytes
        items[item].resumedBytes += file.resumed
        items[item].fileCount += 1
        file = (0, 0)
    }

    mutating func dropFile(ofItem item: Int) {
        file = (0, 0)
        if !items[item].isFolder { lose(item) }
    }

    mutating func lose(_ item: Int) { lostItems.insert(item) }

    /// The totals were a forecast.
    mutating func end() { (totalBytes, totalFiles) = (completedBytes, completedFiles) }
}
