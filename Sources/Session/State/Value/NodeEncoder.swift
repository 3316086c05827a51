#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// Writes a `Codable` value as a tree.
///
/// Unlike `JSONEncoder`, it writes a nil, so that a missing field always means an older release. And it sorts sets and
/// dictionaries, so that equal values give equal trees in every process.
final class NodeEncoder: Encoder {
    private enum Place: Equatable {
        case field(String)
        case element(Int)
    }

    var codingPath: [any CodingKey] { [] }
    var userInfo: [CodingUserInfoKey: Any] { [:] }
    private let depth: Int
    private var single: Node?
    private var fields: [String: Node] = [:]
    private var elements: [Node]?
    /// Nested containers, which are filled after they have been handed out.
    private var children: [(place: Place, encoder: NodeEncoder)] = []

    private init(depth: Int) { self.depth = depth }

    static func encode<Value: Encodable>(_ value: Value, depth: Int = 0) throws -> Node {
        guard depth < Node.maximumDepth else { throw tooDeep }
        if let leaf = leaf(value) { return leaf }
        let encoder = NodeEncoder(depth: depth)
        try value.encode(to: encoder)
        let node: Node = try encoder.finish()
        guard case .list(let elements) = node, let unordered = Value.self as? any Unordered.Type else { return node }
        return .list(sorted(elements, inRunsOf: unordered.nodesPerElement))
    }

    func container<Key>(keyedBy type: Key.Type) -> KeyedEncodingContainer<Key> {
        KeyedEncodingContainer(Fields(encoder: self))
    }

    func unkeyedContainer() -> any UnkeyedEncodingContainer {
        elements = elements ?? []
        return Elements(encoder: self)
    }

    func singleValueContainer() -> any SingleValueEncodingContainer { Single(encoder: self) }

    private static var tooDeep: CodingFailure { CodingFailure("it is nested more than \(Node.maximumDepth) deep") }

    /// Comparing types is many times quicker than casts that fail.
    private static func leaf<Value>(_ value: Value) -> Node? {
        func whole<Number: BinaryInteger>(_ type: Number.Type) -> Node {
            let number: Number = unsafeBitCast(value, to: type)
            return Int64(exactly: number).map(Node.integer) ?? .unsigned(UInt64(number))
        }
        if Value.self == Int.self { return whole(Int.self) }
        if Value.self == String.self { return .text(unsafeBitCast(value, to: String.self)) }
        if Value.self == Bool.self { return .bool(unsafeBitCast(value, to: Bool.self)) }
        if Value.self == Double.self { return .number(unsafeBitCast(value, to: Double.self)) }
        if Value.self == Float.self { return .number(Double(unsafeBitCast(value, to: Float.self))) }
        if Value.self == Int8.self { return whole(Int8.self) }
        if Value.self == Int16.self { return whole(Int16.self) }
        if Value.self == Int32.self { return whole(Int32.self) }
        if Value.self == Int64.self { return whole(Int64.self) }
        if Value.self == UInt.self { return whole(UInt.self) }
        if Value.self == UInt8.self { return whole(UInt8.self) }
        if Value.self == UInt16.self { return whole(UInt16.self) }
        if Value.self == UInt32.self { return whole(UInt32.self) }
        if Value.self == UInt64.self { return whole(UInt64.self) }
        if Value.self == [UInt8].self { return .bytes(unsafeBitCast(value, to: [UInt8].self)) }
        if Value.self == Data.self { return .bytes(Array(unsafeBitCast(value, to: Data.self))) }
        return nil
    }

    private static func sorted(_ nodes: [Node], inRunsOf length: Int) -> [Node] {
        stride(from: 0, through: nodes.count - length, by: length).map { (start: $0, key: nodes[$0].wireBytes) }
            .sorted { $0.key.lexicographicallyPrecedes($1.key) }
            .flatMap { nodes[$0.start..<$0.start + length] }
    }

    private func child(at place: Place) -> NodeEncoder {
        if case .field = place, let earlier = children.first(where: { $0.place == place }) { return earlier.encoder }
        let encoder = NodeEncoder(depth: depth + 1)
        children.append((place, encoder))
        return encoder
    }

    private func nextChild() -> NodeEncoder {
        defer { elements?.append(.null) }
        return child(at: .element(elements?.count ?? 0))
    }

    private func finish() throws -> Node {
        guard depth < Node.maximumDepth else { throw Self.tooDeep }
        for (place, encoder) in children {
            let node: Node = try encoder.finish()
            switch place {
            case .field(let key): fields[key] = node
            case .element(let index): elements?[index] = node
            }
        }
        return single ?? elements.map(Node.list) ?? .record(fields)
    }

    private struct Single: SingleValueEncodingContainer {
        let encoder: NodeEncoder
        var codingPath: [any CodingKey] { [] }

        func encodeNil() { encoder.single = .null }

        func encode<Value: Encodable>(_ value: Value) throws {
            encoder.single = try NodeEncoder.encode(value, depth: encoder.depth + 1)
        }
    }

    private struct Elements: UnkeyedEncodingContainer {
        let encoder: NodeEncoder
        var codingPath: [any CodingKey] { [] }
        var count: Int { encoder.elements?.count ?? 0 }

        func encodeNil() { encoder.elements?.append(.null) }

        func encode<Value: Encodable>(_ value: Value) throws {
            let node: Node = try NodeEncoder.encode(value, depth: encoder.depth + 1)
            encoder.elements?.append(node)
        }

        func nestedContainer<Key>(keyedBy type: Key.Type) -> KeyedEncodingContainer<Key> {
            encoder.nextChild().container(keyedBy: type)
        }

        func nestedUnkeyedContainer() -> any UnkeyedEncodingContainer { encoder.nextChild().unkeyedContainer() }
        func superEncoder() -> any Encoder { encoder.nextChild() }
    }

    private struct Fields<Key: CodingKey>: KeyedEncodingContainerProtocol {
        let encoder: NodeEncoder
        var codingPath: [any CodingKey] { [] }

        func encodeNil(forKey key: Key) { encoder.fields[key.stringValue] = .null }

        func encode<Value: Encodable>(_ value: Value, forKey key: Key) throws {
            encoder.fields[key.stringValue] = try NodeEncoder.encode(value, depth: encoder.depth + 1)
        }

        func nestedContainer<Inner>(keyedBy type: Inner.Type, forKey key: Key) -> KeyedEncodingContainer<Inner> {
            superEncoder(forKey: key).container(keyedBy: type)
        }

        func nestedUnkeyedContainer(forKey key: Key) -> any UnkeyedEncodingContainer {
            superEncoder(forKey: key).unkeyedContainer()
        }

        func superEncoder() -> any Encoder { encoder.child(at: .field("super")) }
        func superEncoder(forKey key: Key) -> any Encoder { encoder.child(at: .field(key.stringValue)) }

        private func put<Value: Encodable>(_ value: Value?, _ key: Key) throws {
            if let value { try encode(value, forKey: key) } else { encodeNil(forKey: key) }
        }

        // The standard library has a default for each of these, which leaves the field out.
        func encodeIfPresent<Value: Encodable>(_ value: Value?, forKey key: Key) throws { try put(value, key) }
        func encodeIfPresent(_ value: Bool?, forKey key: Key) throws { try put(value, key) }
        func encodeIfPresent(_ value: String?, forKey key: Key) throws { try put(value, key) }
        func encodeIfPresent(_ value: Double?, forKey key: Key) throws { try put(value, key) }
        func encodeIfPresent(_ value: Float?, forKey key: Key) throws { try put(value, key) }
        func encodeIfPresent(_ value: Int?, forKey key: Key) throws { try put(value, key) }
        func encodeIfPresent(_ value: Int8?, forKey key: Key) throws { try put(value, key) }
        func encodeIfPresent(_ value: Int16?, forKey key: Key) throws { try put(value, key) }
        func encodeIfPresent(_ value: Int32?, forKey key: Key) throws { try put(value, key) }
        func encodeIfPresent(_ value: Int64?, forKey key: Key) throws { try put(value, key) }
        func encodeIfPresent(_ value: UInt?, forKey key: Key) throws { try put(value, key) }
        func encodeIfPresent(_ value: UInt8?, forKey key: Key) throws { try put(value, key) }
        func encodeIfPresent(_ value: UInt16?, forKey key: Key) throws { try put(value, key) }
        func encodeIfPresent(_ value: UInt32?, forKey key: Key) throws { try put(value, key) }
        func encodeIfPresent(_ value: UInt64?, forKey key: Key) throws { try put(value, key) }
    }
}

/// A collection that writes a list in an order of its process's own.
private protocol Unordered {
    static var nodesPerElement: Int { get }
}

extension Set: Unordered {
    fileprivate static var nodesPerElement: Int { 1 }
}

extension Dictionary: Unordered {
    fileprivate static var nodesPerElement: Int { 2 }
}
