import VicinityLibc

/// An open directory, closed with its last reference. Its calls block.
///
/// Every `name` is one path component, and is never followed if it is a symbolic link.
package final class Folder: Sendable {
    package enum Access {
        /// Only the owner may read.
        case owner
        /// The process's umask decides.
        case usual
    }

    package enum Creation {
        case never
        case ifMissing
        /// Fails if the name is taken.
        case always
    }

    let descriptor: CInt

    init(descriptor: CInt) { self.descriptor = descriptor }

    package convenience init(opening path: String) throws(SystemError) {
        self.init(descriptor: try RawPath(Array(path.utf8)).folderDescriptor())
    }

    /// Opens the folder at `path`, first making it and its parents, durably, if they are missing.
    package convenience init(creating path: String, access: Access) throws(SystemError) {
        try checkPath(path)
        let bytes: [UInt8] = Array(path.utf8)
        var failure: SystemError?
        for end in bytes.indices where end == bytes.count - 1 || bytes[end + 1] == UInt8(ascii: "/") {
            let prefix = String(decoding: bytes[...end], as: UTF8.self)
            if mkdir(prefix, access == .owner ? 0o700 : 0o777) == 0 {
                // A folder that may be written but not read cannot be synced.
                try (try? Folder(opening: prefix + "/.."))?.sync()
            } else if errno != EEXIST, errno != ENOENT {
                failure = SystemError(call: "mkdir")
            }
        }
        do {
            try self.init(opening: path)
        } catch {
            throw error.isMissingFile ? failure ?? error : error
        }
    }

    deinit { closeDescriptor(descriptor) }

    /// Splits a path into its folder and its last component, after following any symbolic links that exist.
    package static func split(_ path: String) -> (folder: String, name: String) {
        var bytes: [UInt8] = Array(path.utf8)
        if !bytes.contains(0), let resolved = realpath(path, nil) {
            bytes = Array(String(cString: resolved).utf8)
            free(resolved)
        }
        guard let slash = bytes.lastIndex(of: UInt8(ascii: "/")) else { return (".", path) }
        return (
            String(decoding: bytes[...slash], as: UTF8.self), String(decoding: bytes[(slash + 1)...], as: UTF8.self)
        )
    }

    /// Opens a folder inside this one, making it for the owner alone if it is missing.
    package func subfolder(_ name: String) throws(SystemError) -> Folder {
        if mkdirat(descriptor, name, 0o700) != 0, errno != EEXIST { throw SystemError(call: "mkdir") }
        return try existingSubfolder(EntryName(name))
    }

    /// Opens a file for reading and writing.
    package func file(_ name: String, creation: Creation, access: Access = .usual) throws(SystemError) -> OpenFile {
        try checkPath(name)
        let creating: CInt = creation == .never ? 0 : creation == .always ? O_CREAT | O_EXCL : O_CREAT
        let flags: CInt = O_RDWR | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | creating
        let mode: mode_t = access == .owner ? 0o600 : 0o666
        return OpenFile(descriptor: try systemCall("open") { openat(descriptor, name, flags, mode) })
    }

    package func status(of name: String) -> FileStatus? {
        var status: stat = stat()
        return fstatat(descriptor, name, &status, AT_SYMLINK_NOFOLLOW) == 0 ? FileStatus(status) : nil
    }

    /// The names in the folder, without `.` and `..`.
    package func names() throws(SystemError) -> [String] {
        let listing = try FolderListing(of: self)
        var names: [String] = []
        while let name = try listing.next() { names.append(name.text) }
        return names
    }

    package func removeFile(_ name: String) { _ = unlinkat(descriptor, name, 0) }
    package func removeFolderIfEmpty(_ name: String) { _ = unlinkat(descriptor, name, AT_REMOVEDIR) }

    /// Returns once the folder's names would survive a power cut, where the file system can promise that.
    package func sync() throws(SystemError) { try ignoringUnsupported("fsync") { fsync(descriptor) } }

    /// What an ordinary user may still write, or `nil` if the file system does not say.
    var freeSpace: (bytes: UInt64, entries: UInt64?, blockSize: UInt64)? {
        #if canImport(Darwin)
        var volume = statfs()
        guard fstatfs(descriptor, &volume) == 0, volume.f_blocks > 0 else { return nil }
        let blockSize = UInt64(volume.f_bsize)
        #else
        var volume = statvfs()
        guard fstatvfs(descriptor, &volume) == 0, volume.f_blocks > 0 else { return nil }
        let blockSize = UInt64(volume.f_frsize)
        #endif
        let (bytes, overflow) = UInt64(volume.f_bavail).multipliedReportingOverflow(by: blockSize)
        return overflow ? nil : (bytes, volume.f_files > 0 ? UInt64(volume.f_ffree) : nil, blockSize)
    }
}
