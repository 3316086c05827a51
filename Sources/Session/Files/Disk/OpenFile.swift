import VicinityLibc

/// Inside `OpenFile`, its own `read` hides the system's.
private func readBytes(_ descriptor: CInt, _ buffer: UnsafeMutableRawPointer, _ count: Int) -> Int {
    read(descriptor, buffer, count)
}

/// An open file, closed with its last reference. Its calls block, so async code makes them on `BlockingWork`.
package final class OpenFile: Sendable {
    private let descriptor: CInt

    init(descriptor: CInt) { self.descriptor = descriptor }

    /// Opens for reading. A pipe that has no writer opens at once, and `status()` then shows what it is.
    package convenience init(reading path: String) throws(SystemError) {
        self.init(descriptor: try RawPath(Array(path.utf8)).fileDescriptor())
    }

    deinit { closeDescriptor(descriptor) }

    /// Closing it leaves standard input open.
    static func standardInput() throws(SystemError) -> OpenFile {
        OpenFile(descriptor: try systemCall("fcntl") { fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) })
    }

    package func status() throws(SystemError) -> FileStatus { try FileStatus(descriptor: descriptor) }

    /// Reads on, as a pipe must be read. It gives `nil` if nothing comes in time, and no bytes at the end.
    func readNext(within limit: TimeSpan) throws(SystemError) -> [UInt8]? {
        var request = pollfd(fd: descriptor, events: Int16(POLLIN), revents: 0)
        guard try systemCall("poll", { poll(&request, 1, CInt(clamping: limit.milliseconds)) }) > 0 else { return nil }
        let capacity = 1 << 16
        var bytes = [UInt8](repeating: 0, count: capacity)
        return try nonBlockingCall("read") { readBytes(descriptor, &bytes, capacity) }.map { Array(bytes[..<$0]) }
    }

    /// Reads `count` bytes, or fewer where the file ends.
    package func read(_ count: Int, at offset: UInt64) throws(SystemError) -> [UInt8] {
        var failure: SystemError?
        let bytes: [UInt8] = Array(unsafeUninitializedCapacity: count) { buffer, filled in
            filled = 0
            while filled < count, let base = buffer.baseAddress {
                let length: Int = pread(descriptor, base + filled, count - filled, off_t(offset) + off_t(filled))
                if length > 0 {
                    filled += length
                } else if length == 0 || errno != EINTR {
                    if length < 0 { failure = SystemError(call: "read") }
                    return
                }
            }
        }
        if let failure { throw failure }
        return bytes
    }

    package func write(_ bytes: ArraySlice<UInt8>, at offset: UInt64) throws(SystemError) {
        var rest: ArraySlice<UInt8> = bytes
        while !rest.isEmpty {
            let position: off_t = off_t(offset) + off_t(bytes.count - rest.count)
            let written: Int = try systemCall("write") {
                rest.withUnsafeBytes { pwrite(descriptor, $0.baseAddress, $0.count, position) }
            }
            guard written > 0 else { throw SystemError(call: "write", code: ENOSPC) }
            rest = rest.dropFirst(written)
        }
    }

    /// Only root can give a file away, so for others it does nothing.
    package func takeOwner(of other: OpenFile) {
        var status = stat()
        if fstat(other.descriptor, &status) == 0 { _ = fchown(descriptor, status.st_uid, status.st_gid) }
    }

    /// Sends the first `length` bytes on their way to the drive, without waiting, and frees the cache of those that
    /// have got there. A failure shows at the next sync. Darwin has no such call.
    package func startWriteBack(ofFirst length: UInt64) {
        #if !canImport(Darwin)
        _ = posix_fadvise(descriptor, 0, off_t(length), POSIX_FADV_DONTNEED)
        #endif
    }

    package func removeContents() throws(SystemError) {
        try systemCall("ftruncate") { ftruncate(descriptor, 0) }
    }

    /// Returns once the contents would survive a power cut.
    package func sync() throws(SystemError) {
        #if canImport(Darwin)
        // Darwin's fsync leaves the data in the drive's cache.
        if fcntl(descriptor, F_FULLFSYNC) == 0 { return }
        #endif
        try flush()
    }

    /// Hands the contents to the drive. On Darwin they are durable only after `Folder.finishFlushes()`.
    package func flush() throws(SystemError) { try systemCall("fsync") { fsync(descriptor) } }

    /// It does nothing on a file system that keeps no times.
    package func setModified(_ time: FileTime) throws(SystemError) { try time.setAsModified(of: descriptor) }

    func setMode(_ mode: FileMode) throws(SystemError) { try changeMode(of: descriptor, to: mode) }

    /// Takes the advisory lock unless another open file holds it. It throws on a file system without locks.
    package func tryLock() throws(SystemError) -> Bool {
        try nonBlockingCall("flock") { flock(descriptor, LOCK_EX | LOCK_NB) } != nil
    }

    package func unlock() { _ = flock(descriptor, LOCK_UN) }
}
