/// The 64-bit FNV-1a hash, for keys that are stored. It is not proof against a peer's choice of input.
struct Checksum {
    private(set) var value: UInt64 = 0xcbf2_9ce4_8422_2325

    mutating func add(_ bytes: some Sequence<UInt8>) {
        for byte in bytes { value = (value ^ UInt64(byte)) &* 0x100_0000_01b3 }
    }

    mutating func add(_ number: UInt64) { withUnsafeBytes(of: number.bigEndian) { add($0) } }
}

extension FileStatus {
    /// It differs after the file has been edited, replaced or given another mode.
    var version: UInt64 {
        var checksum = Checksum()
        checksum.add(inode)
        checksum.add(size)
        checksum.add(modified.wrappingNanoseconds)
        checksum.add(changed.wrappingNanoseconds)
        return checksum.value
    }
}
