/// Turns the sources of an offer into the bytes of its channel, once the receiver has said to go on. Its calls block.
struct OfferSource {
    /// A listing ends at these, so that two of them fit the window and both sides can hash at once.
    private static let listingLength: Int = OfferLimit.waitingFiles / 2
    private static let listingSize: UInt64 = 64 << 20

    private let selection: FileSelection
    private let revision: OfferRevision
    private let givesHeads: Bool
    private var feed: OfferFeed
    private var report: TransferReport = TransferReport()
    private var firstLostItem: LeftOut?
    private var listed: OfferTotals = OfferTotals()
    /// The changes of names that this side has made, for a receiver that will not report them.
    private var ownRenamings: OfferOutcome = OfferOutcome()
    private var waiting: Queue<SourceEntry> = Queue()
    private var answers: Queue<HeldPart> = Queue()
    private var current: OutgoingFile?

    init(_ selection: FileSelection, revision: OfferRevision, givesHeads: Bool, hasher: SHA256Hasher) {
        self.selection = selection
        self.revision = revision
        self.givesHeads = givesHeads
        feed = OfferFeed(
            lister: OfferLister(selection, revision: revision),
            tally: OfferTally(selection.report.items, of: selection.summary), hasher: hasher)
        for source in selection.lostSources { report.skip(source) }
    }

    var progress: TransferProgress { feed.tally.progress }
    var hasContent: Bool { current != nil || !answers.isEmpty }

    /// The records of the next entries, or `nil` after the last. Each file among them needs an answer.
    mutating func nextListing(_ interruption: Interruption) throws -> (output: [[UInt8]], fileCount: Int)? {
        let before = listed
        while listed.entryCount - before.entryCount < Self.listingLength, listed.size - before.size < Self.listingSize,
            let listing = try feed.lister.next()
        {
            try interruption.check()
            switch listing {
            case .entry(let entry): list(entry)
            case .leftOut(let sources): for source in sources { report.skip(source) }
            case .lostItem(let item, let source):
                feed.write(.absent)
                feed.tally.lose(item)
                lose(source, isItem: true)
            }
        }
        return feed.size == 0 ? nil : (feed.takeOutput(), listed.fileCount - before.fileCount)
    }

    mutating func note(_ more: [HeldPart]) { for answer in more { answers.append(answer) } }

    /// About a chunk of the contents of the files that have been answered.
    mutating func nextContent(_ interruption: Interruption) throws -> [[UInt8]] {
        while feed.size < TransferChannel.chunkSize {
            if current == nil, let answer = answers.popFirst(), let entry = waiting.popFirst() {
                current = OutgoingFile(entry, held: answer, revision: revision)
            }
            guard var file = current.take() else { break }
            do {
                if try !file.advance(in: &feed, interruption) { current = file }
            } catch {
                let source = try LeftOut(path: file.entry.path, after: error)
                guard revision == .second else { throw source.problem }
                feed.write(.fileEnd(.leftOut))
                feed.tally.dropFile(ofItem: file.entry.item)
                lose(source, isItem: file.entry.name == nil)
            }
            // A pipe may keep the next call waiting.
            if file.isPipe { break }
        }
        return feed.takeOutput()
    }

    /// The last bytes of the channel.
    mutating func end() throws(SourceProblem) -> [UInt8] {
        if let firstLostItem, feed.tally.lostItems.count == selection.items.count { throw firstLostItem.problem }
        var announced = selection.totals
        announced.linkCount = 0
        if revision == .first, listed != announced {
            throw SourceProblem(
                path: selection.items.count == 1 ? selection.items[0].path : "the files", failure: .changed)
        }
        if revision == .second { feed.write(.skipped(count: report.skippedCount)) }
        feed.tally.end()
        return feed.takeEnd()
    }

    /// A receiver of the first revision gives no outcome.
    func report(after outcome: OfferOutcome?) -> TransferReport {
        var report = report
        report.items = feed.tally.arrivedItems
        report.add(outcome ?? ownRenamings) { selection.items[$0].path }
        return report
    }

    private mutating func list(_ entry: SourceEntry) {
        var record = entry.record
        listed.add(record.totals)
        if case .file = record.kind {
            if record.depth == 0 || givesHeads { record.kind = .file(headDigest: headDigest(of: entry)) }
            waiting.append(entry)
        }
        if record.isRenamed, revision == .first {
            let path = entry.name.map { entry.trail.reduce("") { $0.joining($1.text) }.joining($0.text) } ?? ""
            let newPath = entry.trail.reduce(entry.source.name) { $0.joining($1.text) }.joining(record.name)
            ownRenamings.add(OfferOutcome.Note(kind: .nameUnusable, item: entry.item, path: path, newPath: newPath))
        }
        feed.write(.entry(record))
    }

    /// It only helps to resume. Whatever is wrong with the file shows when its content is due.
    private mutating func headDigest(of entry: SourceEntry) -> [UInt8] {
        let digest = entry.status == nil ? nil : try? SourceFile(feed.opener.open(entry)).headDigest()
        return digest ?? Array(repeating: 0, count: SHA256Hasher.digestSize)
    }

    private mutating func lose(_ source: LeftOut, isItem: Bool) {
        report.skip(source)
        if isItem, firstLostItem == nil { firstLostItem = source }
    }
}
