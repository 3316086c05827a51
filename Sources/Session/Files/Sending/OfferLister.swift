/// Walks the sources of an offer again as it is sent, and keeps them within what the receiver has agreed to. Its calls
/// block.
struct OfferLister {
    enum Listing {
        case entry(SourceEntry)
        case leftOut([LeftOut])
        case lostItem(Int, LeftOut)
    }

    private let revision: OfferRevision
    private var walk: SourceWalk
    private var opener: SourceOpener = SourceOpener()
    private var comparison: Census.Comparison
    /// What the offer may still gain. Only what has grown or appeared draws on it, and so never crowds out the rest.
    private var allowance: OfferTotals

    init(_ selection: FileSelection, revision: OfferRevision) {
        self.revision = revision
        // A peer of the first revision cannot be told later that a listed file is left out.
        walk = SourceWalk(selection.items, checksAccess: revision == .first)
        comparison = Census.Comparison(with: selection.census)
        allowance = selection.summary.allowance(in: revision)
    }

    mutating func next() throws -> Listing? {
        switch try walk.next() {
        case .entry(let entry): return try admit(entry)
        case .leftOut(let leftOut, let name):
            return try leave(leftOut, announced: name.flatMap { comparison.take($0) } != nil)
        case .lostItem(let item, let leftOut):
            if revision == .first { throw leftOut.problem }
            return .lostItem(item, leftOut)
        case .folderEnd(let path):
            let vanished = comparison.endFolder().map { LeftOut(path: path.joining($0.text), failure: .vanished) }
            if revision == .first, let first = vanished.first { throw first.problem }
            return .leftOut(vanished)
        case nil: return nil
        }
    }

    /// Gives `false` if a listed file may not grow by so much.
    mutating func allowGrowth(by size: UInt64) -> Bool { allowance.spend(OfferTotals(size: size)) }

    private mutating func admit(_ entry: SourceEntry) throws -> Listing {
        let excess = comparison.excess(of: entry)
        if revision == .first, case .link = entry.record.kind {
            return .leftOut([LeftOut(path: entry.path, failure: .link)])
        }
        // The census has left out what cannot be read, so that looks new here.
        if excess.fileCount > 0, entry.name != nil {
            do { _ = try opener.open(entry) } catch { return .leftOut([try LeftOut(path: entry.path, after: error)]) }
        }
        guard allowance.spend(excess) else {
            if entry.record.kind == .folder { walk.leaveFolder() }
            let leftOut = LeftOut(path: entry.path, failure: .changed)
            guard entry.name == nil, revision == .second else {
                return try leave(leftOut, announced: excess.entryCount == 0)
            }
            return .lostItem(entry.item, leftOut)
        }
        if entry.record.kind == .folder { comparison.beginFolder(entry) }
        return .entry(entry)
    }

    /// The first revision has to deliver all that it has announced.
    private func leave(_ leftOut: LeftOut, announced: Bool) throws(SourceProblem) -> Listing {
        if announced, revision == .first { throw leftOut.problem }
        return .leftOut([leftOut])
    }
}
