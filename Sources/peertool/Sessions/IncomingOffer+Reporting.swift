import Session

extension IncomingOffer {
    var title: String { offerTitle("'\(name)'", itemCount: itemCount) }

    /// Shows a bar while it lasts, and events when it is done.
    func saveAndReport(in folder: String, history: FolderHistory?) async throws -> TransferReport {
        let meter = TransferMeter(name: offerTitle(name, itemCount: itemCount))
        let report = try await meter.showing { try await save(in: folder, history: history, progress: meter.update) }
        Console.reportExceptions(in: report, with: peer)
        if case let unnamed = report.skippedCount - report.skipped.count, unnamed > 0 {
            Console.warn("\(peer.displayName) left out \(counted(unnamed, "item"))")
        }
        for item in report.items {
            let figures =
                itemCount == 1
                ? meter.summary(of: report, countingFiles: item.isFolder)
                : (item.isFolder ? "\(counted(item.fileCount, "file")), " : "") + Units.bytes(Double(item.size))
            Console.report(
                peer.event(item.isFolder ? "folder" : "file", JSON(item)),
                "Saved \(item.path, .bold) from \(peer.styledName) (\(figures))")
        }
        if itemCount > 1, !Console.printsJSON {
            Console.note("In all: \(meter.summary(of: report, countingFiles: true))")
        }
        return report
    }
}
