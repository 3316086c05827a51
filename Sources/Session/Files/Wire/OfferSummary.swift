/// What the `open` frame says of an offer of files and folders.
struct OfferSummary: Equatable {
    /// That of the first item.
    var name: String
    /// The files and folders that the sender named, without what is in them.
    var itemCount: Int
    var totals: OfferTotals
    /// The links and special files that the sender has left out.
    var skippedCount: Int
    /// It differs whenever anything among the sources does.
    var stamp: [UInt8]
    /// The sender's name for a file that the app is to get as `Event.file`. It can be any text.
    var label: String?

    private static let labelFlag: UInt8 = 2

    var isOneFile: Bool { itemCount == 1 && totals.fileCount == 1 && totals.folderCount == 0 }

    var excess: OfferLimit? {
        if itemCount > OfferLimit.itemCount { return .items }
        return totals.entryCount > OfferLimit.entryCount ? .entries : nil
    }

    func write(to output: inout [UInt8]) {
        output.appendName(name)
        for count in [itemCount, totals.fileCount, totals.folderCount, skippedCount] {
            output.appendInteger(UInt32(clamping: count))
        }
        output.appendInteger(totals.size)
        output += stamp
        guard let label else { return }
        output.append(Self.labelFlag)
        output.appendName(label)
    }
}

extension OfferSummary {
    init(reading body: inout FieldReader) throws(SessionError) {
        // Far above any limit, and low enough that sums fit an `Int` of 32 bits.
        func count() throws(SessionError) -> Int { Int(min(try body.integer(UInt32.self), 1 << 29)) }
        name = try body.name()
        itemCount = try count()
        totals = try OfferTotals(fileCount: count(), folderCount: count())
        skippedCount = try count()
        totals.size = try body.integer()
        stamp = try body.array(SHA256Hasher.digestSize)
        let flags: UInt8 = body.remaining > 0 ? try body.integer() : 0
        if flags & Self.labelFlag != 0, isOneFile { label = try body.name() }
    }
}

/// How much an offer holds, or has carried so far.
struct OfferTotals: Equatable {
    var fileCount: Int = 0
    var folderCount: Int = 0
    var size: UInt64 = 0

    var entryCount: Int { fileCount + folderCount }

    /// A folder has no size.
    mutating func count(fileOfSize fileSize: UInt64?) {
        guard let fileSize else {
            folderCount += 1
            return
        }
        fileCount += 1
        size += min(fileSize, .max - size)
    }

    func fits(in other: OfferTotals) -> Bool {
        fileCount <= other.fileCount && folderCount <= other.folderCount && size <= other.size
    }
}

/// The limits of one offer. docs/limits.md states them.
enum OfferLimit: CustomStringConvertible {
    case items, itemNames, entries, depth, path

    static let itemCount: Int = 250_000
    static let itemNameBytes: Int = 8 << 20
    static let entryCount: Int = 10_000_000
    /// An item is at depth 0.
    static let deepestLevel: Int = 128
    static let pathBytes: Int = 4096
    /// Files that have been listed and whose content has not begun.
    static let waitingFiles: Int = 2048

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
