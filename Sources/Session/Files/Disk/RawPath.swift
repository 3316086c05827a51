import VicinityLibc

/// A path as the system takes it, which need not be UTF-8.
struct RawPath: Sendable {
    /// With the NUL at the end.
    private let characters: [CChar]
    /// Set for `/dev/fd/N` of a regular file, which is then used directly. That works where a sandbox hides `/dev/fd`.
    private let heldDescriptor: CInt?

    init(_ bytes: [UInt8]) throws(SystemError) {
        // The system would cut the path short there, and so open another file.
        if bytes.contains(0) { throw SystemError(call: "open", code: EINVAL) }
        characters = bytes.map { CChar(truncatingIfNeeded: $0) } + [0]
        let prefix = "/dev/fd/".utf8
        let number = bytes.starts(with: prefix) ? CInt(String(decoding: bytes[prefix.count...], as: UTF8.self)) : nil
        heldDescriptor = number.flatMap { (try? FileStatus(descriptor: $0))?.isRegular == true ? $0 : nil }
    }

    /// Follows symbolic links. It describes the link itself only if that leads nowhere.
    func status() throws(SystemError) -> FileStatus {
        if let heldDescriptor { return try FileStatus(descriptor: heldDescriptor) }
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
        if let heldDescriptor { return try systemCall("fcntl") { fcntl(heldDescriptor, F_DUPFD_CLOEXEC, 0) } }
        return try systemCall("open") { open(characters, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) }
    }

    /// It opens nothing, since the writer of a pipe would take that for its reader coming and going.
    func checkReadable() throws(SystemError) {
        guard heldDescriptor == nil else { return }
        try systemCall("access") { faccessat(AT_FDCWD, characters, R_OK, AT_EACCESS) }
    }
}
