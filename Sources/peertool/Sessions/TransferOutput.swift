import Session

/// "1 file", "3 files".
func counted(_ count: Int, _ noun: String) -> String { "\(count) \(noun)\(count == 1 ? "" : "s")" }

/// "photos", or "a.jpg and 2 more".
func offerTitle(_ firstName: String, itemCount: Int) -> String {
    itemCount > 1 ? "\(firstName) and \(itemCount - 1) more" : firstName
}

extension JSON {
    /// The keys that the events `sent`, `file` and `folder` share.
    init(_ item: TransferReport.Item) {
        self = ["path": .string(item.path), "bytes": JSON(item.size), "resumedBytes": JSON(item.resumedBytes)]
        if item.isFolder { self["files"] = JSON(item.fileCount) }
    }
}

extension Console {
    /// Names all that was left out or has another name, as far as this side knows it.
    static func reportExceptions(in report: TransferReport, with peer: PeerID) {
        for each in report.renamed {
            let details: JSON = [
                "path": .string(each.path), "newPath": .string(each.newPath), "reason": .string(each.reason.rawValue),
            ]
            if printsJSON { print(json: peer.event("renamed", details)) }
            warn("'\(each.path)' is saved as '\(each.newPath)': \(each.reason)")
        }
        if case let rest = report.renamedCount - report.renamed.count, rest > 0 {
            warn("changed \(counted(rest, "further name"))")
        }
        for each in report.skipped {
            let details: JSON = ["path": .string(each.path), "reason": .string(each.reason.rawValue)]
            if printsJSON { print(json: peer.event("skipped", details)) }
            warn("left out '\(each.path)': \(each.reason)")
        }
        guard printsJSON else { return }
        let counts: JSON = [
            "skipped": JSON(report.skippedCount), "renamed": JSON(report.renamedCount),
            "unchanged": JSON(report.unchangedCount),
        ]
        print(json: peer.event("summary", counts))
    }
}
