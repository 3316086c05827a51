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

    /// Fails if the name is taken. The process's umask decides who may read.
    package func makeSubfolder(_ name: String) throws(SystemError) {
        try checkPath(name)
        try systemCall("mkdir") { mkdirat(descriptor, name, 0o777) }
    }

    /// It does nothing on a file system that keeps no times.
    package func setModified(_ time: FileTime) throws(SystemError) { try time.setAsModified(of: descriptor) }

    /// Removes an entry with all that is in it. First `rescue` may move each regular file away that is not empty; it
    /// gets the file's folder, and the names that lead to the file from here.
    package func removeTree(
        _ name: String, rescue: (_ folder: Folder, _ trail: [EntryName]) -> Void = { _, _ in }
    ) throws(SystemError) {
        if status(of: name) != nil { try removeTree(EntryName(name), after: [], rescue: rescue) }
    }

    private func removeTree(
        _ name: EntryName, after trail: [EntryName], rescue: (Folder, [EntryName]) -> Void
    ) throws(SystemError) {
        let status = try status(of: name)
        let kind = status.kind
        if kind == .regular, status.size > 0 { rescue(self, trail + [name]) }
        var hadEntries = kind == .folder
        // Some file systems skip names when others are removed during a listing.
        while hadEntries {
            let folder = try existingSubfolder(name)
            let listing = try FolderListing(of: folder)
            hadEntries = false
            while let entry = try listing.next() {
                try folder.removeTree(entry, after: trail + [name], rescue: rescue)
                hadEntries = true
            }
        }
        guard unlinkat(descriptor, name.characters, kind == .folder ? AT_REMOVEDIR : 0) == 0 || errno == ENOENT else {
            throw SystemError(call: "unlink")
        }
    }
}
