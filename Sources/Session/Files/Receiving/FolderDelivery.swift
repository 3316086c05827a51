/// A folder among the items of an offer that a `FolderHistory` is to remember, and may know already. Its calls block.
final class FolderDelivery {
    /// `album (2)` is updated in place of an `album` that is someone else's, and so on up to this number.
    private static let numberedForms: Int = 32

    /// The folder that is being updated, if any.
    let updatedName: String?
    private var record: DeliveryRecord
    private let destination: Folder
    private var cursor: FolderCursor?

    private init(_ record: DeliveryRecord, updating name: String?, in destination: Folder) {
        self.record = record
        self.destination = destination
        updatedName = name
    }

    /// By the number of the item.
    static func all(of offer: AcceptedOffer, in destination: Folder) -> [Int: FolderDelivery] {
        guard let history = offer.history else { return [:] }
        var deliveries: [Int: FolderDelivery] = [:]
        var taken: Set<String> = []
        for (index, item) in offer.items.enumerated() where item.isFolder && deliveries.count < FolderHistory.limit {
            let forms = history.updates ? (1...numberedForms).map(FileName(offered: item.name).numbered) : []
            let known = forms.lazy.filter { !taken.contains($0) }.compactMap { name -> FolderDelivery? in
                guard let folder = try? destination.existingSubfolder(EntryName(name)).identity(),
                    let record = history.record(of: name, in: offer.path), record.folder == folder,
                    record.sender == offer.sender, record.name == item.name
                else { return nil }
                return FolderDelivery(record, updating: name, in: destination)
            }
            let fresh = FolderDelivery(
                DeliveryRecord(sender: offer.sender, name: item.name), updating: nil, in: destination)
            deliveries[index] = known.first { _ in true } ?? fresh
            if let name = deliveries[index]?.updatedName { taken.insert(name) }
        }
        return deliveries
    }

    /// About what the folder holds of the offer already.
    var present: OfferTotals { OfferTotals(fileCount: record.rows.count, size: record.size) }

    /// Entries of one name in one folder get different keys, in the order in which they come.
    func newKey(for name: String, in folder: UInt64) -> UInt64 {
        let key = DeliveryRecord.key(for: name, in: folder)
        let earlier = record.rows[key]?.useCount ?? 0
        record.rows[key, default: DeliveryRecord.Row()].useCount += 1
        return earlier == 0 ? key : DeliveryRecord.key(for: "/\(earlier)", in: key)
    }

    /// The name that an entry got, if that was not its own.
    func name(of key: UInt64) -> String? { record.names.isEmpty ? nil : record.names[key] }

    /// Whether something in the folder is what was delivered under a key, and has not been changed here.
    func isAsDelivered(_ status: FileStatus, key: UInt64) -> Bool { record.rows[key]?.localVersion == status.version }

    /// Whether the very version that is offered has been delivered before.
    func hasDelivered(versionOf entry: StagedEntry) -> Bool {
        entry.attributes.version != 0 && record.rows[entry.key]?.sourceVersion == entry.attributes.version
    }

    func wasDeliveredReadOnly(_ folder: StagedEntry) -> Bool {
        record.rows[folder.key]?.localVersion == DeliveryRecord.Row.readOnlyFolder
    }

    /// The entry starts afresh, under its own name.
    func forget(_ key: UInt64) {
        record.names[key] = nil
        record.rows[key]?.sourceVersion = 0
        record.rows[key]?.localVersion = 0
    }

    /// Whether a file in the folder is the very version that is offered.
    func isCurrent(_ status: FileStatus, key: UInt64, version: UInt64) -> Bool {
        guard let row = record.rows[key], version != 0 else { return false }
        return row.sourceVersion == version && row.localVersion == status.version
    }

    /// The folder that a trail on the stage stands for. It follows no link.
    func folder(at trail: [EntryName]) throws -> Folder {
        if cursor == nil {
            let top = try destination.existingSubfolder(EntryName(updatedName ?? ""))
            guard try top.identity() == record.folder else { throw SavingFailure.removed }
            cursor = FolderCursor(root: top)
        }
        guard let folder = try cursor?.open(Array(trail.dropFirst())) else { throw SavingFailure.removed }
        return folder
    }

    /// An offer can update many folders, and keeps only one open.
    func close() { cursor = nil }

    /// Notes what is now on disk for an entry.
    func note(_ entry: StagedEntry, as name: String, status: FileStatus?) {
        guard !entry.trail.isEmpty else { return }
        record.names[entry.key] = name.utf8.elementsEqual(entry.sentName.utf8) ? nil : name
        record.rows[entry.key, default: DeliveryRecord.Row()].sourceVersion = entry.attributes.version
        record.rows[entry.key]?.localVersion = status?.version ?? 0
    }

    func note(folder: StagedEntry, isReadOnly: Bool) {
        note(folder, as: folder.name, status: nil)
        record.rows[folder.key, default: DeliveryRecord.Row()].localVersion =
            isReadOnly ? DeliveryRecord.Row.readOnlyFolder : 0
    }

    /// A failure only means that the folder is not known next time.
    func remember(as name: String, size: UInt64, of offer: AcceptedOffer) {
        if updatedName == nil {
            guard let folder = try? destination.existingSubfolder(EntryName(name)).identity() else { return }
            record.folder = folder
        }
        record.size = size
        try? offer.history?.store(record, of: name, in: offer.path)
    }
}
