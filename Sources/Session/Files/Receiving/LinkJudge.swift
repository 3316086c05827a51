/// Decides whether a link may be made, in the tree as it finally is. Its calls block.
struct LinkJudge {
    /// As many links in a row as Linux follows.
    private static let longestChain: Int = 40

    let tree: StagedTree
    /// Opens a folder of the link's item by its trail on the stage, without following links.
    let openFolder: ([EntryName]) throws -> Folder

    func allows(_ link: StagedEntry) -> Bool {
        guard let target = LinkTarget(link.linkTarget), target.staysInItem(fromDepth: link.trail.count) else {
            return false
        }
        var sentPath = link.sentPath.pathNames.dropLast(1 + target.ascent).joined(separator: "/")
        for name in target.descent {
            sentPath = sentPath.joining(name)
            guard FileName.safe(name) == name, !tree.isRenamed(sentPath, in: link.item) else { return false }
        }
        return staysInside(link)
    }

    /// The offer's own links stay inside by their form. A folder that is updated can also hold the user's.
    func staysInside(_ link: StagedEntry) -> Bool {
        var (trail, ahead, chain) = (link.trail, Array(link.linkTarget.pathNames.reversed()), 0)
        while let name = ahead.popLast() {
            if name == ".." {
                guard trail.count > 1 else { return false }
                trail.removeLast()
            } else if name != "." {
                guard let folder = try? openFolder(trail), let kind = folder.status(of: name)?.kind else {
                    // It leads nowhere for now.
                    return !ahead.contains("..")
                }
                guard kind == .symbolicLink else {
                    trail.append(EntryName(name))
                    continue
                }
                guard chain < Self.longestChain, let target = try? folder.target(ofLink: EntryName(name)),
                    target.utf8.first != UInt8(ascii: "/")
                else { return false }
                chain += 1
                ahead += target.pathNames.reversed()
            }
        }
        return true
    }
}
