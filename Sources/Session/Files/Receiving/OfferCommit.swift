/// The end of an offer whose bytes have all arrived: links, times, a sync, a last look, and the move into place. Its
/// calls block.
struct OfferCommit {
    private let offer: AcceptedOffer
    private let tree: StagedTree
    private let tally: OfferTally

    init(of offer: AcceptedOffer, from tree: StagedTree, tally: OfferTally) {
        self.offer = offer
        self.tree = tree
        self.tally = tally
    }

    /// Gives the names of the items, and the outcome.
    func run() throws -> ([String?], OfferOutcome) {
        let links = try makeLinks()
        let readOnlyItems = try setTimesAndModes()
        try tree.finishFlushes()
        let timeSum = try verify(links: links)
        let updated = tree.deliveries.compactMapValues(\.updatedName).filter { !tally.lostItems.contains($0.key) }
        if !updated.isEmpty { try update(updated) }
        let seal = StageRecord.Seal(stamp: offer.summary.stamp, timeSum: timeSum)
        let names = try tree.stage.commit(seal, outcome: tree.outcome, updated: updated, lost: tally.lostItems)
        for (item, mode) in readOnlyItems {
            try? tree.stage.destination.existingSubfolder(EntryName(names[item] ?? "")).setMode(mode)
        }
        for (item, delivery) in tree.deliveries where delivery.updatedName == nil {
            if let name = names[item] { delivery.remember(as: name, size: tally.items[item].size, of: offer) }
        }
        if !tree.deliveries.isEmpty { try? offer.history?.prune() }
        let itemNotes = tree.stage.notes(on: names, renamedBySender: tree.itemsRenamedBySender)
        return (names, tree.outcome.placed(under: names, itemNotes: itemNotes))
    }

    /// They come last, so that nothing is ever written through one. Gives those that it has made.
    private func makeLinks() throws -> Manifest {
        var made = Manifest(on: tree.stage.folder)
        guard tree.linkCount > 0 else { return made }
        var (cursor, judgesCursor) = (FolderCursor(root: tree.stage.tree), FolderCursor(root: tree.stage.tree))
        let judge = LinkJudge(tree: tree) { try judgesCursor.open($0) }
        try tree.manifest.replay { link in
            guard link.kind == .link, tree.update(of: link.item) == nil else { return }
            let folder = try cursor.open(link.trail)
            guard judge.allows(link), let name = try folder.makeLink(for: link, named: link.name) else {
                return tree.note(.linkRefused, on: link, as: nil)
            }
            tree.noteName(of: link, as: name)
            var link = link
            link.name = name
            try made.append(link)
        }
        return made
    }

    /// Gives the modes of the items that are read-only folders, which cannot be moved once they have them.
    private func setTimesAndModes() throws -> [Int: FileMode] {
        var cursor = FolderCursor(root: tree.stage.tree)
        var readOnlyItems: [Int: FileMode] = [:]
        try tree.manifest.replay { entry in
            if entry.kind == .file {
                try cursor.open(entry.trail).setModified(entry.attributes.modified, of: EntryName(entry.name))
            }
            guard entry.kind == .folder, tree.update(of: entry.item) == nil else { return }
            let folder = try cursor.open(entry.trail + [EntryName(entry.name)])
            try folder.setModified(entry.attributes.modified)
            if tree.mode(for: entry) & 0o200 == 0 {
                let mode = try folder.status().mode & ~0o200
                if entry.trail.isEmpty { readOnlyItems[entry.item] = mode } else { try folder.setMode(mode) }
            }
            try tree.flush(folder.sync)
        }
        return readOnlyItems
    }

    /// Another program may have removed some of the tree, above all since the files have their old times.
    private func verify(links: Manifest) throws -> TimeSum {
        var cursor = FolderCursor(root: tree.stage.tree)
        var timeSum = TimeSum()
        func look(at entry: StagedEntry) throws {
            let status = try cursor.open(entry.trail).status(of: EntryName(entry.name))
            if entry.kind == .file {
                guard status.isRegular, status.size == entry.attributes.size else { throw SavingFailure.removed }
                timeSum.add(status.modified)
            }
            guard tree.update(of: entry.item) == nil else { return }
            if entry.kind == .folder {
                tree.deliveries[entry.item]?.note(folder: entry, isReadOnly: tree.mode(for: entry) & 0o200 == 0)
            } else {
                tree.deliveries[entry.item]?.note(entry, as: entry.name, status: status)
            }
        }
        try tree.manifest.replay { if $0.kind == .file || $0.kind == .folder { try look(at: $0) } }
        try links.replay(look)
        return timeSum
    }

    /// What has been replaced is remembered even if the rest fails.
    private func update(_ names: [Int: String]) throws {
        defer {
            for (item, name) in names {
                tree.deliveries[item]?.remember(as: name, size: tally.items[item].size, of: offer)
            }
        }
        var update = FolderUpdate(from: tree)
        try update.run()
    }
}

extension Folder {
    /// Gives the name that the link got, or `nil` if the file system cannot hold it.
    func makeLink(for link: StagedEntry, named name: String) throws(SystemError) -> String? {
        do {
            let made = try create(name) { form throws(SystemError) in try makeLink(form, to: link.linkTarget) }
            try setModified(link.attributes.modified, of: EntryName(made))
            return made
        } catch {
            guard error.isUnsupported || error.isNameTooLong else { throw error }
            return nil
        }
    }
}
