import VicinityLibc

/// What `stat` says of a file.
package struct FileStatus: Sendable {
    package enum Kind: Sendable {
        case regular, folder, symbolicLink, special
    }

    package let kind: Kind
    package let size: UInt64
    package let linkCount: Int
    /// The time of the last write.
    package let modified: FileTime
    /// The time of the last change of any kind, which no program can set.
    package let changed: FileTime
    package let inode: UInt64
    let permissions: mode_t
    private let device: dev_t

    init(_ status: stat) {
        #if canImport(Darwin)
        (modified, changed) = (FileTime(status.st_mtimespec), FileTime(status.st_ctimespec))
        #else
        (modified, changed) = (FileTime(status.st_mtim), FileTime(status.st_ctim))
        #endif
        kind =
            switch status.st_mode & S_IFMT {
            case S_IFREG: .regular
            case S_IFDIR: .folder
            case S_IFLNK: .symbolicLink
            default: .special
            }
        size = UInt64(clamping: status.st_size)
        linkCount = Int(clamping: status.st_nlink)
        permissions = status.st_mode & 0o777
        (device, inode) = (status.st_dev, UInt64(status.st_ino))
    }

    /// Follows symbolic links. It describes the link itself only if that leads nowhere.
    package init(path: String) throws(SystemError) {
        try checkPath(path)
        var status = stat()
        if stat(path, &status) != 0 {
            guard errno == ENOENT || errno == ELOOP, lstat(path, &status) == 0 else { throw SystemError(call: "stat") }
        }
        self.init(status)
    }

    package var isRegular: Bool { kind == .regular }
    package var isExecutable: Bool { permissions & 0o100 != 0 }

    package func isSameFile(as other: FileStatus) -> Bool { device == other.device && inode == other.inode }
}

extension SystemError {
    package static let existingFile: SystemError = SystemError(call: "open", code: EEXIST)

    package var isDiskFull: Bool { code == ENOSPC || code == EDQUOT || code == EFBIG }
    /// What was written earlier may have been lost, though it can still be read back.
    package var isInputOutputError: Bool { code == EIO }
    /// The file system may not allow a character of the name. FUSE's exFAT says so with `ENOENT`.
    package var isIllegalName: Bool { code == EINVAL || code == EILSEQ || code == ENOENT }
    /// The kernel or the file system lacks the operation.
    var isUnsupported: Bool { [EINVAL, ENOSYS, ENOTSUP, EOPNOTSUPP, EPERM].contains(code) }
}

/// Refuses a path with a NUL, at which the system would cut it short and so open another file.
func checkPath(_ path: String) throws(SystemError) {
    if path.utf8.contains(0) { throw SystemError(call: "open", code: EINVAL) }
}

/// For what some file systems cannot do at all.
func ignoringUnsupported(_ name: StaticString, _ call: () -> CInt) throws(SystemError) {
    do { try systemCall(name, call) } catch { if !error.isUnsupported { throw error } }
}
