/// The single bytes that the recipient of an offer writes.
enum OfferSignal: UInt8 {
    /// Everything is verified and on disk.
    case saved = 1
    case acceptedInFirstRevision
    /// The sender is to list its files.
    case proceed
    case accepted
    /// The sender is to list its files, each with its head digest.
    case proceedWithHeads
}

/// The recipient's word on how much of a listed file it holds already.
struct HeldPart: Equatable {
    /// The recipient has this very version of the file.
    static let unchanged: HeldPart = HeldPart(size: .max)

    var size: UInt64 = 0
    /// What the sender can check those bytes against. It is empty if there are none.
    var check: [UInt8] = []

    var bytes: [UInt8] { size.bigEndianBytes + check }

    /// The second revision hashes the digest again, so that only one who has the bytes can give it as a proof.
    static func check(for digest: [UInt8], in revision: OfferRevision) throws(SessionError) -> [UInt8] {
        revision == .first ? digest : try SHA256Hasher.hash(digest)
    }
}

/// What the recipient has done otherwise than the sender would assume. It follows the signal `saved`.
struct OfferOutcome: Equatable {
    struct Note: Equatable {
        enum Kind: UInt8 {
            case nameTaken, nameUnusable, changedAtReceiver, linkRefused
        }

        var kind: Kind
        var item: Int
        /// The names as they were sent, below the item. It is empty for the item itself.
        var path: String
        /// It is empty for a link that was refused.
        var newPath: String = ""

        fileprivate var size: Int { 9 + path.utf8.count + newPath.utf8.count }
    }

    /// Without the length that comes first.
    static let largestSize: Int = OfferLimit.reportedPathBytes + 12

    var unchangedCount: Int = 0
    var renamedCount: Int = 0
    var refusedLinkCount: Int = 0
    /// As many as fit. The counts cover the others too.
    private(set) var notes: [Note] = []
    private var notesSize: Int = 0

    var bytes: [UInt8] {
        var bytes: [UInt8] = []
        for count in [unchangedCount, renamedCount, refusedLinkCount] { bytes.appendInteger(UInt32(clamping: count)) }
        for note in notes {
            bytes.append(note.kind.rawValue)
            bytes.appendInteger(UInt32(note.item))
            bytes.appendPath(note.path)
            bytes.appendPath(note.newPath)
        }
        return bytes
    }

    init() {}

    init(_ bytes: [UInt8], itemCount: Int) throws(SessionError) {
        try FieldReader.reading(bytes) { fields throws(SessionError) in
            (unchangedCount, renamedCount, refusedLinkCount) = try (fields.count(), fields.count(), fields.count())
            while fields.remaining > 0 {
                let kind = Note.Kind(rawValue: try fields.integer()) ?? .nameUnusable
                let note = try Note(kind: kind, item: fields.count(), path: fields.path(), newPath: fields.path())
                guard note.item < itemCount else { throw .violation("the outcome of an offer is about no item of it") }
                list(note)
            }
        }
    }

    mutating func add(_ note: Note) {
        if note.kind == .linkRefused { refusedLinkCount += 1 } else { renamedCount += 1 }
        list(note)
    }

    /// Until the items have their names, each new path begins below its item. `itemNotes` are about those names.
    func placed(under names: [String?], itemNotes: [Note]) -> OfferOutcome {
        var placed = self
        (placed.notes, placed.notesSize) = ([], 0)
        for note in itemNotes { placed.add(note) }
        for var note in notes {
            if note.kind != .linkRefused { note.newPath = (names[note.item] ?? "").joining(note.newPath) }
            placed.list(note)
        }
        return placed
    }

    private mutating func list(_ note: Note) {
        guard notesSize + note.size <= OfferLimit.reportedPathBytes else { return }
        notesSize += note.size
        notes.append(note)
    }
}
