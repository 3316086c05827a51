import VicinityLibc

// The two ways to make many files durable: flush each and then call `finishFlushes()`, or call `syncVolume()` alone.
extension Folder {
    #if canImport(Darwin)
    /// Whether `syncVolume()` works here.
    package var canSyncVolume: Bool { false }

    package func syncVolume() throws(SystemError) { throw SystemError(call: "syncfs", code: ENOSYS) }

    /// Empties the drive's cache, which Darwin's `fsync` does not.
    package func finishFlushes() throws(SystemError) {
        try ignoringUnsupported("fcntl") { fcntl(descriptor, F_FULLFSYNC) }
    }
    #else
    /// Whether `syncVolume()` works here. On FUSE, FAT and network shares, `syncfs` can succeed before the drive has
    /// the data, so only the file systems that are known to wait for it count.
    package var canSyncVolume: Bool {
        // A `struct statfs` is shorter than this, and begins with the type.
        var fields = [Int](repeating: 0, count: 32)
        guard Self.describeFileSystem?(descriptor, &fields) == 0 else { return false }
        return SyncingFileSystem(rawValue: UInt32(truncatingIfNeeded: fields[0])) != nil
    }

    /// Makes the whole file system durable. It reports any write that has failed since this folder was opened.
    package func syncVolume() throws(SystemError) {
        guard let syncfs = Self.syncFileSystem else { throw SystemError(call: "syncfs", code: ENOSYS) }
        try systemCall("syncfs") { syncfs(descriptor) }
    }

    /// Linux's `fsync` leaves nothing to do.
    package func finishFlushes() throws(SystemError) {}

    /// The numbers of `linux/magic.h`.
    private enum SyncingFileSystem: UInt32 {
        case ext4 = 0xef53
        case xfs = 0x5846_5342
        case btrfs = 0x9123_683e
        case f2fs = 0xf2f5_2010
        case tmpfs = 0x0102_1994
        case overlay = 0x794c_7630
    }

    // The C library has these, and the Glibc module does not declare them.
    private typealias Sync = @convention(c) (CInt) -> CInt
    private typealias Describe = @convention(c) (CInt, UnsafeMutablePointer<Int>) -> CInt

    private static let syncFileSystem: Sync? = dlsym(nil, "syncfs").map { unsafeBitCast($0, to: Sync.self) }
    private static let describeFileSystem: Describe? = dlsym(nil, "fstatfs").map {
        unsafeBitCast($0, to: Describe.self)
    }
    #endif
}
