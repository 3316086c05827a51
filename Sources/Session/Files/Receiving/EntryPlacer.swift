/// A file that has its place and waits for its content.
struct ListedFile {
    /// What the receiver has of it already.
    enum Holding {
        case nothing
        case part(EarlierParts.Part, digest: [UInt8])
        /// The folder that is being updated has a file of the same size, which may have the same content.
        case candidate(FileStatus, digest: [UInt8])
        /// That folder has this very version, so nothing is on the stage.
        case current
    }

    var entry: StagedEntry
    var holding: Holding = .nothing

    /// The bytes that the sender has to hash, and their digest.
    var held: (size: UInt64, digest: [UInt8])? {
        switch holding {
        case .part(let part, let digest): (part.status.size, digest)
        case .candidate(let status, let digest): (status.size, digest)
        case .nothing, .current: nil
        }
    }
}

/// Gives each entry of an offer its name on the stage, and finds what is here of each file. Its calls block.
struct EntryPlacer {
    /// A folder that can still get entries.
    private struct OpenFolder {
        let sentPath: String
        let key: UInt64
        /// Whether the folder that is being updated has it.
        let isPresent: Bool
    }

    private let offer: AcceptedOffer
    private let tree: StagedTree
    private let earlierParts: EarlierParts
    private var item: Int = -1
    private var trail: [EntryName] = []
    private var folders: [OpenFolder] = []
    private var cursor: FolderCursor

    init(for offer: AcceptedOffer, in tree: StagedTree, earlierParts: EarlierParts) {
        self.offer = offer
        self.tree = tree
        self.earlierParts = earlierParts
        cursor = FolderCursor(root: tree.stage.tree)
    }

    /// Gives the number of the next item.
    @discardableResult
    mutating func nextItem() -> Int {
        tree.deliveries[item]?.close()
        item += 1
        return item
    }

    /// Gives a file, which then needs an answer.
    mutating func place(_ sent: OfferEntry, _ interruption: Interruption) throws -> ListedFile? {
        trail.removeLast(trail.count - sent.depth)
        folders.removeLast(folders.count - sent.depth)
        if sent.depth == 0 { nextItem() }
        let present = folders.last?.isPresent == true ? try? tree.deliveries[item]?.folder(at: trail) : nil
        var entry = staged(sent, beside: present)
        switch sent.kind {
        case .folder: try placeFolder(&entry, beside: present)
        case .link(let target):
            (entry.kind, entry.linkTarget) = (.link, target)
            try tree.add(entry)
        case .file(let headDigest): return try placeFile(entry, headDigest: headDigest, beside: present, interruption)
        }
        return nil
    }

    private func staged(_ sent: OfferEntry, beside present: Folder?) -> StagedEntry {
        var entry = StagedEntry(
            kind: sent.kind == .folder ? .folder : .file, item: item, trail: trail, name: "", sentPath: "", key: 0,
            attributes: sent.attributes, isRenamedBySender: sent.isRenamed)
        guard let parent = folders.last else {
            entry.name = tree.stage.stagedName(ofItem: item)
            return entry
        }
        let delivery = tree.deliveries[item]
        entry.key = delivery?.newKey(for: sent.name, in: parent.key) ?? 0
        // The user has settled a conflict, by removing the sender's copy or by moving it into place.
        if let other = delivery?.name(of: entry.key), present?.status(of: other) == nil { delivery?.forget(entry.key) }
        entry.name = delivery?.name(of: entry.key) ?? FileName.safe(sent.name)
        entry.sentPath = parent.sentPath.joining(sent.name)
        return entry
    }

    private mutating func placeFolder(_ entry: inout StagedEntry, beside present: Folder?) throws {
        if let present, let other = present.status(of: entry.name), other.kind != .folder {
            entry.name = FileName(nested: entry.sentName).firstFreeForm { present.status(of: $0) != nil }
        }
        let (parent, mode) = (try cursor.open(trail), tree.mode(for: entry) | 0o700)
        entry.name = try parent.create(entry.name) { name throws(SystemError) in
            try parent.makeSubfolder(name, mode: mode)
        }
        try tree.add(entry)
        let isPresent = trail.isEmpty ? tree.update(of: item) != nil : present?.status(of: entry.name)?.kind == .folder
        trail.append(EntryName(entry.name))
        folders.append(OpenFolder(sentPath: entry.sentPath, key: entry.key, isPresent: isPresent))
    }

    private mutating func placeFile(
        _ entry: StagedEntry, headDigest: [UInt8], beside present: Folder?, _ interruption: Interruption
    ) throws -> ListedFile {
        var file = ListedFile(entry: entry)
        let size = entry.attributes.size
        let local = present?.status(of: entry.name).flatMap { $0.isRegular && $0.size == size ? $0 : nil }
        if let local, tree.deliveries[item]?.isCurrent(local, key: entry.key, version: entry.attributes.version) == true
        {
            file.holding = .current
            return file
        }
        let (parent, mode) = (try cursor.open(trail), tree.mode(for: entry) | 0o600)
        file.entry.name = try parent.create(entry.name) { name throws(SystemError) in
            try parent.makeFile(name, mode: mode)
        }
        guard entry.attributes.isSizeKnown else { return file }
        let part = try earlierParts.part(
            at: trail + [EntryName(file.entry.name)], size: size, headDigest: headDigest,
            singleName: trail.isEmpty ? offer.summary.label ?? offer.items[item].name : nil,
            mayProve: offer.summary.revision == .second)
        if let part, let digest = try Self.digest(of: part.name, in: part.folder, size: part.status.size, interruption)
        {
            file.holding = .part(part, digest: digest)
        } else if let local, let present, file.entry.name == entry.name,
            let digest = try Self.digest(of: entry.name, in: present, size: size, interruption)
        {
            file.holding = .candidate(local, digest: digest)
        }
        return file
    }

    /// Gives `nil` for a file that cannot be read.
    private static func digest(of name: String, in folder: Folder, size: UInt64, _ interruption: Interruption) throws
        -> [UInt8]?
    {
        do {
            return try interruption.digest(ofFirst: size, readingWith: folder.file(reading: EntryName(name)).read)
        } catch is SystemError {
            return nil
        }
    }
}
