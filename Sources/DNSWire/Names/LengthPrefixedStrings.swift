/// Walks bytes that are already known to be a run of strings, each after its one-byte length.
struct LengthPrefixedStrings: Sequence, IteratorProtocol {
    private let bytes: [UInt8]
    private let end: Int
    private var offset: Int = 0

    init(_ bytes: [UInt8], droppingLast count: Int = 0) {
        (self.bytes, end) = (bytes, bytes.count - count)
    }

    /// Exact, so that an array of the strings is allocated once.
    var underestimatedCount: Int {
        var (count, position): (Int, Int) = (0, offset)
        while position < end { (count, position) = (count + 1, position + 1 + Int(bytes[position])) }
        return count
    }

    mutating func next() -> ArraySlice<UInt8>? {
        guard offset < end else { return nil }
        let start: Int = offset + 1
        offset = start + Int(bytes[offset])
        return bytes[start..<offset]
    }
}
