/// A file, folder, link or pipe among the sources of an offer.
struct SourceEntry: Sendable {
    let item: Int
    let source: SourceItem
    /// The names that lead from the item to the entry's folder.
    var trail: [EntryName] = []
    /// It is `nil` for the item itself.
    var name: EntryName?
    /// It is `nil` for a pipe.
    var status: FileStatus?
    var record: OfferEntry

    var path: String { source.path(to: name.map { trail + [$0] } ?? []) }
}

extension SourceItem {
    func path(to trail: [EntryName]) -> String { trail.reduce(path) { $0.joining($1.text) } }
}

/// Opens the files of an offer. It follows a link only in the path of an item. Its calls block.
struct SourceOpener {
    private var root: (item: Int, cursor: FolderCursor)?

    mutating func open(_ entry: SourceEntry) throws(SystemError) -> OpenFile {
        guard let location = entry.source.location else { return try OpenFile.standardInput() }
        guard let name = entry.name else { return try location.file() }
        var cursor =
            if let root, root.item == entry.item { root.cursor } else { FolderCursor(root: try location.folder()) }
        defer { root = (entry.item, cursor) }
        return try cursor.open(entry.trail).file(reading: name)
    }
}

/// Goes through the sources of an offer, each folder before what is in it. Its calls block.
struct SourceWalk {
    enum Step {
        case entry(SourceEntry)
        /// It has a name if it lies in the present folder.
        case leftOut(LeftOut, name: EntryName?)
        case lostItem(Int, LeftOut)
        /// All of the latest folder has come. The path is that folder's.
        case folderEnd(path: String)
    }

    /// A pipe's own mode says nothing about its data, so that counts as private.
    private static let pipeMode: FileMode = 0o600
    private static let partsFolder: EntryName = EntryName(FileName.partsFolder)

    private let items: [SourceItem]
    private let checksAccess: Bool
    private var item: Int = -1
    private var tree: TreeWalk?
    /// The length on the wire of the path of each folder that the walk is in.
    private var pathSizes: [Int] = []
    private var hasListingFailed: Bool = false

    /// Without `checksAccess`, a file that cannot be read shows only when it is opened.
    init(_ items: [SourceItem], checksAccess: Bool) {
        self.items = items
        self.checksAccess = checksAccess
    }

    mutating func next() throws -> Step? {
        while !pathSizes.isEmpty {
            let name: EntryName?
            do { name = hasListingFailed ? nil : try tree?.next() } catch {
                hasListingFailed = true
                return .leftOut(try LeftOut(path: presentPath, after: error), name: nil)
            }
            guard let name else {
                defer { leaveFolder() }
                return .folderEnd(path: presentPath)
            }
            do {
                if let entry = try visit(name) { return .entry(entry) }
            } catch {
                return .leftOut(try LeftOut(path: presentPath.joining(name.text), after: error), name: name)
            }
        }
        guard item + 1 < items.count else { return nil }
        item += 1
        do { return .entry(try visitItem()) } catch {
            return .lostItem(item, try LeftOut(path: items[item].path, after: error))
        }
    }

    /// Goes on after the latest folder, with no step for its end.
    mutating func leaveFolder() {
        tree?.leave()
        pathSizes.removeLast()
        hasListingFailed = false
    }

    private var presentPath: String { items[item].path(to: tree?.trail ?? []) }

    private mutating func visitItem() throws -> SourceEntry {
        let source = items[item]
        guard source.kind != .pipe, let location = source.location else {
            try source.location?.checkReadable()
            let attributes = EntryAttributes(modified: .now, mode: Self.pipeMode, size: .max)
            let record = OfferEntry(
                depth: 0, name: "", kind: .file(headDigest: []), attributes: attributes, isRenamed: source.isRenamed)
            return SourceEntry(item: item, source: source, record: record)
        }
        let status = try location.status()
        guard status.kind == (source.kind == .folder ? .folder : .regular) else { throw SourceFailure.changed }
        if source.kind == .folder {
            tree = try TreeWalk(root: location.folder())
            pathSizes = [source.name.utf8.count]
        } else if checksAccess {
            try location.checkReadable()
        }
        let record = OfferEntry(
            depth: 0, name: "", kind: source.kind == .folder ? .folder : .file(headDigest: []),
            attributes: EntryAttributes(status), isRenamed: source.isRenamed)
        return SourceEntry(item: item, source: source, status: status, record: record)
    }

    /// Gives `nil` for a folder of unfinished transfers, which are other people's.
    private mutating func visit(_ name: EntryName) throws -> SourceEntry? {
        guard let folder = try tree?.folder(), let trail = tree?.trail, name != Self.partsFolder else { return nil }
        let status = try folder.status(of: name)
        let sentName = FileName.fitting(name.text)
        let pathSize = (pathSizes.last ?? 0) + 1 + sentName.utf8.count
        guard trail.count < OfferLimit.deepestLevel else { throw SourceFailure.beyond(.depth) }
        guard pathSize <= OfferLimit.pathBytes else { throw SourceFailure.beyond(.path) }
        let kind: OfferEntry.Kind
        switch status.kind {
        case .regular:
            if checksAccess { try folder.checkReadable(name) }
            kind = .file(headDigest: [])
        case .folder:
            try tree?.enter(name)
            pathSizes.append(pathSize)
            kind = .folder
        case .symbolicLink:
            guard let target = try folder.target(ofLink: name),
                LinkTarget(target)?.staysInItem(fromDepth: trail.count + 1) == true
            else { throw SourceFailure.link }
            kind = .link(target: target)
        case .special: throw SourceFailure.irregular
        }
        let record = OfferEntry(
            depth: trail.count + 1, name: sentName, kind: kind, attributes: EntryAttributes(status),
            isRenamed: !name.isSpelled(sentName))
        return SourceEntry(item: item, source: items[item], trail: trail, name: name, status: status, record: record)
    }
}
