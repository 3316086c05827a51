/// The types that exist for a name, which in Multicast DNS says that no others do (RFC 6762 §6.1).
public struct NSECRecord: Hashable, Sendable {
    /// In Multicast DNS, normally the owner's own name.
    public var nextName: DNSName
    /// Whole blocks of window, length and bits. Senders pad, repeat and misorder them, so they are kept as sent.
    package let bitmap: [UInt8]
    /// The same types in the shortest form (RFC 4034 §4.1.2), so that comparing records is comparing bytes.
    package let shortestBitmap: [UInt8]

    /// Creates the data of an NSEC record with the shortest bitmap for `types`.
    public init(nextName: DNSName, types: some Sequence<RecordType>) {
        let blocks: [UInt8] = types.flatMap { type -> [UInt8] in
            let byteIndex: Int = Int(type.rawValue & 0xff) / 8
            let header: [UInt8] = [UInt8(type.rawValue >> 8), UInt8(byteIndex + 1)]
            return header + repeatElement(0, count: byteIndex) + [0x80 >> UInt8(type.rawValue & 7)]
        }
        self.init(nextName: nextName, validBitmap: Self.shortest(blocks))
    }

    /// Creates the data with a bitmap as some sender wrote it, or `nil` if that is not a run of whole blocks.
    package init?(nextName: DNSName, bitmap: [UInt8]) {
        let checked: [UInt8]? = bitmap.withUnsafeBytes { bytes in
            var reader: WireReader = WireReader(bytes)
            return try? reader.readTypeBitmap()
        }
        guard let checked else { return nil }
        self.init(nextName: nextName, validBitmap: checked)
    }

    init(nextName: DNSName, validBitmap: [UInt8]) {
        (self.nextName, bitmap, shortestBitmap) = (nextName, validBitmap, Self.shortest(validBitmap))
    }

    /// The listed types, in ascending order.
    public var types: [RecordType] {
        var types: [RecordType] = []
        Self.forEachBlock(of: shortestBitmap) { window, bits in
            for (index, byte) in bits.enumerated() where byte != 0 {
                for bit in 0..<8 where byte & (0x80 >> bit) != 0 {
                    types.append(RecordType(rawValue: UInt16(window << 8 | (index * 8 + bit))))
                }
            }
        }
        return types
    }

    /// Whether `type` is listed.
    public func contains(_ type: RecordType) -> Bool {
        var byte: UInt8 = 0
        Self.forEachBlock(of: shortestBitmap) { window, bits in
            if window == type.rawValue >> 8 { byte = bits.dropFirst(Int(type.rawValue & 0xff) / 8).first ?? 0 }
        }
        return byte & (0x80 >> (type.rawValue & 7)) != 0
    }

    /// Whether the next name and the listed types are the same, however the bitmaps are padded.
    public static func == (left: NSECRecord, right: NSECRecord) -> Bool {
        left.nextName == right.nextName && left.shortestBitmap == right.shortestBitmap
    }

    /// Hashes the next name and the listed types.
    public func hash(into hasher: inout Hasher) {
        hasher.combine(nextName)
        shortestBitmap.withUnsafeBytes { hasher.combine(bytes: $0) }
    }

    private static func shortest(_ bitmap: [UInt8]) -> [UInt8] {
        var (isShortest, previousWindow): (Bool, Int) = (true, -1)
        forEachBlock(of: bitmap) { window, bits in
            if window <= previousWindow || bits.last ?? 0 == 0 { isShortest = false }
            previousWindow = window
        }
        if isShortest { return bitmap }
        var windows: [Int: [UInt8]] = [:]
        forEachBlock(of: bitmap) { window, bits in
            for (index, byte) in bits.enumerated() where byte != 0 {
                windows[window, default: Array(repeating: 0, count: 32)][index] |= byte
            }
        }
        return windows.sorted { $0.key < $1.key }.flatMap { window, bits -> [UInt8] in
            let last: Int = bits.lastIndex { $0 != 0 } ?? 0
            return [UInt8(window), UInt8(last + 1)] + bits[...last]
        }
    }

    private static func forEachBlock(of bitmap: [UInt8], _ body: (_ window: Int, _ bits: ArraySlice<UInt8>) -> Void) {
        var start: Int = 0
        while start < bitmap.count {
            let end: Int = start + 2 + Int(bitmap[start + 1])
            body(Int(bitmap[start]), bitmap[start + 2..<end])
            start = end
        }
    }
}
