import VicinityLibc

/// Tells a folder from a later one of the same name.
struct FolderIdentity: Equatable {
    var inode: UInt64
    /// An inode's number is used again. It is zero where the file system does not keep it.
    var birth: FileTime
}

extension Folder {
    func identity() throws(SystemError) -> FolderIdentity {
        FolderIdentity(inode: try status().inode, birth: birth ?? FileTime(seconds: 0, nanoseconds: 0))
    }

    #if canImport(Darwin)
    private var birth: FileTime? {
        var status = stat()
        return fstat(descriptor, &status) == 0 ? FileTime(status.st_birthtimespec) : nil
    }
    #else
    private var birth: FileTime? {
        // A `struct statx` has 256 bytes. It begins with the mask of its fields, and has `stx_btime` at 80.
        let birthField: UInt32 = 0x800
        var fields = [UInt64](repeating: 0, count: 32)
        guard Self.describeFile?(descriptor, ".", 0, birthField, &fields) == 0 else { return nil }
        return fields.withUnsafeBytes { bytes in
            guard bytes.load(as: UInt32.self) & birthField != 0 else { return nil }
            return FileTime(
                seconds: bytes.load(fromByteOffset: 80, as: Int64.self),
                nanoseconds: bytes.load(fromByteOffset: 88, as: UInt32.self))
        }
    }

    private typealias DescribeFile =
        @convention(c) (CInt, UnsafePointer<CChar>, CInt, UInt32, UnsafeMutablePointer<UInt64>) -> CInt

    /// `statx`, which the C library has and the Glibc module does not declare.
    private static let describeFile: DescribeFile? = dlsym(nil, "statx").map {
        unsafeBitCast($0, to: DescribeFile.self)
    }
    #endif
}
