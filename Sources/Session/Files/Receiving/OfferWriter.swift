/// Builds an offer's tree on its stage from the bytes of its channel. Its calls block.
///
/// A file keeps the time of its writing until the whole offer is there, so that nothing takes it for old meanwhile.
struct OfferWriter {
    /// The bytes of waiting files that the sender may be hashing.
    private(set) var heldBytes: UInt64 = 0
    private let offer: AcceptedOffer
    private let tree: StagedTree
    private let earlierParts: EarlierParts
    private var room: DiskRoom
    private var parser: OfferParser
    private var placer: EntryPlacer
    private var tally: OfferTally
    private var cursor: FolderCursor
    private var waiting: Queue<ListedFile> = Queue()
    /// The oldest waiting file, once a record has been about it.
    private var current: ListedFile?
    private var output: (file: OpenFile, offset: UInt64)?
    private var newUsage: UInt64 = 0
    private var skippedCount: Int = 0

    init(_ offer: AcceptedOffer, named name: StageName, parser: OfferParser, stage: OfferStage) throws {
        self.offer = offer
        self.parser = parser
        earlierParts = try stage.prepare(named: name)
        let deliveries = FolderDelivery.all(of: offer, in: stage.destination)
        let present = deliveries.values.reduce(into: OfferTotals()) { $0.add($1.present) }
        room = try DiskRoom(in: stage.folder, for: offer.summary, present: present, earlierParts: earlierParts)
        let newEntryCount = present.entryCount > 0 ? 0 : offer.summary.totals.entryCount
        tree = try StagedTree(on: stage, deliveries: deliveries, newEntryCount: newEntryCount)
        placer = EntryPlacer(for: offer, in: tree, earlierParts: earlierParts)
        cursor = FolderCursor(root: stage.tree)
        tally = OfferTally(offer.items.map { TransferReport.Item(path: "", isFolder: $0.isFolder) }, of: offer.summary)
    }

    var hasEnded: Bool { parser.hasEnded }
    var progress: TransferProgress { tally.progress }

    var signalToProceed: OfferSignal {
        offer.summary.revision == .second && earlierParts.hasOthers ? .proceedWithHeads : .proceed
    }

    /// Gives the answers for the sender.
    mutating func apply(_ bytes: ArraySlice<UInt8>, _ interruption: Interruption) throws -> [UInt8] {
        var (input, answers) = (bytes, [UInt8]())
        while let event = try parser.next(from: &input) {
            switch event {
            case .item: assertionFailure("The items come before the app's answer")
            case .entry(let entry): answers += try add(entry, interruption)?.bytes ?? []
            case .absent: tally.lose(placer.nextItem())
            case .change(let attributes): try change(to: attributes)
            case .content(let start, let proof): try beginFile(at: start, proof: proof)
            case .bytes(let bytes): try write(bytes)
            case .fileEnd(let end): try endFile(end)
            case .end(let isIntact, let skipped):
                guard isIntact else { throw SavingFailure.corrupt }
                guard tally.lostItems.count < offer.items.count else {
                    throw SessionError.violation("an offer has no items")
                }
                skippedCount = skipped
                tally.end()
            }
        }
        try tree.stage.addUsage(exchange(&newUsage, with: 0))
        return answers
    }

    /// Makes the tree durable and moves it into place.
    func commit() throws -> SavedOffer {
        let (names, outcome) = try OfferCommit(of: offer, from: tree, tally: tally).run()
        earlierParts.removeEmptied()
        return SavedOffer(tally: tally, names: names, outcome: outcome, skippedCount: skippedCount)
    }

    private mutating func add(_ entry: OfferEntry, _ interruption: Interruption) throws -> HeldPart? {
        room.take(OfferTotals.blockSize)
        guard let file = try placer.place(entry, interruption) else {
            newUsage += OfferTotals.blockSize
            return nil
        }
        waiting.append(file)
        if case .current = file.holding { return .unchanged }
        newUsage += OfferTotals.blockSize
        guard let (size, digest) = file.held, size > 0 else { return HeldPart() }
        heldBytes += size
        return HeldPart(size: size, check: try HeldPart.check(for: digest, in: offer.summary.revision))
    }

    /// The parser has made sure that there is one.
    private mutating func oldestFile() throws -> ListedFile {
        if current == nil {
            current = waiting.popFirst()
            heldBytes -= current?.held?.size ?? 0
        }
        guard let current else { throw SessionError.violation("an offer has content that belongs to no file") }
        return current
    }

    /// The file as one that is on the stage, with nothing held of it.
    private mutating func dropHolding() throws -> StagedEntry {
        let file = try oldestFile()
        if case .current = file.holding {
            throw SessionError.violation("the sender sends a file that was not asked for")
        }
        if case .part(let part, _) = file.holding { earlierParts.passOver(part) }
        current?.holding = .nothing
        return file.entry
    }

    private mutating func change(to attributes: EntryAttributes) throws {
        _ = try dropHolding()
        try output.take()?.file.removeContents()
        current?.entry.attributes = attributes
        current?.entry.kind = .file
    }

    private mutating func beginFile(at start: UInt64, proof: [UInt8]) throws {
        let file = try oldestFile()
        let isProved = start == file.held?.size && (offer.summary.revision == .first || proof == file.held?.digest)
        guard start == 0 || isProved else {
            throw SessionError.violation("the sender starts a file at an offset not asked for")
        }
        tally.beginFile(at: start)
        let folder = try cursor.open(file.entry.trail)
        switch file.holding {
        case .candidate(let status, _) where start == status.size:
            current?.entry.kind = .matchedFile
            return
        case .part(let part, _) where start > 0:
            try earlierParts.claim(part, as: file.entry.name, in: folder)
            current?.holding = .nothing
            if !part.isOwn { newUsage += start }
            // It may have had its final time and mode already.
            try folder.setModified(.now, of: EntryName(file.entry.name))
            try folder.file(reading: EntryName(file.entry.name)).setMode(tree.mode(for: file.entry) | 0o600)
        default: _ = try dropHolding()
        }
        output = (try folder.file(file.entry.name, creation: .never), start)
    }

    private mutating func write(_ bytes: ArraySlice<UInt8>) throws(SystemError) {
        guard let (file, offset) = output, let size = current?.entry.attributes.size else { return }
        room.take(UInt64(bytes.count))
        try file.append(bytes, at: offset, of: size)
        output?.offset += UInt64(bytes.count)
        newUsage += UInt64(bytes.count)
        tally.count(bytes.count)
    }

    private mutating func endFile(_ end: OfferRecord.FileEnd) throws {
        var file = try oldestFile()
        defer { (current, output) = (nil, nil) }
        switch (end, file.holding) {
        case (.unchanged, .current):
            tally.beginFile(at: file.entry.attributes.size)
            try tree.addUnchanged(file.entry)
        case (.unchanged, _): throw SessionError.violation("the sender keeps back a file that was asked for")
        case (.leftOut, .current): return tally.dropFile(ofItem: file.entry.item)
        case (.leftOut, _):
            _ = try dropHolding()
            try cursor.open(file.entry.trail).removeFile(file.entry.name)
            return tally.dropFile(ofItem: file.entry.item)
        case (.whole, .candidate(let status, _)):
            file.entry.localVersion = status.version
            try tree.addUnchanged(file.entry)
        case (.whole, _):
            guard let (written, size) = output else { return }
            file.entry.attributes.size = size
            let mode = tree.mode(for: file.entry)
            if try written.status().mode != mode { try written.setMode(mode) }
            try tree.flush(written.flush)
            try tree.add(file.entry)
        }
        tally.endFile(ofItem: file.entry.item)
    }
}
