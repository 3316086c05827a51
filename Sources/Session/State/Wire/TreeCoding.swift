// Trees and patches as bytes. docs/reference/state-protocol.md gives the format.

extension Node {
    var wireSize: Int { ByteCounter.size(of: write) }

    var wireBytes: [UInt8] {
        var writer = ByteWriter()
        write(to: &writer)
        return writer.bytes
    }

    init(wireBytes: [UInt8]) throws {
        var reader = Reader(wireBytes[...])
        try self.init(from: &reader)
    }

    init(from reader: inout Reader, depth: Int = 0) throws {
        guard depth <= Self.maximumDepth else { throw CodingFailure("a value is nested too deep") }
        switch try reader.byte() {
        case 0: self = .null
        case 1: self = .bool(false)
        case 2: self = .bool(true)
        case 3:
            let folded: UInt64 = try reader.anyNumber()
            self = .integer(Int64(folded >> 1) ^ -Int64(folded & 1))
        case 4: self = .unsigned(try reader.word())
        case 5: self = .number(Double(bitPattern: try reader.word()))
        case 6: self = .text(try reader.text())
        case 7: self = .bytes(try reader.counted())
        case 8: self = .list(try reader.list { try Node(from: &$0, depth: depth + 1) })
        case 9:
            let fields = try reader.list { (try $0.text(), try Node(from: &$0, depth: depth + 1)) }
            self = .record(Dictionary(fields) { $1 })
        default: throw CodingFailure("a value is of an unknown kind")
        }
    }

    func write<Output: Writer>(to writer: inout Output) {
        switch self {
        case .null: writer.byte(0)
        case .bool(let flag): writer.byte(flag ? 2 : 1)
        case .integer(let value):
            writer.byte(3)
            writer.number(value << 1 ^ value >> 63)
        case .unsigned(let value):
            writer.byte(4)
            writer.word(value)
        case .number(let value):
            writer.byte(5)
            writer.word(value.bitPattern)
        case .text(let text):
            writer.byte(6)
            writer.counted(text.utf8)
        case .bytes(let bytes):
            writer.byte(7)
            writer.counted(bytes)
        case .list(let elements):
            writer.byte(8)
            writer.list(elements) { $1.write(to: &$0) }
        case .record(let fields):
            func write(_ writer: inout Output, _ field: (key: String, value: Node)) {
                writer.counted(field.key.utf8)
                field.value.write(to: &writer)
            }
            writer.byte(9)
            guard Output.sortsFields else { return writer.list(fields, write) }
            writer.list(fields.sorted { $0.key < $1.key }, write)
        }
    }
}

extension Patch {
    var wireSize: Int { ByteCounter.size(of: write) }

    init(from reader: inout Reader, depth: Int = 0) throws {
        guard depth <= Node.maximumDepth else { throw CodingFailure("a patch is nested too deep") }
        switch try reader.byte() {
        case 0: self = .replace(try Node(from: &reader, depth: depth))
        case 1:
            let changed = try reader.list { (try $0.text(), try Patch(from: &$0, depth: depth + 1)) }
            self = .fields(changed: Dictionary(changed) { $1 }, removed: try reader.list { try $0.text() })
        case 2:
            let changed = try reader.list { (try $0.index(), try Patch(from: &$0, depth: depth + 1)) }
            self = .elements(Dictionary(changed) { $1 })
        case 3:
            self = .splice(
                start: try reader.index(), removedCount: try reader.index(),
                inserted: try Node(from: &reader, depth: depth))
        default: throw CodingFailure("a patch is of an unknown kind")
        }
    }

    func write(to writer: inout some Writer) {
        switch self {
        case .replace(let node):
            writer.byte(0)
            node.write(to: &writer)
        case .fields(let changed, let removed):
            writer.byte(1)
            writer.list(changed) { writer, field in
                writer.counted(field.key.utf8)
                field.value.write(to: &writer)
            }
            writer.list(removed) { $0.counted($1.utf8) }
        case .elements(let changed):
            writer.byte(2)
            writer.list(changed) { writer, element in
                writer.number(element.key)
                element.value.write(to: &writer)
            }
        case .splice(let start, let removedCount, let inserted):
            writer.byte(3)
            writer.number(start)
            writer.number(removedCount)
            inserted.write(to: &writer)
        }
    }
}
