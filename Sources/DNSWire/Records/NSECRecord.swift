/// The types that exist for a name, which in Multicast DNS says that no others do (RFC 6762 §6.1).
public struct NSECRecord: Hashable, Sendable {
    /// In Multicast DNS, normally the owner's own name.
    public var nextName: DNSName
    /// Whole blocks of window, length and bits. Senders pad, repeat and misorder them, so they are kept as sent.
    package let bitmap: [UInt8]

    /// Creates the data of an NSEC record with the shortest bitmap for `types` (RFC 4034 §4.1.2).
    public init(nextName: DNSName, types: some Sequence<RecordType>) {
        var bitmap: [UInt8] = []
        var blockStart: Int = 0
        for value in types.map(\.rawValue).sorted() {
            let (window, byteIndex): (UInt8, Int) = (UInt8(value >> 8), Int(value & 0xff) / 8)
            if bitmap.isEmpty || bitmap[blockStart] != window {
                blockStart = bitmap.count
                bitmap += [window, 0]
            }
            bitmap += repeatElement(0, count: blockStart + 3 + byteIndex - bitmap.count)
            bitmap[blockStart + 1] = UInt8(byteIndex + 1)
            bitmap[blockStart + 2 + byteIndex] |= 0x80 >> UInt8(value & 7)
        }
        self.init(nextName: nextName, validBitmap: bitmap)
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
        (self.nextName, bitmap) = (nextName, validBitmap)
    }

    /// The listed types, in ascending order.
    public var types: [RecordType] {
        var values: Set<UInt16> = []
        forEachBlock { window, bits in
            for (index, byte) in bits.enumerated() where byte != 0 {
                for bit in 0..<8 where byte & (0x80 >> bit) != 0 {
                    values.insert(window << 8 | UInt16(index * 8 + bit))
                }
            }
        }
        return values.sorted().map(RecordType.init(rawValue:))
    }

    /// Whether `type` is listed.
    public func contains(_ type: RecordType) -> Bool {
        var isListed: Bool = false
        forEachBlock { window, bits in
            guard window == type.rawValue >> 8, let byte = bits.dropFirst(Int(type.rawValue & 0xff) / 8).first else {
                return
            }
            if byte & (0x80 >> (type.rawValue & 7)) != 0 { isListed = true }
        }
        return isListed
    }

    private func forEachBlock(_ body: (_ window: UInt16, _ bits: ArraySlice<UInt8>) -> Void) {
        var start: Int = 0
        while start < bitmap.count {
            let end: Int = start + 2 + Int(bitmap[start + 1])
            body(UInt16(bitmap[start]), bitmap[start + 2..<end])
            start = end
        }
    }

    /// Whether the next name and the listed types are the same, however the bitmaps are padded.
    public static func == (left: NSECRecord, right: NSECRecord) -> Bool {
        left.nextName == right.nextName && (left.bitmap == right.bitmap || left.types == right.types)
    }

    /// Hashes the next name and the listed types.
    public func hash(into hasher: inout Hasher) {
        hasher.combine(nextName)
        hasher.combine(types)
    }
}
