/// A file or folder that the sender has named.
struct OfferItem: Equatable {
    var name: String
    var isFolder: Bool
}

/// A file, folder or link at any depth. It lies in the last folder listed at the depth above.
struct OfferEntry: Equatable {
    enum Kind: Equatable {
        case folder
        /// The digest is that of the file's head, or empty. It finds and unlocks what an earlier attempt has left.
        case file(headDigest: [UInt8])
        case link(target: String)
    }

    /// How much of a file its head digest covers.
    static let headSize: UInt64 = 65_536
    private static let renamedFlag: UInt8 = 1
    private static let headFlag: UInt8 = 2

    var depth: Int
    /// Empty at depth 0, where the entry is the next item.
    var name: String
    var kind: Kind
    var attributes: EntryAttributes
    /// Whether the sender has had to change the name.
    var isRenamed: Bool = false

    /// What it adds to an offer.
    var totals: OfferTotals {
        switch kind {
        case .folder: OfferTotals(folderCount: 1)
        case .file: OfferTotals(fileCount: 1, size: attributes.isSizeKnown ? attributes.size : 0)
        case .link: OfferTotals(linkCount: 1)
        }
    }

    /// The fields of the second revision come last, where a reader of the first ignores them.
    func write(to output: inout [UInt8]) {
        output.append(UInt8(depth))
        if depth > 0 { output.appendName(name) }
        output.appendTime(attributes.modified)
        var flags = isRenamed ? Self.renamedFlag : 0
        if case .file(let headDigest) = kind {
            output.appendInteger(attributes.size)
            output.append(attributes.mode & 0o100 == 0 ? 0 : 1)
            if depth == 0 { output += headDigest } else if !headDigest.isEmpty { flags |= Self.headFlag }
        }
        output.appendInteger(attributes.mode)
        output.append(flags)
        switch kind {
        case .folder: break
        case .file(let headDigest):
            output.appendInteger(attributes.version)
            if depth > 0 { output += headDigest }
        case .link(let target): output.appendPath(target)
        }
    }
}

extension OfferEntry {
    /// Only the case of `kind` counts.
    init(_ kind: Kind, reading body: inout FieldReader, in revision: OfferRevision) throws(SessionError) {
        self.kind = kind
        depth = Int(try body.integer(UInt8.self))
        name = depth == 0 ? "" : try body.pathComponent()
        attributes = EntryAttributes(modified: try body.time(), mode: 0o777)
        if case .file = kind {
            attributes.size = try body.integer()
            if try body.integer(UInt8.self) & 1 == 0 { attributes.mode = 0o666 }
            if depth == 0 { self.kind = .file(headDigest: try body.array(SHA256Hasher.digestSize)) }
        }
        guard revision == .second else { return }
        attributes.mode = try body.mode()
        let flags: UInt8 = try body.integer()
        isRenamed = flags & Self.renamedFlag != 0
        switch kind {
        case .folder: break
        case .file:
            attributes.version = try body.integer()
            guard depth > 0, flags & Self.headFlag != 0 else { break }
            self.kind = .file(headDigest: try body.array(SHA256Hasher.digestSize))
        case .link: self.kind = .link(target: try body.path())
        }
    }
}

/// What an offer says of an entry apart from its place.
struct EntryAttributes: Equatable {
    var modified: FileTime
    var mode: FileMode
    /// Only a file has a size and a version. The size of a pipe is the largest number.
    var size: UInt64 = 0
    /// It differs whenever the source may have changed. 0 stands for unknown.
    var version: UInt64 = 0

    var isSizeKnown: Bool { size != .max }

    func write(to output: inout [UInt8]) {
        output.appendTime(modified)
        output.appendInteger(size)
        output.appendInteger(mode)
        output.appendInteger(version)
    }
}

extension EntryAttributes {
    init(_ status: FileStatus) {
        self.init(modified: status.modified, mode: status.mode & 0o777)
        if status.isRegular { (size, version) = (status.size, status.version) }
    }

    init(reading body: inout FieldReader) throws(SessionError) {
        modified = try body.time()
        size = try body.integer()
        mode = try body.mode()
        version = try body.integer()
    }
}
