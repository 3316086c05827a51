/// What an offer of files and folders has delivered.
public struct TransferReport: Hashable, Sendable {
    /// One of the files and folders that the sender named.
    public struct Item: Hashable, Sendable {
        /// Where it is on this side: the path that was sent, or the one under which it was saved.
        public internal(set) var path: String
        /// Whether it is a folder.
        public internal(set) var isFolder: Bool
        /// The files in a folder, at any depth; 1 for a file.
        public internal(set) var fileCount: Int = 0
        /// The size of those files in bytes.
        public internal(set) var size: UInt64 = 0
        /// The bytes that the receiver had already, from an earlier attempt or in a folder that it has updated.
        public internal(set) var resumedBytes: UInt64 = 0
    }

    /// Something that has been left out.
    public struct Skipped: Hashable, Sendable {
        /// Why something is left out.
        #if compiler(>=6.2.3)
        @nonexhaustive
        #endif
        public enum Reason: String, Hashable, Sendable, CustomStringConvertible {
            /// A link that leads out of its folder, is named and leads nowhere, or cannot be made at the receiver.
            case symbolicLink
            /// A socket, a device, or a pipe inside a folder.
            case specialFile
            /// The sender may not read it, or its disk has failed to.
            case unreadable
            /// It was removed after it had been offered.
            case vanished
            /// It did not stay the same for long enough, or would have made the offer much larger than agreed.
            case changing

            /// A phrase such as "it cannot be read".
            public var description: String {
                switch self {
                case .symbolicLink: "it is a symbolic link that cannot be carried over"
                case .specialFile: "it is not a regular file"
                case .unreadable: "it cannot be read"
                case .vanished: "it was removed while it was being sent"
                case .changing: "it changed while it was being sent"
                }
            }
        }

        /// The sender's path to it. At the receiver that begins with the item's name.
        public let path: String
        /// Why it was left out.
        public let reason: Reason
    }

    /// Something that has arrived under another name.
    public struct Renamed: Hashable, Sendable {
        /// Why a name was changed.
        #if compiler(>=6.2.3)
        @nonexhaustive
        #endif
        public enum Reason: String, Hashable, Sendable, CustomStringConvertible {
            /// Something else has that name.
            case taken
            /// The name is hidden, deceptive, not UTF-8, too long, or refused by the receiver's file system.
            case unusable
            /// An update has kept the receiver's own version under that name.
            case changedAtReceiver

            /// A phrase such as "its name was taken".
            public var description: String {
                switch self {
                case .taken: "its name was taken"
                case .unusable: "its name could not be used"
                case .changedAtReceiver: "the receiver's file had been changed, and both are kept"
                }
            }
        }

        /// The sender's path to it. At the receiver that begins with the item's name.
        public let path: String
        /// Its path below the receiver's folder. It is the receiver's text, so escape it to show it.
        public let newPath: String
        /// Why it has another name.
        public let reason: Reason
    }

    /// Those that have arrived, in the sender's order.
    public internal(set) var items: [Item] = []
    /// How many files, folders and links were left out.
    public internal(set) var skippedCount: Int = 0
    /// Which they are, up to 4 MiB of paths. The receiver knows only the links that it has refused itself.
    public internal(set) var skipped: [Skipped] = []
    /// How many names were changed.
    public internal(set) var renamedCount: Int = 0
    /// Which they are, up to 4 MiB of paths.
    public internal(set) var renamed: [Renamed] = []
    /// How many files an update has found as they should be.
    public internal(set) var unchangedCount: Int = 0
    /// Whether the other side's version carries no modes and does not tell the sender of changed names.
    public internal(set) var isPeerOutdated: Bool = false
    private var skippedPathBytes: Int = 0

    /// Whether nothing was left out.
    public var isComplete: Bool { skippedCount == 0 }

    init(items: [Item] = []) { self.items = items }

    mutating func skip(_ path: String, because reason: Skipped.Reason) {
        skippedCount += 1
        guard skippedPathBytes + path.utf8.count <= OfferLimit.reportedPathBytes else { return }
        skippedPathBytes += path.utf8.count
        skipped.append(Skipped(path: path, reason: reason))
    }

    /// `itemPath` gives the sender's path to an item.
    mutating func add(_ outcome: OfferOutcome, itemPath: (Int) -> String) {
        let countBefore = skippedCount
        for note in outcome.notes {
            let path = itemPath(note.item).joining(note.path)
            let reason: Renamed.Reason? =
                switch note.kind {
                case .nameTaken: .taken
                case .nameUnusable: .unusable
                case .changedAtReceiver: .changedAtReceiver
                case .linkRefused: nil
                }
            guard let reason else {
                skip(path, because: .symbolicLink)
                continue
            }
            renamed.append(Renamed(path: path, newPath: note.newPath, reason: reason))
        }
        skippedCount = max(skippedCount, countBefore + outcome.refusedLinkCount)
        renamedCount = max(renamed.count, outcome.renamedCount)
        unchangedCount = outcome.unchangedCount
    }
}
