import VicinityLibc

// What it takes to read, build and remove whole trees.
extension Folder {
    package func existingSubfolder(_ name: EntryName) throws(SystemError) -> Folder {
        let flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC
        return Folder(descriptor: try systemCall("open") { openat(descriptor, name.characters, flags) })
    }

    package func file(reading name: EntryName) throws(SystemError) -> OpenFile {
        let flags = O_RDONLY | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK | O_NOCTTY
        return OpenFile(descriptor: try systemCall("open") { openat(descriptor, name.characters, flags) })
    }

    package func status(of name: EntryName) throws(SystemError) -> FileStatus {
        var status = stat()
        try systemCall("stat") { fstatat(descriptor, name.characters, &status, AT_SYMLINK_NOFOLLOW) }
        return FileStatus(status)
    }

    func checkReadable(_ name: EntryName) throws(SystemError) {
        try systemCall("access") { faccessat(descriptor, name.characters, R_OK, AT_EACCESS) }
    }

    /// Fails if the name is taken. The process's umask narrows the mode.
    func makeSubfolder(_ name: String, mode: FileMode = 0o777) throws(SystemError) {
        try checkPath(name)
        try systemCall("mkdir") { mkdirat(descriptor, name, mode_t(mode)) }
    }

    /// Makes an empty file, and fails if the name is taken. The process's umask narrows the mode.
    func makeFile(_ name: String, mode: FileMode) throws(SystemError) {
        try checkPath(name)
        let flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC
        closeDescriptor(try systemCall("open") { openat(descriptor, name, flags, mode_t(mode)) })
    }

    /// It does nothing on a file system that keeps no times.
    func setModified(_ time: FileTime, of name: EntryName) throws(SystemError) {
        try ignoringUnsupported("utimensat") {
            utimensat(descriptor, name.characters, time.asModification, AT_SYMLINK_NOFOLLOW)
        }
    }

    func status() throws(SystemError) -> FileStatus { try FileStatus(descriptor: descriptor) }
    func setModified(_ time: FileTime) throws(SystemError) { try time.setAsModified(of: descriptor) }
    func setMode(_ mode: FileMode) throws(SystemError) { try changeMode(of: descriptor, to: mode) }

    /// Calls `visit` for everything below a subfolder.
    func visitTree(_ name: String, _ visit: (FileStatus) -> Void) throws(SystemError) {
        var walk = try TreeWalk(root: self, trail: [EntryName(name)])
        while !walk.isOver {
            guard let entry = try walk.next() else {
                walk.leave()
                continue
            }
            let status = try walk.folder().status(of: entry)
            visit(status)
            if status.kind == .folder { try walk.enter(entry) }
        }
    }

    /// Removes an entry with all that is in it. First `rescue` may move each regular file in it away that is not empty;
    /// it gets the file's folder, and the names that lead to the file from here.
    package func removeTree(
        _ name: String, rescue: (_ folder: Folder, _ trail: [EntryName]) -> Void = { _, _ in }
    ) throws(SystemError) {
        guard let top = status(of: name) else { return }
        guard top.kind == .folder else { return try remove(EntryName(name), flags: 0) }
        var walk = try TreeWalk(root: self, trail: [EntryName(name)])
        try walk.folder().allowWriting()
        var hasRemovedMore = true
        while !walk.isOver {
            if let entry = try walk.next() {
                let folder = try walk.folder()
                guard let status = try? folder.status(of: entry) else { continue }
                if status.kind == .folder {
                    try walk.enter(entry)
                    try walk.folder().allowWriting()
                    continue
                }
                if status.isRegular, status.size > 0 { rescue(folder, walk.trail + [entry]) }
                try folder.remove(entry, flags: 0)
                hasRemovedMore = true
            } else if let left = walk.leave() {
                do {
                    try walk.folder().remove(left, flags: AT_REMOVEDIR)
                    hasRemovedMore = true
                } catch {
                    // Some file systems skip names when others are removed during a listing.
                    guard error.code == ENOTEMPTY, exchange(&hasRemovedMore, with: false) else { throw error }
                    try walk.enter(left)
                }
            }
        }
    }

    /// Lets the owner add and remove entries.
    func allowWriting() throws(SystemError) {
        let mode = try status().mode
        if mode & 0o200 == 0 { try setMode(mode | 0o200) }
    }

    private func remove(_ name: EntryName, flags: CInt) throws(SystemError) {
        guard unlinkat(descriptor, name.characters, flags) == 0 || errno == ENOENT else {
            throw SystemError(call: "unlink")
        }
    }
}
