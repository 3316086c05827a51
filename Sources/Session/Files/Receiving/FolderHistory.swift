/// Remembers which sender has delivered which folder, and with what files, so that the sender can update it later.
public struct FolderHistory: Hashable, Sendable {
    /// So many folders are remembered.
    static let limit: Int = 1000
    private static let suffix: String = ".delivery"
    private static let largestRecord: UInt64 = 1 << 30

    let updates: Bool
    private let path: String

    /// Names the history. Nothing is read or written before an offer is saved.
    ///
    /// - Parameters:
    ///   - path: A folder of the app's own, which is made if it is missing. If it cannot be written, offers are still
    ///     saved, and nothing is remembered.
    ///   - updates: Whether a folder that is offered again is updated. Otherwise it arrives as a copy.
    public init(at path: String, updates: Bool = true) {
        self.path = path
        self.updates = updates
    }

    /// A record that is damaged or of a later version counts as none, and the folder is then left alone. It blocks.
    func record(of name: String, in destination: String) -> DeliveryRecord? {
        guard let file = try? OpenFile(reading: path.joining(Self.fileName(of: name, in: destination))),
            let size = try? file.status().size, size <= Self.largestRecord
        else { return nil }
        return try? DeliveryRecord(file.read(Int(size), at: 0))
    }

    /// It is not synced: after a power cut an older record, or none, only makes an update keep more. It blocks.
    func store(_ record: DeliveryRecord, of name: String, in destination: String) throws {
        let folder = try Folder(creating: path, access: .owner)
        let draft = "draft-\(String(UInt64.random(in: .min ... .max), radix: 16))\(Self.suffix)"
        defer { folder.removeFile(draft) }
        try folder.file(draft, creation: .always, access: .owner).write(record.bytes()[...], at: 0)
        try folder.move(draft, replacing: Self.fileName(of: name, in: destination), in: folder)
    }

    /// Forgets the folders that were delivered longest ago. It blocks.
    func prune() throws(SystemError) {
        let folder = try Folder(opening: path)
        let names = try folder.names().filter { $0.hasSuffix(Self.suffix) }
        guard names.count > Self.limit else { return }
        let dated = names.compactMap { name in folder.status(of: name).map { (name: name, time: $0.modified) } }
        for old in dated.sorted(by: { $0.time < $1.time }).dropLast(Self.limit) { folder.removeFile(old.name) }
    }

    private static func fileName(of name: String, in destination: String) throws(SessionError) -> String {
        let real = Folder.split(destination)
        return try StageName.key(for: Array(real.folder.joining(real.name).joining(name).utf8)) + suffix
    }
}
