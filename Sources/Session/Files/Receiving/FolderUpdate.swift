/// Moves what is new or changed from the stage into the folders that an offer updates. Its calls block.
///
/// It replaces only what was delivered and has not been changed since, each by one rename. It deletes nothing, and
/// follows no link.
struct FolderUpdate {
    private static let linkDraft: String = "link"

    private let tree: StagedTree
    private var stageCursor: FolderCursor
    private var openDelivery: FolderDelivery?
    /// Stands for the trails of the folders that have new entries, and so need a sync.
    private var changedFolders: Set<Int> = []
    /// The keys of the links that this update has made.
    private var newLinks: Set<UInt64> = []

    init(from tree: StagedTree) {
        self.tree = tree
        stageCursor = FolderCursor(root: tree.stage.tree)
    }

    mutating func run() throws {
        try checkWhatIsThere()
        try forEachEntry { update, entry, delivery in
            switch entry.kind {
            case .folder: try update.makeFolder(entry, in: delivery)
            case .file:
                let source = try update.stageCursor.open(entry.trail)
                try update.move(entry.name, from: source, as: entry, into: delivery)
            case .matchedFile: try update.keep(entry, in: delivery)
            case .link: break
            }
        }
        if tree.linkCount > 0 {
            try forEachEntry { if $1.kind == .link { try $0.makeLink($1, in: $2) } }
            try forEachEntry { if $1.kind == .link { try $0.judgeAgain($1, in: $2) } }
        }
        tree.expectFlushes(changedFolders.count)
        try forEachEntry { if $1.kind == .folder { try $0.finishFolder($1, in: $2) } }
        try tree.finishFlushes()
    }

    private mutating func checkWhatIsThere() throws {
        // A folder that is still open may have been moved since.
        for delivery in tree.deliveries.values { delivery.close() }
        try forEachEntry(in: tree.unchangedFiles) { _, file, delivery in
            guard try delivery.folder(at: file.trail).status(of: file.name) != nil else { throw SavingFailure.removed }
        }
    }

    private mutating func forEachEntry(
        in manifest: Manifest? = nil, _ step: (inout FolderUpdate, StagedEntry, FolderDelivery) throws -> Void
    ) throws {
        let tree = tree
        try (manifest ?? tree.manifest).replay { entry in
            guard let delivery = tree.update(of: entry.item) else { return }
            if openDelivery !== delivery { openDelivery?.close() }
            openDelivery = delivery
            try step(&self, entry, delivery)
        }
    }

    private mutating func makeFolder(_ entry: StagedEntry, in delivery: FolderDelivery) throws {
        let mode = tree.mode(for: entry)
        if !entry.trail.isEmpty {
            let parent = try delivery.folder(at: entry.trail)
            if parent.status(of: entry.name) == nil {
                try parent.makeSubfolder(entry.name, mode: mode | 0o700)
                changedFolders.insert(entry.trail.hashValue)
            }
        }
        // Before its files arrive, it becomes as private as its source. One that the user has locked stays locked.
        let folder = try delivery.folder(at: entry.trail + [EntryName(entry.name)])
        let old = try folder.status().mode
        let needsUnlocking = mode & 0o200 == 0 || delivery.wasDeliveredReadOnly(entry)
        let new = old & (entry.attributes.mode | 0o7700) | (needsUnlocking ? 0o200 : 0)
        if new != old { try folder.setMode(new) }
        delivery.note(folder: entry, isReadOnly: mode & 0o200 == 0)
    }

    private func finishFolder(_ entry: StagedEntry, in delivery: FolderDelivery) throws {
        let trail = entry.trail + [EntryName(entry.name)]
        let folder = try delivery.folder(at: trail)
        let status = try folder.status()
        if status.modified != entry.attributes.modified { try folder.setModified(entry.attributes.modified) }
        if tree.mode(for: entry) & 0o200 == 0 { try folder.setMode(status.mode & ~0o200) }
        if changedFolders.contains(trail.hashValue) { try tree.flush(folder.sync) }
    }

    /// `draft` is a whole file or link.
    private mutating func move(
        _ draft: String, from source: Folder, as entry: StagedEntry, into delivery: FolderDelivery
    )
        throws
    {
        let folder = try delivery.folder(at: entry.trail)
        var name = entry.name
        if let old = folder.status(of: name), delivery.isAsDelivered(old, key: entry.key) {
            try source.move(draft, replacing: name, in: folder)
        } else if try !source.move(draft, toUnused: name, in: folder) {
            name = try folder.take(FileName(nested: entry.sentName)) { form throws(SystemError) in
                try source.move(draft, toUnused: form, in: folder)
            }
            // No update replaces a folder, whoever has made it.
            tree.note(
                folder.status(of: entry.name)?.kind == .folder ? .nameTaken : .changedAtReceiver, on: entry, as: name)
        }
        changedFolders.insert(entry.trail.hashValue)
        delivery.note(entry, as: name, status: folder.status(of: name))
    }

    /// The content is the sender's. The time and mode become the sender's too, unless the file is the user's.
    private func keep(_ entry: StagedEntry, in delivery: FolderDelivery) throws {
        let (folder, name) = (try delivery.folder(at: entry.trail), EntryName(entry.name))
        let status = try folder.status(of: name)
        guard status.version == entry.localVersion else { throw SavingFailure.changedMeanwhile }
        // An update that was interrupted has left files that the record does not know.
        let looksDelivered =
            status.mode == tree.mode(for: entry) && status.modified == entry.attributes.modified
            && !delivery.hasDelivered(versionOf: entry)
        let isSenders = looksDelivered || delivery.isAsDelivered(status, key: entry.key)
        let mode = isSenders ? tree.mode(for: entry) : status.mode & (entry.attributes.mode | 0o700)
        if status.mode != mode { try folder.file(reading: name).setMode(mode) }
        guard isSenders else { return }
        if status.modified != entry.attributes.modified { try folder.setModified(entry.attributes.modified, of: name) }
        delivery.note(entry, as: entry.name, status: folder.status(of: entry.name))
    }

    private mutating func makeLink(_ link: StagedEntry, in delivery: FolderDelivery) throws {
        let folder = try delivery.folder(at: link.trail)
        if (try? folder.target(ofLink: EntryName(link.name)))?.utf8.elementsEqual(link.linkTarget.utf8) == true {
            delivery.note(link, as: link.name, status: folder.status(of: link.name))
            return tree.noteName(of: link, as: link.name)
        }
        let stage = tree.stage.folder
        guard LinkJudge(tree: tree, openFolder: delivery.folder).allows(link),
            let draft = try stage.makeLink(for: link, named: Self.linkDraft)
        else { return tree.note(.linkRefused, on: link, as: nil) }
        tree.noteName(of: link, as: link.name)
        try move(draft, from: stage, as: link, into: delivery)
        newLinks.insert(link.key)
    }

    /// A link that led nowhere may lead outside through one that was made after it.
    private func judgeAgain(_ link: StagedEntry, in delivery: FolderDelivery) throws {
        guard newLinks.contains(link.key), !LinkJudge(tree: tree, openFolder: delivery.folder).staysInside(link) else {
            return
        }
        try delivery.folder(at: link.trail).removeFile(delivery.name(of: link.key) ?? link.sentName)
        tree.note(.linkRefused, on: link, as: nil)
    }
}
