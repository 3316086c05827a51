/// What a `FolderHistory` remembers of one folder that it has delivered. docs/reference/formats.md gives the layout.
struct DeliveryRecord: Equatable {
    /// A file or link, as it was delivered.
    struct Row: Equatable {
        /// The `localVersion` of a folder that the delivery, and not the user, has made read-only.
        static let readOnlyFolder: UInt64 = 1

        var sourceVersion: UInt64 = 0
        /// The version of the receiver's copy. Another one means that it has been changed here.
        var localVersion: UInt64 = 0
        /// How many entries of the present offer have had this key. It is not stored.
        var useCount: Int32 = 0
    }

    private static let envelope: StoredEnvelope = StoredEnvelope(
        magic: "VCNYDL", latestVersion: 1, noun: "record of a delivery", damageCode: .file)

    var sender: Fingerprint
    /// The item's name as it was offered.
    var name: String
    var folder: FolderIdentity = FolderIdentity(inode: 0, birth: FileTime(seconds: 0, nanoseconds: 0))
    /// The size of the files in the last offer.
    var size: UInt64 = 0
    var rows: [UInt64: Row] = [:]
    /// The names of those entries that did not get their own.
    var names: [UInt64: String] = [:]

    /// The key of an entry, from that of its folder. An item's is 0.
    static func key(for name: String, in folder: UInt64) -> UInt64 {
        var checksum = Checksum()
        checksum.add(folder)
        checksum.add(name.utf8)
        return checksum.value
    }

    func bytes() throws(SessionError) -> [UInt8] {
        var fields = sender.bytes
        fields.appendName(name)
        fields.appendInteger(folder.inode)
        fields.appendTime(folder.birth)
        fields.appendInteger(size)
        for (key, row) in rows where row.localVersion != 0 || names[key] != nil {
            fields.appendInteger(key)
            fields.appendInteger(row.sourceVersion)
            fields.appendInteger(row.localVersion)
            fields.appendPath(names[key] ?? "")
        }
        return try Self.envelope.seal(fields, version: 1)
    }
}

extension DeliveryRecord {
    init(_ bytes: [UInt8]) throws(SessionError) {
        self = try Self.envelope.open(bytes, origin: "a delivery", remedy: "") { fields, _ throws(SessionError) in
            try FieldReader.reading(fields, DeliveryRecord.init(reading:))
        }
    }

    private init(reading fields: inout FieldReader) throws(SessionError) {
        sender = Fingerprint(digest: try fields.array(Fingerprint.size))
        name = try fields.name()
        folder = try FolderIdentity(inode: fields.integer(), birth: fields.time())
        size = try fields.integer()
        while fields.remaining > 0 {
            let key: UInt64 = try fields.integer()
            rows[key] = try Row(sourceVersion: fields.integer(), localVersion: fields.integer())
            let savedName = try fields.path()
            if FileName.isComponent(savedName), savedName.utf8.count <= FileName.maximumLength {
                names[key] = savedName
            }
        }
    }
}
