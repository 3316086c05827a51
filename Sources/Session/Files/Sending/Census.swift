/// The names and sizes that the sources of an offer had when it was made. With it the sender sees what has grown,
/// appeared or vanished since. It takes ten bytes for each entry beyond its name.
struct Census: Sendable {
    /// Fills a census, in the order of a walk.
    struct Builder {
        private(set) var census: Census = Census()
        private var openFolders: [(key: Int, rows: [UInt8])] = []

        mutating func add(_ entry: SourceEntry) {
            if let name = entry.name, let last = openFolders.indices.last {
                name.characters.withUnsafeBytes { openFolders[last].rows += $0 }
                openFolders[last].rows.append(Census.kind(of: entry.record.totals))
                openFolders[last].rows.appendInteger(entry.record.totals.size)
            } else {
                census.items.append(entry.record.totals)
            }
            guard entry.record.kind == .folder else { return }
            // Items that are lost on this walk are not offered, so the later one numbers them otherwise.
            let key = Census.key(of: entry.name, in: openFolders.last?.key ?? census.items.count - 1)
            openFolders.append((key, []))
        }

        mutating func endFolder() {
            if let (key, rows) = openFolders.popLast() { census.folders[key] = rows }
        }
    }

    /// Compares a later walk with a census.
    struct Comparison {
        private let census: Census
        private var openFolders: [(key: Int, rows: Rows)] = []

        init(with census: Census) { self.census = census }

        /// What the entry adds to the offer beyond what was announced of it.
        mutating func excess(of entry: SourceEntry) -> OfferTotals {
            let now = entry.record.totals
            let before = entry.name.map { take($0) } ?? census.items[entry.item]
            guard let before, Census.kind(of: before) == Census.kind(of: now) else { return now }
            return OfferTotals(size: now.size - min(now.size, before.size))
        }

        /// Gives what was announced of a name in the present folder, and strikes it off.
        @discardableResult
        mutating func take(_ name: EntryName) -> OfferTotals? {
            openFolders.indices.last.flatMap { openFolders[$0].rows.take(name) }
        }

        mutating func beginFolder(_ entry: SourceEntry) {
            let key = Census.key(of: entry.name, in: openFolders.last?.key ?? entry.item)
            openFolders.append((key, Rows(census.folders[key] ?? [])))
        }

        /// Gives the names that have vanished from it.
        mutating func endFolder() -> [EntryName] {
            guard var rows = openFolders.popLast()?.rows else { return [] }
            return rows.remainingNames()
        }
    }

    /// The entries of one folder. A listing keeps its order until the folder changes, and only then is a table made.
    private struct Rows {
        private var rest: ArraySlice<UInt8>
        private var table: [EntryName: OfferTotals] = [:]

        init(_ bytes: [UInt8]) { rest = bytes[...] }

        mutating func take(_ name: EntryName) -> OfferTotals? {
            while let (next, totals) = popFirst() {
                if table.isEmpty, next == name { return totals }
                table[next] = totals
            }
            return table.removeValue(forKey: name)
        }

        mutating func remainingNames() -> [EntryName] {
            while let (next, totals) = popFirst() { table[next] = totals }
            return table.keys.sorted { $0.characters.lexicographicallyPrecedes($1.characters) }
        }

        private mutating func popFirst() -> (EntryName, OfferTotals)? {
            guard let end = rest.firstIndex(of: 0) else { return nil }
            let (name, kind) = (EntryName(bytes: rest[..<end]), rest[end + 1])
            let size = rest[(end + 2)..<(end + 10)].reduce(0) { $0 << 8 | UInt64($1) }
            rest = rest[(end + 10)...]
            return (name, OfferTotals(fileCount: Int(kind & 1), folderCount: Int(kind >> 1), size: size))
        }
    }

    private var items: [OfferTotals] = []
    /// For each entry of a folder: its name, a NUL, its kind and its size.
    private var folders: [Int: [UInt8]] = [:]

    /// 1 for a file, 2 for a folder and 0 for a link.
    private static func kind(of entry: OfferTotals) -> UInt8 { UInt8(entry.fileCount + 2 * entry.folderCount) }

    /// The key of a folder, from that of its own folder or from its number as an item.
    private static func key(of name: EntryName?, in folder: Int) -> Int {
        var hasher = Hasher()
        hasher.combine(folder)
        hasher.combine(name)
        return hasher.finalize()
    }
}
