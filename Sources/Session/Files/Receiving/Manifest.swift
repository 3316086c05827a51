/// An entry of an offer that has its place on the stage, and what is still to be done to it at the end.
struct StagedEntry {
    enum Kind: UInt8 {
        case folder, file, link
        /// The folder that is being updated has a file with the same content.
        case matchedFile
    }

    var kind: Kind
    var item: Int
    /// The names that lead from the stage's tree to the entry's folder. It is empty for an item.
    var trail: [EntryName]
    var name: String
    /// The names as they were sent, below the item.
    var sentPath: String
    /// Its key in the record of its item's delivery.
    var key: UInt64
    var attributes: EntryAttributes
    var isRenamedBySender: Bool
    var linkTarget: String = ""
    /// The version that a matched file had when it was compared.
    var localVersion: UInt64 = 0

    var sentName: String {
        guard let slash = sentPath.utf8.lastIndex(of: UInt8(ascii: "/")) else { return sentPath }
        return String(Substring(sentPath.utf8[slash...].dropFirst()))
    }

    /// Below the item, if it has this name in its folder.
    func savedPath(as name: String) -> String { trail.dropFirst().reduce("") { $0.joining($1.text) }.joining(name) }
}

/// All that an offer has put on its stage, in order. A long one goes to a file, so that memory stays flat. Its calls
/// block.
struct Manifest {
    private static let fileName: String = "manifest"
    private static let batchSize: Int = 1 << 20

    private let stage: Folder
    private var file: OpenFile?
    /// The size of each batch of whole rows in the file.
    private var batches: [Int] = []
    private var fileSize: UInt64 = 0
    private var rows: [UInt8] = []

    init(on stage: Folder) { self.stage = stage }

    mutating func append(_ entry: StagedEntry) throws(SystemError) {
        rows += [entry.kind.rawValue, entry.isRenamedBySender ? 1 : 0, UInt8(entry.trail.count)]
        for name in entry.trail { rows.appendName(name.text) }
        rows.appendName(entry.name)
        rows.appendInteger(UInt32(entry.item))
        rows.appendInteger(entry.key)
        entry.attributes.write(to: &rows)
        rows.appendPath(entry.sentPath)
        rows.appendPath(entry.linkTarget)
        rows.appendInteger(entry.localVersion)
        guard rows.count >= Self.batchSize else { return }
        if file == nil {
            stage.removeFile(Self.fileName)
            file = try stage.file(Self.fileName, creation: .always)
            // It is of no use to another attempt.
            stage.removeFile(Self.fileName)
        }
        try file?.write(rows[...], at: fileSize)
        batches.append(rows.count)
        fileSize += UInt64(rows.count)
        rows.removeAll(keepingCapacity: true)
    }

    func replay(_ visit: (StagedEntry) throws -> Void) throws {
        var offset: UInt64 = 0
        for size in batches {
            try Self.replay(file?.read(size, at: offset) ?? [], visit)
            offset += UInt64(size)
        }
        try Self.replay(rows, visit)
    }

    private static func replay(_ rows: [UInt8], _ visit: (StagedEntry) throws -> Void) throws {
        try rows.withUnsafeBytes { bytes in
            var fields = FieldReader(bytes)
            while fields.remaining > 0 {
                let kind = StagedEntry.Kind(rawValue: try fields.integer()) ?? .file
                let isRenamed = try fields.integer(UInt8.self) == 1
                let trail = try (0..<fields.integer(UInt8.self)).map { _ in EntryName(try fields.pathComponent()) }
                let (name, item, key) = try (fields.pathComponent(), fields.count(), fields.integer(UInt64.self))
                let attributes = try EntryAttributes(reading: &fields)
                try visit(
                    StagedEntry(
                        kind: kind, item: item, trail: trail, name: name, sentPath: fields.path(), key: key,
                        attributes: attributes, isRenamedBySender: isRenamed, linkTarget: fields.path(),
                        localVersion: fields.integer()))
            }
        }
    }
}
