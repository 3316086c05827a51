/// Takes the fields of a message from bytes that a peer has sent, and trusts no count in them.
struct Reader {
    private let bytes: ArraySlice<UInt8>
    private var offset: Int

    init(_ bytes: ArraySlice<UInt8>) {
        self.bytes = bytes
        offset = bytes.startIndex
    }

    mutating func byte() throws -> UInt8 {
        guard offset < bytes.endIndex else { throw CodingFailure("a message ends too early") }
        offset += 1
        return bytes[offset - 1]
    }

    mutating func anyNumber() throws -> UInt64 {
        var value: UInt64 = 0
        for shift in stride(from: 0, to: 64, by: 7) {
            let next: UInt8 = try byte()
            value |= UInt64(next & 0x7f) << shift
            if next < 0x80 { return value }
        }
        throw CodingFailure("a number is too long")
    }

    /// It is small enough that counting on from it, or adding two, cannot overflow.
    mutating func number() throws -> UInt64 {
        let value: UInt64 = try anyNumber()
        guard value < 1 << 61 else { throw CodingFailure("a number is too large") }
        return value
    }

    mutating func index() throws -> Int {
        guard let value = Int(exactly: try number()) else { throw CodingFailure("an index is too large") }
        return value
    }

    mutating func word() throws -> UInt64 { try raw(8).reduce(0) { $0 << 8 | UInt64($1) } }
    mutating func flag() throws -> Bool { try byte() != 0 }
    mutating func counted() throws -> [UInt8] { Array(try raw(index())) }
    mutating func text() throws -> String { String(decoding: try raw(index()), as: UTF8.self) }

    /// Each element takes at least one byte, so a false count ends with the message.
    mutating func list<Element>(_ read: (inout Reader) throws -> Element) throws
        -> [Element]
    {
        var elements: [Element] = []
        for _ in 0..<(try index()) { elements.append(try read(&self)) }
        return elements
    }

    mutating func optional<Value>(_ read: (inout Reader) throws -> Value) throws -> Value? {
        try flag() ? read(&self) : nil
    }

    private mutating func raw(_ count: Int) throws -> ArraySlice<UInt8> {
        guard count <= bytes.endIndex - offset else { throw CodingFailure("a message ends too early") }
        offset += count
        return bytes[offset - count..<offset]
    }
}
