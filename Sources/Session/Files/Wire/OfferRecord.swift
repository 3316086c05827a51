/// One unit of what the sender of an offer writes to its channel. docs/reference/protocol.md gives the layouts.
enum OfferRecord: Equatable {
    case item(OfferItem)
    case entry(OfferEntry)
    /// The oldest waiting file begins at `start`. The proof is the digest of what lies before that, or empty.
    case content(start: UInt64, proof: [UInt8] = [])
    case end(digest: [UInt8])
    // The rest belong to the second revision.
    /// The next item is left out.
    case absent
    /// So many bytes of the oldest waiting file follow.
    case piece(size: UInt32)
    /// The oldest waiting file is no longer as it was listed, and what has been sent of it is void.
    case change(EntryAttributes)
    case fileEnd(FileEnd)
    /// How much the sender has left out in all.
    case skipped(count: Int)

    enum FileEnd: UInt8 {
        case whole, unchanged, leftOut
    }

    private enum Kind: UInt8 {
        case item = 1
        case folder, file, content, end, link, absent, piece, change, fileEnd, skipped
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
        case .content(let start, let proof):
            output.appendInteger(start)
            output += proof
        case .end(let digest): output += digest
        case .absent: break
        case .piece(let size): output.appendInteger(size)
        case .change(let attributes): attributes.write(to: &output)
        case .fileEnd(let end): output.append(end.rawValue)
        case .skipped(let count): output.appendInteger(UInt32(clamping: count))
        }
        output.endLength(from: start)
    }

    init(reading record: inout FieldReader, in revision: OfferRevision) throws(SessionError) {
        let type: UInt8 = try record.integer()
        var body = FieldReader(try record.take(Int(record.integer(UInt16.self))))
        switch revision == .first && type > Kind.end.rawValue ? nil : Kind(rawValue: type) {
        case .item:
            let isFolder = try body.integer(UInt8.self) & 1 != 0
            self = .item(OfferItem(name: try body.pathComponent(), isFolder: isFolder))
        case .folder: self = .entry(try OfferEntry(.folder, reading: &body, in: revision))
        case .file: self = .entry(try OfferEntry(.file(headDigest: []), reading: &body, in: revision))
        case .link: self = .entry(try OfferEntry(.link(target: ""), reading: &body, in: revision))
        case .content:
            let start: UInt64 = try body.integer()
            let proofSize = revision == .second && start > 0 ? SHA256Hasher.digestSize : 0
            self = .content(start: start, proof: try body.array(proofSize))
        case .end: self = .end(digest: try body.array(SHA256Hasher.digestSize))
        case .absent: self = .absent
        case .piece: self = .piece(size: try body.integer())
        case .change: self = .change(try EntryAttributes(reading: &body))
        case .fileEnd:
            guard let end = FileEnd(rawValue: try body.integer()) else {
                throw .violation("a file of an offer ends in an unknown way")
            }
            self = .fileEnd(end)
        case .skipped: self = .skipped(count: try body.count())
        case nil: throw .violation("an offer has a record of the unknown type \(type)")
        }
    }

    private var kind: Kind {
        switch self {
        case .item: .item
        case .entry(let entry):
            switch entry.kind {
            case .folder: .folder
            case .file: .file
            case .link: .link
            }
        case .content: .content
        case .end: .end
        case .absent: .absent
        case .piece: .piece
        case .change: .change
        case .fileEnd: .fileEnd
        case .skipped: .skipped
        }
    }
}
