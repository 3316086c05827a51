/// A file's name need not be UTF-8. In an argument, each byte of such a name above 127 stands as a private-use scalar.
extension String {
    private static let rawByteScalars: ClosedRange<UInt32> = 0x10_ff80...0x10_ffff
    private static let rawByteBase: UInt32 = 0x10_ff00

    /// `rawBytes` gives the same bytes back.
    init(keepingRawBytes bytes: some Collection<UInt8>) {
        if let text = String(exactlyUTF8: bytes), !text.hasRawBytes {
            self = text
            return
        }
        let scalars = bytes.compactMap { Unicode.Scalar(UInt32($0) + ($0 < 0x80 ? 0 : Self.rawByteBase)) }
        self.init(String.UnicodeScalarView(scalars))
    }

    var hasRawBytes: Bool { unicodeScalars.contains { Self.rawByteScalars.contains($0.value) } }

    var rawBytes: [UInt8] {
        unicodeScalars.flatMap { scalar in
            Self.rawByteScalars.contains(scalar.value) ? [UInt8(scalar.value - Self.rawByteBase)] : Array(scalar.utf8)
        }
    }

    /// For a system call.
    var rawCString: [CChar] { rawBytes.map { CChar(truncatingIfNeeded: $0) } + [0] }

    init(keepingRawBytesOf text: UnsafePointer<CChar>) {
        let bytes = (0...).lazy.map { UInt8(truncatingIfNeeded: text[$0]) }.prefix { $0 != 0 }
        self.init(keepingRawBytes: Array(bytes))
    }
}
