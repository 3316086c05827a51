/// The files and folders of an offer, counted and found readable before anything is sent.
package struct FileSelection: Sendable {
    /// The items with their sizes, and what is left out.
    package private(set) var report: TransferReport = TransferReport()
    /// What the receiver will see of each item.
    package private(set) var names: [String] = []
    private(set) var totals: OfferTotals = OfferTotals()
    private(set) var timeSum: TimeSum = TimeSum()
    private(set) var stamp: [UInt8] = []
    private var label: String?

    package init(paths: [String]) async throws {
        do {
            self = try await Interruption.run(watching: nil) { try FileSelection(paths: paths, interruption: $0) }
        } catch let problem as SourceProblem {
            throw problem.error
        }
    }

    init(file path: String, named name: String?) async throws {
        if let size = name?.utf8.count, !(1...FileName.maximumLength).contains(size) {
            throw SessionError(.invalidArgument, "a file's name has 1 to 255 bytes of UTF-8, and this one has \(size)")
        }
        try await self.init(paths: [path])
        guard summary.isOneFile else { throw SourceProblem(path: path, failure: .irregular).error }
        label = name ?? names[0]
        if let name { names = [FileName(offered: name).text] }
    }

    /// It blocks.
    init(paths: [String], interruption: Interruption) throws {
        try addItems(at: paths, interruption: interruption)
        let hasher = try SHA256Hasher()
        var walk = SourceWalk(report.items, names: names)
        while let entry = try walk.next() {
            try interruption.check()
            guard !skip(entry.status.kind, at: entry.path) else { continue }
            if entry.status.isRegular { _ = try walk.open(entry) }
            count(entry)
            guard totals.entryCount <= OfferLimit.entryCount else {
                throw SourceProblem(path: entry.itemPath, failure: .beyond(.entries))
            }
            hasher.update(stampPiece(for: entry))
        }
        stamp = hasher.digest()
    }

    var summary: OfferSummary {
        OfferSummary(
            name: names[0], itemCount: names.count, totals: totals, skippedCount: report.skippedCount, stamp: stamp,
            label: label)
    }

    private mutating func addItems(at paths: [String], interruption: Interruption) throws {
        guard paths.count <= OfferLimit.itemCount else { throw SessionError(.limitExceeded, "\(OfferLimit.items)") }
        for path in paths {
            try interruption.check()
            let kind = try SourceProblem.naming(path) { try FileStatus(path: path).kind }
            guard !skip(kind, at: path) else { continue }
            report.items.append(TransferReport.Item(path: path, isFolder: kind == .folder))
            names.append(try Self.name(of: path))
        }
        guard names.reduce(0, { $0 + $1.utf8.count }) <= OfferLimit.itemNameBytes else {
            throw SessionError(.limitExceeded, "\(OfferLimit.itemNames)")
        }
        guard names.isEmpty else { return }
        guard let path = paths.first else { throw SessionError(.invalidArgument, "an offer needs a file or a folder") }
        throw SourceProblem(path: path, failure: .irregular)
    }

    /// The last component, or the folder's real name if that is `.` or `..`.
    private static func name(of path: String) throws(SourceProblem) -> String {
        let last = path.utf8.split(separator: UInt8(ascii: "/")).last.flatMap { String($0) } ?? ""
        let name = FileName.isComponent(last) ? last : Folder.split(path).name
        guard FileName.isComponent(name) else { throw SourceProblem(path: path, failure: .nameless) }
        return FileName.fitting(name)
    }

    private mutating func skip(_ kind: FileStatus.Kind, at path: @autoclosure () -> String) -> Bool {
        guard kind == .symbolicLink || kind == .special else { return false }
        report.skippedCount += 1
        if report.skipped.count < TransferReport.listedSkips {
            report.skipped.append(.init(path: path(), reason: kind == .special ? .specialFile : .symbolicLink))
        }
        return true
    }

    private mutating func count(_ entry: SourceEntry) {
        guard entry.status.isRegular else { return totals.count(fileOfSize: nil) }
        let sizeBefore = totals.size
        totals.count(fileOfSize: entry.status.size)
        timeSum.add(entry.status.modified)
        report.items[entry.item].fileCount += 1
        report.items[entry.item].size += totals.size - sizeBefore
    }

    /// No file can be edited or replaced without a new inode or time of change.
    private func stampPiece(for entry: SourceEntry) -> [UInt8] {
        var bytes = [UInt8(entry.depth)]
        bytes.appendName(entry.name.map { FileName.fitting($0.text) } ?? names[entry.item])
        bytes.appendInteger(entry.status.inode)
        bytes.appendInteger(entry.status.size)
        for time in [entry.status.modified, entry.status.changed] {
            bytes.appendInteger(time.seconds)
            bytes.appendInteger(time.nanoseconds)
        }
        return bytes
    }
}
