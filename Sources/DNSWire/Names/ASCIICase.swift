/// Case-insensitive comparison that touches only A to Z, eight bytes at a time.
enum ASCIICase {
    static func lowercased(_ byte: UInt8) -> UInt8 { byte &- 0x41 < 26 ? byte | 0x20 : byte }

    static func equal(_ left: UnsafeRawBufferPointer, _ right: UnsafeRawBufferPointer) -> Bool {
        guard left.count == right.count else { return false }
        if left.baseAddress == right.baseAddress { return true }
        var offset: Int = 0
        while offset < left.count {
            if lowercasedWord(left, at: offset) != lowercasedWord(right, at: offset) { return false }
            offset += 8
        }
        return true
    }

    static func hash(_ bytes: UnsafeRawBufferPointer, into hasher: inout Hasher) {
        var offset: Int = 0
        while offset < bytes.count {
            hasher.combine(lowercasedWord(bytes, at: offset))
            offset += 8
        }
    }

    /// The last word of a buffer overlaps the one before it, so that no load passes the end.
    @inline(__always)
    private static func lowercasedWord(_ bytes: UnsafeRawBufferPointer, at offset: Int) -> UInt64 {
        let word: UInt64 =
            bytes.count >= 8
            ? bytes.loadUnaligned(fromByteOffset: min(offset, bytes.count - 8), as: UInt64.self)
            : bytes.reduce(0) { $0 << 8 | UInt64($1) }
        // Each sum carries into a byte's top bit exactly when the byte is past the bound.
        let lowBits: UInt64 = word & 0x7f7f_7f7f_7f7f_7f7f
        let fromA: UInt64 = lowBits &+ 0x3f3f_3f3f_3f3f_3f3f
        let pastZ: UInt64 = lowBits &+ 0x2525_2525_2525_2525
        return word | (fromA & ~pastZ & ~word & 0x8080_8080_8080_8080) >> 2
    }
}
