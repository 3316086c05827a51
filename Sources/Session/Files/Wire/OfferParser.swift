/// Reads what the sender of an offer writes, however it is cut, and holds it to its summary and to the limits.
struct OfferParser {
    enum Event: Equatable {
        case item(OfferItem)
        case entry(OfferEntry)
        /// The oldest waiting file begins. Its `bytes` and `contentEnd` follow.
        case content(start: UInt64)
        case bytes(ArraySlice<UInt8>)
        case contentEnd
        case end(isIntact: Bool)
    }

    private let summary: OfferSummary
    private let hasher: SHA256Hasher
    private var record: [UInt8] = []
    private var items: [(nameSize: UInt8, isFolder: Bool)] = []
    private var itemNameBytes: Int = 0
    private var begunItemCount: Int = 0
    private var totals: OfferTotals = OfferTotals()
    /// The length of the path of each folder that can still get entries.
    private var openFolders: [Int] = []
    private var waitingSizes: Queue<UInt64> = Queue()
    private var remainingContent: UInt64?
    private(set) var hasEnded: Bool = false

    init(_ summary: OfferSummary) throws(SessionError) {
        guard summary.itemCount > 0 else { throw .violation("an offer has no items") }
        self.summary = summary
        hasher = try SHA256Hasher()
    }

    /// Takes the next event off `input`, or all of `input` if it ends first.
    mutating func next(from input: inout ArraySlice<UInt8>) throws(SessionError) -> Event? {
        if let remaining = remainingContent { return content(from: &input, remaining: remaining) }
        guard !hasEnded || input.isEmpty else { throw .violation("an offer goes on after its end") }
        guard fillRecord(to: OfferRecord.headerSize, from: &input),
            fillRecord(to: OfferRecord.headerSize + (Int(record[1]) << 8 | Int(record[2])), from: &input)
        else { return nil }
        defer {
            hasher.update(record)
            record.removeAll(keepingCapacity: true)
        }
        return try check(FieldReader.reading(record, OfferRecord.init(reading:)))
    }

    private mutating func fillRecord(to size: Int, from input: inout ArraySlice<UInt8>) -> Bool {
        let piece = input.prefix(max(0, size - record.count))
        record += piece
        input = input.dropFirst(piece.count)
        return record.count >= size
    }

    private mutating func content(from input: inout ArraySlice<UInt8>, remaining: UInt64) -> Event? {
        guard remaining > 0 else {
            remainingContent = nil
            return .contentEnd
        }
        let piece = input.prefix(Int(clamping: remaining))
        guard !piece.isEmpty else { return nil }
        input = input.dropFirst(piece.count)
        remainingContent = remaining - UInt64(piece.count)
        piece.withUnsafeBytes { hasher.update($0) }
        return .bytes(piece)
    }

    private mutating func check(_ record: OfferRecord) throws(SessionError) -> Event {
        switch (record, items.count < summary.itemCount) {
        case (.item(let item), true):
            try add(item)
            return .item(item)
        case (.item, false), (_, true):
            throw .violation("an offer does not have the \(summary.itemCount) items that it announced")
        case (.entry(let entry), _):
            try place(entry)
            try count(entry)
            return .entry(entry)
        case (.content(let start), _):
            guard let size = waitingSizes.popFirst(), start <= size else {
                throw .violation("an offer has content that belongs to no file")
            }
            remainingContent = size - start
            return .content(start: start)
        case (.end(let digest), _):
            guard totals == summary.totals, begunItemCount == items.count, waitingSizes.isEmpty else {
                throw .violation("an offer holds less than it announced")
            }
            hasEnded = true
            return .end(isIntact: digest == hasher.digest())
        }
    }

    private mutating func add(_ item: OfferItem) throws(SessionError) {
        guard !items.isEmpty || item.name.utf8.elementsEqual(summary.name.utf8) else {
            throw .violation("an offer does not begin with the name that it announced")
        }
        itemNameBytes += item.name.utf8.count
        guard itemNameBytes <= OfferLimit.itemNameBytes else { throw .violation("\(OfferLimit.itemNames)") }
        items.append((UInt8(item.name.utf8.count), item.isFolder))
    }

    private mutating func place(_ entry: OfferEntry) throws(SessionError) {
        guard entry.depth <= OfferLimit.deepestLevel else { throw .violation("\(OfferLimit.depth)") }
        guard entry.depth <= openFolders.count else { throw .violation("an entry of an offer lies in no folder") }
        openFolders.removeLast(openFolders.count - entry.depth)
        let pathSize: Int
        if let folder = openFolders.last {
            pathSize = folder + 1 + entry.name.utf8.count
        } else {
            guard begunItemCount < items.count, items[begunItemCount].isFolder == (entry.file == nil) else {
                throw .violation("an entry of an offer is not the item that it announced")
            }
            pathSize = Int(items[begunItemCount].nameSize)
            begunItemCount += 1
        }
        guard pathSize <= OfferLimit.pathBytes else { throw .violation("\(OfferLimit.path)") }
        if entry.file == nil { openFolders.append(pathSize) }
    }

    private mutating func count(_ entry: OfferEntry) throws(SessionError) {
        let room = summary.totals.size - totals.size
        totals.count(fileOfSize: entry.file?.size)
        guard entry.file?.size ?? 0 <= room, totals.fits(in: summary.totals) else {
            throw .violation("an offer holds more than it announced")
        }
        guard let file = entry.file else { return }
        guard waitingSizes.count < OfferLimit.waitingFiles else {
            throw .violation("an offer lists more than \(OfferLimit.waitingFiles) files ahead of their content")
        }
        waitingSizes.append(file.size)
    }
}
