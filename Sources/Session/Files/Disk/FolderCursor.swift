/// Opens folders below a root without following links. It holds one open, however deep they are.
package struct FolderCursor {
    private let root: Folder
    private var trail: [EntryName] = []
    private var folder: Folder

    package init(root: Folder) {
        self.root = root
        folder = root
    }

    /// `target` has the names that lead there from the root.
    package mutating func open(_ target: [EntryName]) throws(SystemError) -> Folder {
        if target == trail { return folder }
        var (next, depth) = target.starts(with: trail) ? (folder, trail.count) : (root, 0)
        while depth < target.count {
            next = try next.existingSubfolder(target[depth])
            depth += 1
        }
        (trail, folder) = (target, next)
        return next
    }
}
