/// The rules for the tree that an offer's records describe: where each entry lies, and how much there may be.
struct OfferShape {
    private let summary: OfferSummary
    private var items: [(nameSize: UInt8, isFolder: Bool)] = []
    private var itemNameBytes: Int = 0
    private var begunItemCount: Int = 0
    /// What the offer may still hold.
    private var room: OfferTotals
    /// The length of the path of each folder that can still get entries.
    private var openFolders: [Int] = []
    private var waitingSizes: Queue<UInt64> = Queue()
    /// The oldest waiting file, once a record has been about it. It has no position until its content begins.
    private var current: (size: UInt64, position: UInt64?, changeCount: Int)?

    init(_ summary: OfferSummary) {
        self.summary = summary
        room = summary.totals
        room.add(summary.allowance(in: summary.revision))
    }

    var needsItems: Bool { items.count < summary.itemCount }

    mutating func add(_ item: OfferItem) throws(SessionError) {
        guard !items.isEmpty || item.name.utf8.elementsEqual(summary.name.utf8) else {
            throw .violation("an offer does not begin with the name that it announced")
        }
        // The app is shown a lone item without this record.
        guard summary.itemCount > 1 || item.isFolder == (summary.totals.folderCount > 0) else {
            throw .violation("an entry of an offer is not the item that it announced")
        }
        itemNameBytes += item.name.utf8.count
        guard itemNameBytes <= OfferLimit.itemNameBytes else { throw .violation("\(OfferLimit.itemNames)") }
        items.append((UInt8(item.name.utf8.count), item.isFolder))
    }

    mutating func add(_ entry: OfferEntry) throws(SessionError) {
        try place(entry)
        guard entry.attributes.isSizeKnown || !summary.isSizeKnown, room.spend(entry.totals) else { throw Self.excess }
        guard case .file = entry.kind else { return }
        guard waitingSizes.count < OfferLimit.waitingFiles else {
            throw .violation("an offer lists more than \(OfferLimit.waitingFiles) files ahead of their content")
        }
        waitingSizes.append(entry.attributes.size)
    }

    mutating func skipItem() throws(SessionError) {
        guard begunItemCount < items.count else { throw .violation("an offer leaves out an item that it never had") }
        begunItemCount += 1
        openFolders = []
    }

    mutating func changeFile(toSize size: UInt64) throws(SessionError) {
        let file = try oldestFile()
        guard file.changeCount < OfferLimit.changesOfAFile else {
            throw .violation("a file of an offer changes more than \(OfferLimit.changesOfAFile) times")
        }
        guard size != .max, room.spend(OfferTotals(size: size - min(size, file.size))) else { throw Self.excess }
        current = (size, nil, file.changeCount + 1)
    }

    /// Gives the number of bytes that are to come.
    mutating func beginFile(at start: UInt64) throws(SessionError) -> UInt64 {
        let file = try oldestFile()
        guard file.position == nil, start <= file.size, start == 0 || file.changeCount == 0 else { throw Self.stray }
        current?.position = start
        return file.size - start
    }

    mutating func addBytes(_ count: UInt64) throws(SessionError) {
        guard let file = current, let position = file.position, count <= file.size - position else { throw Self.stray }
        current?.position = position + count
    }

    mutating func endFile(_ end: OfferRecord.FileEnd) throws(SessionError) {
        let file = try oldestFile()
        let isInOrder: Bool =
            switch end {
            case .whole: file.position == file.size || file.position != nil && file.size == .max
            case .unchanged: file.position == nil && file.changeCount == 0
            case .leftOut: true
            }
        guard isInOrder else { throw .violation("a file of an offer ends early") }
        current = nil
    }

    func end() throws(SessionError) {
        guard summary.revision == .second || room == OfferTotals(), begunItemCount == items.count,
            waitingSizes.isEmpty, current == nil
        else { throw .violation("an offer holds less than it announced") }
    }

    private static let excess: SessionError = .violation("an offer holds more than it announced")
    private static let stray: SessionError = .violation("an offer has content that belongs to no file")

    private mutating func oldestFile() throws(SessionError) -> (size: UInt64, position: UInt64?, changeCount: Int) {
        if current == nil, let size = waitingSizes.popFirst() { current = (size, nil, 0) }
        guard let current else { throw Self.stray }
        return current
    }

    private mutating func place(_ entry: OfferEntry) throws(SessionError) {
        guard entry.depth <= OfferLimit.deepestLevel else { throw .violation("\(OfferLimit.depth)") }
        guard entry.depth <= openFolders.count else { throw .violation("an entry of an offer lies in no folder") }
        openFolders.removeLast(openFolders.count - entry.depth)
        let pathSize: Int
        if let folder = openFolders.last {
            pathSize = folder + 1 + entry.name.utf8.count
        } else {
            guard begunItemCount < items.count, items[begunItemCount].isFolder == (entry.kind == .folder),
                entry.totals.linkCount == 0
            else { throw .violation("an entry of an offer is not the item that it announced") }
            pathSize = Int(items[begunItemCount].nameSize)
            begunItemCount += 1
        }
        guard pathSize <= OfferLimit.pathBytes else { throw .violation("\(OfferLimit.path)") }
        if case .link(let target) = entry.kind, target.utf8.count > OfferLimit.pathBytes {
            throw .violation("\(OfferLimit.path)")
        }
        if entry.kind == .folder { openFolders.append(pathSize) }
    }
}
