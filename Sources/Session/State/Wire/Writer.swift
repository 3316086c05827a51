/// Where the fields of a message go: into bytes, or only into a count of them.
protocol Writer {
    mutating func byte(_ value: UInt8)
    mutating func raw(_ bytes: some Collection<UInt8>)
    /// Whether the order of a record's fields matters.
    static var sortsFields: Bool { get }
}

extension Writer {
    /// Seven bits a byte, the lowest first.
    mutating func number(_ value: some BinaryInteger) {
        var rest = UInt64(truncatingIfNeeded: value)
        while rest >= 0x80 {
            byte(UInt8(truncatingIfNeeded: rest) | 0x80)
            rest >>= 7
        }
        byte(UInt8(rest))
    }

    mutating func word(_ value: UInt64) { withUnsafeBytes(of: value.bigEndian) { raw($0) } }
    mutating func flag(_ value: Bool) { byte(value ? 1 : 0) }

    mutating func counted(_ bytes: some Collection<UInt8>) {
        number(bytes.count)
        raw(bytes)
    }

    mutating func list<Elements: Collection>(_ elements: Elements, _ write: (inout Self, Elements.Element) -> Void) {
        number(elements.count)
        for element in elements { write(&self, element) }
    }

    mutating func optional<Value>(_ value: Value?, _ write: (inout Self, Value) -> Void) {
        flag(value != nil)
        if let value { write(&self, value) }
    }
}

struct ByteWriter: Writer {
    static var sortsFields: Bool { true }
    var bytes: [UInt8] = []

    mutating func byte(_ value: UInt8) { bytes.append(value) }
    mutating func raw(_ more: some Collection<UInt8>) { bytes.append(contentsOf: more) }
}

struct ByteCounter: Writer {
    static var sortsFields: Bool { false }
    private var count: Int = 0

    static func size(of write: (inout ByteCounter) -> Void) -> Int {
        var counter = ByteCounter()
        write(&counter)
        return counter.count
    }

    mutating func byte(_ value: UInt8) { count += 1 }
    mutating func raw(_ bytes: some Collection<UInt8>) { count += bytes.count }
}
