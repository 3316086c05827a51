import VicinityLibc

/// The permission bits of a file, with the set-id and sticky bits above them.
typealias FileMode = UInt16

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
    let mode: FileMode
    let isPipe: Bool
    /// What removing it would free, in bytes.
    let allocatedSize: UInt64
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
        mode = FileMode(status.st_mode & 0o7777)
        isPipe = status.st_mode & S_IFMT == S_IFIFO
        allocatedSize = UInt64(clamping: status.st_blocks) &* 512
        (device, inode) = (status.st_dev, UInt64(status.st_ino))
    }

    /// Follows symbolic links. It describes the link itself only if that leads nowhere.
    package init(path: String) throws(SystemError) { self = try RawPath(Array(path.utf8)).status() }

    init(descriptor: CInt) throws(SystemError) {
        var status = stat()
        try systemCall("fstat") { fstat(descriptor, &status) }
        self.init(status)
    }

    package var isRegular: Bool { kind == .regular }

    package func isSameFile(as other: FileStatus) -> Bool { device == other.device && inode == other.inode }
}

extension SystemError {
    package static let existingFile: SystemError = SystemError(call: "open", code: EEXIST)

    var isNameTooLong: Bool { code == ENAMETOOLONG }
    var isAccessDenied: Bool { code == EACCES }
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

/// It does nothing on a file system that keeps no modes.
func changeMode(of descriptor: CInt, to mode: FileMode) throws(SystemError) {
    try ignoringUnsupported("fchmod") { fchmod(descriptor, mode_t(mode)) }
}

/// For what some file systems cannot do at all.
func ignoringUnsupported(_ name: StaticString, _ call: () -> CInt) throws(SystemError) {
    do { try systemCall(name, call) } catch { if !error.isUnsupported { throw error } }
}
