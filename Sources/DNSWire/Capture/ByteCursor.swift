/// Reads numbers of either byte order from the front of a slice. Reading past the end gives `nil`.
struct ByteCursor {
    private(set) var rest: ArraySlice<UInt8>
    private let isBigEndian: Bool

    init(_ bytes: ArraySlice<UInt8>, isBigEndian: Bool = true) {
        (rest, self.isBigEndian) = (bytes, isBigEndian)
    }

    mutating func take(_ count: Int) -> ArraySlice<UInt8>? {
        guard count >= 0, count <= rest.count else { return nil }
        let split: Int = rest.startIndex + count
        defer { rest = rest[split...] }
        return rest[..<split]
    }

    mutating func skip(_ count: Int) -> Bool { take(count) != nil }

    mutating func read<Value: FixedWidthInteger & BitwiseCopyable>(_: Value.Type) -> Value? {
        guard let value = peek(Value.self, at: 0) else { return nil }
        rest = rest.dropFirst(MemoryLayout<Value>.size)
        return value
    }

    func peek<Value: FixedWidthInteger & BitwiseCopyable>(_: Value.Type, at offset: Int) -> Value? {
        guard offset >= 0, offset + MemoryLayout<Value>.size <= rest.count else { return nil }
        let stored: Value = rest.withUnsafeBytes { $0.loadUnaligned(fromByteOffset: offset, as: Value.self) }
        return isBigEndian ? Value(bigEndian: stored) : Value(littleEndian: stored)
    }
}
