/// Reads fields from a peer's bytes, checking every length.
struct FieldReader {
    private let bytes: UnsafeRawBufferPointer
    private var offset: Int = 0

    init(_ bytes: UnsafeRawBufferPointer) { self.bytes = bytes }

    static func reading<Value>(
        _ bytes: [UInt8], _ body: (inout FieldReader) throws(SessionError) -> Value
    ) throws(SessionError) -> Value {
        try bytes.withUnsafeBufferPointer { buffer throws(SessionError) in
            var reader: FieldReader = FieldReader(UnsafeRawBufferPointer(buffer))
            return try body(&reader)
        }
    }

    var remaining: Int { bytes.count - offset }

    @inline(__always)
    mutating func take(_ count: Int) throws(SessionError) -> UnsafeRawBufferPointer {
        guard count <= remaining else { throw .violation("a field of \(count) bytes has only \(remaining) left") }
        defer { offset += count }
        return UnsafeRawBufferPointer(rebasing: bytes[offset..<offset + count])
    }

    @inline(__always)
    mutating func integer<Value: FixedWidthInteger & BitwiseCopyable>(_: Value.Type = Value.self) throws(SessionError)
        -> Value
    {
        Value(bigEndian: try take(MemoryLayout<Value>.size).loadUnaligned(as: Value.self))
    }

    mutating func array(_ count: Int) throws(SessionError) -> [UInt8] {
        let source: UnsafeRawBufferPointer = try take(count)
        return Array(unsafeUninitializedCapacity: count) { buffer, initialised in
            UnsafeMutableRawBufferPointer(buffer).copyMemory(from: source)
            initialised = count
        }
    }

    mutating func rest() throws(SessionError) -> [UInt8] { try array(remaining) }

    /// Free text from the peer: repaired, and cut to the limit.
    mutating func restAsText() throws(SessionError) -> String {
        String(decoding: try take(min(remaining, ProtocolLimits.reasonTextSize)), as: UTF8.self)
    }

    /// A length byte and that much valid, non-empty UTF-8.
    mutating func name() throws(SessionError) -> String {
        guard let name = String(exactlyUTF8: try array(Int(integer(UInt8.self)))), !name.isEmpty else {
            throw .violation("a name is empty or not UTF-8")
        }
        return name
    }
}

extension UInt64 {
    /// Reads the first eight bytes.
    init(bigEndianBytes bytes: [UInt8]) { self = bytes.prefix(8).reduce(0) { $0 << 8 | UInt64($1) } }

    var bigEndianBytes: [UInt8] {
        var bytes: [UInt8] = []
        bytes.appendInteger(self)
        return bytes
    }
}

extension [UInt8] {
    mutating func appendInteger<Value: FixedWidthInteger>(_ value: Value) {
        Swift.withUnsafeBytes(of: value.bigEndian) { append(contentsOf: $0) }
    }

    /// `name` must fit a length byte.
    mutating func appendName(_ name: String) {
        append(UInt8(name.utf8.count))
        append(contentsOf: name.utf8)
    }

    /// Leaves room for a 16-bit length, and gives the place where the counted bytes start.
    mutating func beginLength() -> Int {
        appendInteger(UInt16(0))
        return count
    }

    mutating func endLength(from start: Int) {
        let length: UInt16 = UInt16(count - start)
        (self[start - 2], self[start - 1]) = (UInt8(length >> 8), UInt8(length & 0xff))
    }
}
