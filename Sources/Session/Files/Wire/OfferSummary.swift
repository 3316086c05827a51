/// What the `open` frame says of an offer of files and folders.
struct OfferSummary: Equatable {
    private static let secondRevisionFlag: UInt8 = 1
    private static let labelFlag: UInt8 = 2
    private static let unknownSizeFlag: UInt8 = 4

    /// That of the first item.
    var name: String
    /// The files and folders that the sender named, without what is in them.
    var itemCount: Int
    var totals: OfferTotals
    /// What the sender would leave out in the first revision, and so every link too.
    var skippedCount: Int
    /// It differs whenever anything among the sources does.
    var stamp: [UInt8]
    /// The sender's name for a file that the app is to get as `Event.file`. It can be any text.
    var label: String?
    /// The latest that the sender knows.
    var revision: OfferRevision = .first
    /// The size of the files, with each rounded up to whole blocks. The first revision does not say.
    var blockCount: UInt64 = 0
    /// It is `false` if an item is a pipe, whose bytes the totals leave out.
    var isSizeKnown: Bool = true

    var isOneFile: Bool { itemCount == 1 && totals.fileCount == 1 && totals.folderCount == 0 }

    var excess: OfferLimit? {
        if itemCount > OfferLimit.itemCount { return .items }
        return totals.entryCount > OfferLimit.entryCount ? .entries : nil
    }

    /// How far the offer may go beyond its totals, since files grow and appear while the receiver is asked.
    func allowance(in revision: OfferRevision) -> OfferTotals {
        guard revision == .second else { return OfferTotals() }
        return OfferTotals(
            fileCount: totals.fileCount / 10 + 16, folderCount: totals.folderCount / 10 + 16,
            linkCount: totals.linkCount / 10 + 16, size: totals.size / 10 + 1 << 20)
    }

    func write(to output: inout [UInt8]) {
        output.appendName(name)
        for count in [itemCount, totals.fileCount, totals.folderCount, skippedCount] {
            output.appendInteger(UInt32(clamping: count))
        }
        output.appendInteger(totals.size)
        output += stamp
        guard revision == .second else { return }
        output.append(
            Self.secondRevisionFlag | (label == nil ? 0 : Self.labelFlag) | (isSizeKnown ? 0 : Self.unknownSizeFlag))
        output.appendInteger(UInt32(clamping: totals.linkCount))
        output.appendInteger(blockCount)
        if let label { output.appendName(label) }
    }
}

extension OfferSummary {
    init(reading body: inout FieldReader) throws(SessionError) {
        name = try body.name()
        itemCount = try body.count()
        totals = try OfferTotals(fileCount: body.count(), folderCount: body.count())
        skippedCount = try body.count()
        totals.size = try body.integer()
        stamp = try body.array(SHA256Hasher.digestSize)
        let flags: UInt8 = body.remaining > 0 ? try body.integer() : 0
        guard flags & Self.secondRevisionFlag != 0 else { return }
        revision = .second
        isSizeKnown = flags & Self.unknownSizeFlag == 0
        totals.linkCount = try body.count()
        blockCount = try body.integer()
        if flags & Self.labelFlag != 0, isOneFile { label = try body.name() }
    }
}

/// The second revision of offers adds modes, links, files that change or have no length, and the receiver's outcome.
enum OfferRevision: UInt8 {
    case first = 1
    case second
}

/// How much an offer holds, or has carried so far.
struct OfferTotals: Equatable {
    /// What most file systems round a file up to.
    static let blockSize: UInt64 = 4096

    var fileCount: Int = 0
    var folderCount: Int = 0
    var linkCount: Int = 0
    var size: UInt64 = 0

    var entryCount: Int { fileCount + folderCount + linkCount }

    /// The size stops at the largest number.
    mutating func add(_ other: OfferTotals) {
        fileCount += other.fileCount
        folderCount += other.folderCount
        linkCount += other.linkCount
        size += min(other.size, .max - size)
    }

    /// Gives `false`, and changes nothing, if this holds less.
    mutating func spend(_ other: OfferTotals) -> Bool {
        guard other.fileCount <= fileCount, other.folderCount <= folderCount, other.linkCount <= linkCount,
            other.size <= size
        else { return false }
        fileCount -= other.fileCount
        folderCount -= other.folderCount
        linkCount -= other.linkCount
        size -= other.size
        return true
    }
}

/// The limits of one offer. docs/reference/limits.md states them.
enum OfferLimit: CustomStringConvertible {
    case items, itemNames, entries, depth, path

    static let itemCount: Int = 250_000
    static let itemNameBytes: Int = 8 << 20
    static let entryCount: Int = 10_000_000
    /// An item is at depth 0.
    static let deepestLevel: Int = 128
    static let pathBytes: Int = 4096
    /// Files that have been listed and have not ended.
    static let waitingFiles: Int = 2048
    /// How often the sender may find that one file has changed.
    static let changesOfAFile: Int = 3
    /// The paths that each list of a report holds.
    static let reportedPathBytes: Int = 4 << 20

    var description: String {
        switch self {
        case .items: "an offer names at most \(Self.itemCount) files and folders; send a folder that holds them"
        case .itemNames: "the names in an offer have at most \(Self.itemNameBytes) bytes; send a folder that holds them"
        case .entries: "an offer holds at most \(Self.entryCount) files and folders"
        case .depth: "an offer is at most \(Self.deepestLevel) folders deep"
        case .path: "a path in an offer has at most \(Self.pathBytes) bytes"
        }
    }
}
