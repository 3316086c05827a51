/// What earlier attempts have left in a folder, as one offer may use it. Its calls block.
///
/// A sender's own parts move to its new stage. Another sender's stay where they are until this one has proved that it
/// has the same bytes, and it hears of one only if it knows how that begins.
final class EarlierParts {
    /// The first bytes of a file.
    struct Part {
        let folder: Folder
        let name: String
        let status: FileStatus
        let isOwn: Bool
    }

    /// Someone else's stage for the same first item.
    private struct Namesake {
        let record: String
        let parts: Folder
        let isUnowned: Bool
    }

    static let treeName: String = "tree"
    private static let partsName: String = "parts"
    private static let namesakeLimit: Int = 4

    /// Whether others have stages here at all. It says nothing of what they hold.
    let hasOthers: Bool
    /// The bytes of the sender's own parts.
    private(set) var ownSize: UInt64 = 0
    private let all: PartsFolder
    private let record: String
    private let parts: Folder
    private let hasSingleFiles: Bool
    private var hasOwnParts: Bool = false
    private var namesakes: [Namesake] = []
    /// The parts that the sender has been told of, and has not yet taken or passed over.
    private var promised: Set<String> = []

    /// It turns the tree of every such attempt into parts.
    init(for name: StageName, on stage: Folder, with partial: PartialFile) throws(SystemError) {
        (all, record) = (partial.folder, partial.name)
        parts = try stage.subfolder(Self.partsName)
        let others = all.names.filter { $0 != partial.name }
        hasOthers = others.contains(where: name.isOthers)
        hasSingleFiles = others.contains { $0.hasSuffix(StageName.partSuffix) }
        for other in others.isEmpty ? [] : all.idleEntries(sparing: record).reversed() {
            all.whileIdle(other.name) { try? take(other.name, $0, as: name.relation(to: other.name)) }
        }
        try Self.breakUpTree(on: stage, into: parts)
        try stage.visitTree(Self.partsName) { ownSize += $0.size }
        hasOwnParts = ownSize > 0
    }

    /// `trail` leads to the file on the stage, and `singleName` is its name as offered if it is an item.
    func part(at trail: [EntryName], size: UInt64, headDigest: [UInt8], singleName: String?, mayProve: Bool) throws
        -> Part?
    {
        guard hasOwnParts || !namesakes.isEmpty || hasSingleFiles && singleName != nil else { return nil }
        let key = try Self.key(for: trail)
        if hasSingleFiles, let singleName, parts.status(of: key) == nil {
            let single = try StageName.part(size: size, headDigest: headDigest, name: singleName)
            all.whileIdle(single) { _ in try? all.folder.move(single, replacing: key, in: parts) }
        }
        var found = Self.usable(key, in: parts, upTo: size, isOwn: true)
        for namesake in namesakes where mayProve {
            guard let part = Self.usable(key, in: namesake.parts, upTo: size, isOwn: false),
                part.status.size > found?.status.size ?? 0,
                try begins(part, with: headDigest, of: size, isUnowned: namesake.isUnowned)
            else { continue }
            found = part
        }
        if found != nil { promised.insert(key) }
        return found
    }

    /// Puts a part in the place of a new, empty file.
    func claim(_ part: Part, as name: String, in folder: Folder) throws {
        promised.remove(part.name)
        guard part.folder.status(of: part.name)?.version == part.status.version else { throw SavingFailure.removed }
        try part.folder.move(part.name, replacing: name, in: folder)
    }

    /// The sender's file is not what the part began.
    func passOver(_ part: Part) {
        promised.remove(part.name)
        if part.isOwn { parts.removeFile(part.name) }
    }

    /// What removing all that is idle would free.
    func reclaimable() -> (bytes: UInt64, entries: UInt64) {
        var total: (bytes: UInt64, entries: UInt64) = (0, 0)
        func count(_ status: FileStatus) { total = (total.bytes + status.allocatedSize, total.entries + 1) }
        for name in [record] + all.idleEntries(sparing: record).map(\.name) {
            if name.hasSuffix(StageName.partSuffix), let status = all.folder.status(of: name) { count(status) }
            try? all.folder.visitTree(PartsFolder.stageName(for: name), count)
        }
        return total
    }

    /// Removes idle parts until there is enough room or none are left: first the sender's own, then the oldest.
    func makeWay(until isEnough: () -> Bool) {
        thin(parts, until: isEnough)
        for idle in all.idleEntries(sparing: record) where idle.size > 0 && !isEnough() {
            all.whileIdle(idle.name) { _ in
                guard let namesake = namesakes.first(where: { $0.record == idle.name }) else {
                    return all.remove(idle.name)
                }
                thin(namesake.parts, until: isEnough)
            }
        }
    }

    /// Removes the stages whose every part has been claimed.
    func removeEmptied() {
        for namesake in namesakes {
            all.whileIdle(namesake.record) { file in
                var holdsData = PartsFolder.head(of: file).seal != nil
                try? all.folder.visitTree(PartsFolder.stageName(for: namesake.record)) { status in
                    if status.isRegular, status.size > 0 { holdsData = true }
                }
                if !holdsData { all.remove(namesake.record) }
            }
        }
    }

    private func take(_ other: String, _ file: OpenFile, as relation: StageName.Relation) throws(SystemError) {
        func stage() throws(SystemError) -> Folder { try all.folder.subfolder(PartsFolder.stageName(for: other)) }
        switch relation {
        case .own:
            let (stage, older) = try (stage(), stage().subfolder(Self.partsName))
            for name in try older.names() where parts.status(of: name) == nil {
                try older.move(name, replacing: name, in: parts)
            }
            try Self.breakUpTree(on: stage, into: parts)
            all.remove(other)
        case .namesake(let isUnowned):
            // A sealed tree is whole, and waits for its own sender.
            guard namesakes.count < Self.namesakeLimit, PartsFolder.head(of: file).seal == nil else { return }
            let theirs = try stage().subfolder(Self.partsName)
            try Self.breakUpTree(on: stage(), into: theirs)
            namesakes.append(Namesake(record: other, parts: theirs, isUnowned: isUnowned))
        case .unrelated: break
        }
    }

    private func begins(_ part: Part, with headDigest: [UInt8], of size: UInt64, isUnowned: Bool) throws -> Bool {
        let headSize = min(size, OfferEntry.headSize)
        guard part.status.size >= headSize else { return isUnowned }
        guard let head = try? part.folder.file(reading: EntryName(part.name)).read(Int(headSize), at: 0) else {
            return false
        }
        return try SHA256Hasher.hash(head) == headDigest
    }

    private func thin(_ folder: Folder, until isEnough: () -> Bool) {
        guard let listing = try? FolderListing(of: folder) else { return }
        while !isEnough(), let name = try? listing.next()?.text {
            if !promised.contains(name) { folder.removeFile(name) }
        }
    }

    /// A link would let the transfer write into some other file.
    private static func usable(_ name: String, in folder: Folder, upTo size: UInt64, isOwn: Bool) -> Part? {
        guard let status = folder.status(of: name), status.isRegular, status.linkCount == 1, status.size > 0,
            status.size <= size
        else { return nil }
        return Part(folder: folder, name: name, status: status, isOwn: isOwn)
    }

    private static func breakUpTree(on stage: Folder, into parts: Folder) throws(SystemError) {
        try stage.removeTree(treeName) { folder, trail in
            guard let name = trail.last, let key = try? key(for: trail.dropFirst()) else { return }
            if folder.status(of: name.text)?.size ?? 0 > parts.status(of: key)?.size ?? 0 {
                try? folder.move(name.text, replacing: key, in: parts)
            }
        }
    }

    private static func key(for trail: some Sequence<EntryName>) throws(SessionError) -> String {
        try StageName.key(for: Array(trail.map(\.text).joined(separator: "/").utf8))
    }
}
