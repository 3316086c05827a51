/// Walks bytes that are already known to be a run of strings, each after its one-byte length.
struct LengthPrefixedStrings: Sequence, IteratorProtocol {
    private var rest: ArraySlice<UInt8>

    init(_ bytes: ArraySlice<UInt8>) {
        rest = bytes
    }

    mutating func next() -> ArraySlice<UInt8>? {
        guard let length = rest.first else { return nil }
        let start: Int = rest.startIndex + 1
        let string: ArraySlice<UInt8> = rest[start..<start + Int(length)]
        rest = rest[string.endIndex...]
        return string
    }
}
