/// The files and folders of an offer, counted and found readable before anything is sent.
package struct FileSelection: Sendable {
    /// The items with their sizes, and what would be left out if nothing changed.
    package private(set) var report: TransferReport = TransferReport()
    private(set) var items: [SourceItem] = []
    /// Those of the named sources that are no items, since they cannot be sent.
    private(set) var lostSources: [LeftOut] = []
    private(set) var totals: OfferTotals = OfferTotals()
    private(set) var timeSum: TimeSum = TimeSum()
    private(set) var census: Census = Census()
    private var stamp: [UInt8] = []
    private var blockCount: UInt64 = 0
    private var label: String?

    package init(_ sources: [FileSource]) async throws {
        do {
            self = try await Interruption.run(watching: nil) { try FileSelection(sources, interruption: $0) }
        } catch let problem as SourceProblem {
            throw problem.error
        }
    }

    package init(paths: [String]) async throws { try await self.init(paths.map { .path(Array($0.utf8)) }) }

    /// For a file that the peer's app is to get as `Event.file`.
    init(file path: String, named name: String?) async throws {
        let irregular = SourceProblem(path: path, failure: .irregular).error
        // A folder is refused before it is walked.
        if await BlockingWork.run({ (try? FileStatus(path: path))?.kind == .folder }) { throw irregular }
        try await self.init([.path(Array(path.utf8), named: name)])
        guard summary.isOneFile else { throw irregular }
        label = name ?? items[0].name
    }

    /// It blocks.
    init(_ sources: [FileSource], interruption: Interruption) throws {
        guard sources.count <= OfferLimit.itemCount else { throw SessionError(.limitExceeded, "\(OfferLimit.items)") }
        var candidates: [SourceItem] = []
        for source in sources {
            try interruption.check()
            do {
                if let item = try SourceItem(source) { candidates.append(item) }
            } catch let leftOut as LeftOut {
                lose(leftOut)
            }
        }
        guard candidates.reduce(0, { $0 + $1.name.utf8.count }) <= OfferLimit.itemNameBytes else {
            throw SessionError(.limitExceeded, "\(OfferLimit.itemNames)")
        }
        try survey(candidates, interruption)
        guard items.isEmpty else { return }
        if let first = lostSources.first { throw first.problem }
        throw SessionError(.invalidArgument, "an offer needs a file or a folder")
    }

    /// What the receiver will see of each item.
    package var names: [String] { items.map(\.name) }
    package var isSizeKnown: Bool { !items.contains { $0.kind == .pipe } }

    var summary: OfferSummary {
        OfferSummary(
            name: items[0].name, itemCount: items.count, totals: totals,
            skippedCount: report.skippedCount + totals.linkCount, stamp: stamp, label: label, revision: .second,
            blockCount: blockCount, isSizeKnown: isSizeKnown)
    }

    private mutating func survey(_ candidates: [SourceItem], _ interruption: Interruption) throws {
        let hasher = try SHA256Hasher()
        var builder = Census.Builder()
        var walk = SourceWalk(candidates, checksAccess: true)
        while let step = try walk.next() {
            try interruption.check()
            switch step {
            case .entry(let entry):
                try count(entry)
                builder.add(entry)
                hasher.update(Self.stampPiece(for: entry))
            case .leftOut(let leftOut, _): report.skip(leftOut)
            case .lostItem(_, let leftOut): lose(leftOut)
            case .folderEnd: builder.endFolder()
            }
        }
        (stamp, census) = (hasher.digest(), builder.census)
    }

    private mutating func lose(_ source: LeftOut) {
        lostSources.append(source)
        report.skip(source)
    }

    private mutating func count(_ entry: SourceEntry) throws(SourceProblem) {
        if entry.name == nil {
            items.append(entry.source)
            report.items.append(TransferReport.Item(path: entry.source.path, isFolder: entry.source.kind == .folder))
        }
        let (added, sizeBefore) = (entry.record.totals, totals.size)
        totals.add(added)
        guard totals.entryCount <= OfferLimit.entryCount else {
            throw SourceProblem(path: entry.source.path, failure: .beyond(.entries))
        }
        guard added.fileCount > 0 else { return }
        blockCount &+= (added.size + OfferTotals.blockSize - 1) / OfferTotals.blockSize
        timeSum.add(entry.record.attributes.modified)
        report.items[items.count - 1].fileCount += 1
        report.items[items.count - 1].size += totals.size - sizeBefore
    }

    /// No file can be edited or replaced without a new inode or time of change. A pipe is never the same twice.
    private static func stampPiece(for entry: SourceEntry) -> [UInt8] {
        guard let status = entry.status else { return Cryptography.randomBytes(SHA256Hasher.digestSize) }
        var bytes = [UInt8(entry.record.depth)]
        bytes.reserveCapacity(128)
        bytes.appendName(entry.name == nil ? entry.source.name : entry.record.name)
        bytes.appendInteger(status.inode)
        bytes.appendInteger(status.size)
        bytes.appendTime(status.modified)
        bytes.appendTime(status.changed)
        return bytes
    }
}
