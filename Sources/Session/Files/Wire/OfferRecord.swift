/// A file or folder that the sender has named.
struct OfferItem: Equatable {
    var name: String
    var isFolder: Bool
}

/// A file or folder at any depth. It lies in the last folder listed at the depth above.
struct OfferEntry: Equatable {
    struct File: Equatable {
        var size: UInt64
        var isExecutable: Bool
        /// Only an item has one. It finds the part that a single transfer of the file has left.
        var headDigest: [UInt8] = []
    }

    var depth: Int
    /// Empty at depth 0, where the entry is the next item.
    var name: String
    var modified: FileTime
    /// It is `nil` for a folder.
    var file: File?
}

/// One unit of what the sender of an offer writes to its channel. docs/protocol.md gives the layouts.
enum OfferRecord: Equatable {
    case item(OfferItem)
    case entry(OfferEntry)
    /// The bytes of the oldest waiting file follow, from `start` to its end.
    case content(start: UInt64)
    case end(digest: [UInt8])

    private enum Kind: UInt8 {
        case item = 1
        case folder, file, content, end
    }

    /// The type and the length.
    static let headerSize: Int = 3

    func write(to output: inout [UInt8]) {
        output.append(kind.rawValue)
        let start = output.beginLength()
        switch self {
        case .item(let item):
            output.append(item.isFolder ? 1 : 0)
            output.appendName(item.name)
        case .entry(let entry): entry.write(to: &output)
        case .content(let start): output.appendInteger(start)
        case .end(let digest): output += digest
        }
        output.endLength(from: start)
    }

    init(reading record: inout FieldReader) throws(SessionError) {
        let type: UInt8 = try record.integer()
        var body = FieldReader(try record.take(Int(record.integer(UInt16.self))))
        switch Kind(rawValue: type) {
        case .item:
            let isFolder = try body.integer(UInt8.self) & 1 != 0
            self = .item(OfferItem(name: try body.pathComponent(), isFolder: isFolder))
        case .folder: self = .entry(try OfferEntry(reading: &body, isFile: false))
        case .file: self = .entry(try OfferEntry(reading: &body, isFile: true))
        case .content: self = .content(start: try body.integer())
        case .end: self = .end(digest: try body.array(SHA256Hasher.digestSize))
        case nil: throw .violation("an offer has a record of the unknown type \(type)")
        }
    }

    private var kind: Kind {
        switch self {
        case .item: .item
        case .entry(let entry): entry.file == nil ? .folder : .file
        case .content: .content
        case .end: .end
        }
    }
}

extension OfferEntry {
    fileprivate init(reading body: inout FieldReader, isFile: Bool) throws(SessionError) {
        depth = Int(try body.integer(UInt8.self))
        name = depth == 0 ? "" : try body.pathComponent()
        modified = try FileTime(seconds: body.integer(), nanoseconds: body.integer())
        guard isFile else { return }
        file = try File(
            size: body.integer(), isExecutable: body.integer(UInt8.self) & 1 != 0,
            headDigest: body.array(depth == 0 ? SHA256Hasher.digestSize : 0))
    }

    fileprivate func write(to output: inout [UInt8]) {
        output.append(UInt8(depth))
        if depth > 0 { output.appendName(name) }
        output.appendInteger(modified.seconds)
        output.appendInteger(modified.nanoseconds)
        guard let file else { return }
        output.appendInteger(file.size)
        output.append(file.isExecutable ? 1 : 0)
        output += file.headDigest
    }
}

extension FieldReader {
    mutating func pathComponent() throws(SessionError) -> String {
        let name = try name()
        guard FileName.isComponent(name) else { throw .violation("a name in an offer is a path, or has a NUL") }
        return name
    }
}

/// The recipient's word on how much of a listed file it holds already.
struct HeldPart: Equatable {
    var size: UInt64 = 0
    /// The SHA-256 of those bytes. It is empty if there are none.
    var digest: [UInt8] = []

    var bytes: [UInt8] { size.bigEndianBytes + digest }
}

/// The single bytes that the recipient of an offer writes.
enum OfferSignal: UInt8 {
    /// Everything is verified and on disk.
    case saved = 1
    case accepted
    /// The sender is to list its files.
    case proceed
}
