import VicinityLibc

/// A path as the system takes it, which need not be UTF-8.
struct RawPath: Sendable {
    /// With the NUL at the end.
    private let characters: [CChar]

    init(_ bytes: [UInt8]) throws(SystemError) {
        // The system would cut the path short there, and so open another file.
        if bytes.contains(0) { throw SystemError(call: "open", code: EINVAL) }
        characters = bytes.map { CChar(truncatingIfNeeded: $0) } + [0]
    }

    /// Follows symbolic links. It describes the link itself only if that leads nowhere.
    func status() throws(SystemError) -> FileStatus {
        var status = stat()
        if stat(characters, &status) != 0 {
            guard errno == ENOENT || errno == ELOOP, lstat(characters, &status) == 0 else {
                throw SystemError(call: "stat")
            }
        }
        return FileStatus(status)
    }

    func folder() throws(SystemError) -> Folder { Folder(descriptor: try folderDescriptor()) }
    func file() throws(SystemError) -> OpenFile { OpenFile(descriptor: try fileDescriptor()) }

    func folderDescriptor() throws(SystemError) -> CInt {
        try systemCall("open") { open(characters, O_RDONLY | O_DIRECTORY | O_CLOEXEC) }
    }

    /// Opens for reading. A pipe that has no writer opens at once.
    func fileDescriptor() throws(SystemError) -> CInt {
        try systemCall("open") { open(characters, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) }
    }

    /// It opens nothing, since the writer of a pipe would take that for its reader coming and going.
    func checkReadable() throws(SystemError) {
        try systemCall("access") { faccessat(AT_FDCWD, characters, R_OK, AT_EACCESS) }
    }
}
