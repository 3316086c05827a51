#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// Reads a `Codable` value from a tree. A field that the tree lacks comes from the same place in `defaults`.
struct NodeDecoder: Decoder, SingleValueDecodingContainer {
    let node: Node
    var defaults: Node?
    var codingPath: [any CodingKey] { [] }
    var userInfo: [CodingUserInfoKey: Any] { [:] }

    /// Comparing types is many times quicker than casts that fail.
    func decode<Value: Decodable>(_ type: Value.Type) throws -> Value {
        if type == Int.self { return unsafeBitCast(try whole(Int.self), to: type) }
        if type == String.self { return unsafeBitCast(try text(), to: type) }
        if type == Bool.self { return unsafeBitCast(try flag(), to: type) }
        if type == Double.self { return unsafeBitCast(try number(), to: type) }
        if type == Float.self { return unsafeBitCast(Float(try number()), to: type) }
        if type == Int8.self { return unsafeBitCast(try whole(Int8.self), to: type) }
        if type == Int16.self { return unsafeBitCast(try whole(Int16.self), to: type) }
        if type == Int32.self { return unsafeBitCast(try whole(Int32.self), to: type) }
        if type == Int64.self { return unsafeBitCast(try whole(Int64.self), to: type) }
        if type == UInt.self { return unsafeBitCast(try whole(UInt.self), to: type) }
        if type == UInt8.self { return unsafeBitCast(try whole(UInt8.self), to: type) }
        if type == UInt16.self { return unsafeBitCast(try whole(UInt16.self), to: type) }
        if type == UInt32.self { return unsafeBitCast(try whole(UInt32.self), to: type) }
        if type == UInt64.self { return unsafeBitCast(try whole(UInt64.self), to: type) }
        if case .bytes(let bytes) = node {
            if type == [UInt8].self { return unsafeBitCast(bytes, to: type) }
            if type == Data.self { return unsafeBitCast(Data(bytes), to: type) }
        }
        return try Value(from: self)
    }

    func decodeNil() -> Bool { node == .null }

    func container<Key>(keyedBy type: Key.Type) throws -> KeyedDecodingContainer<Key> {
        guard let fields = node.fields else { throw mismatch([String: Any].self) }
        return KeyedDecodingContainer(Fields(fields: fields, defaults: defaults?.fields))
    }

    func unkeyedContainer() throws -> any UnkeyedDecodingContainer {
        switch node {
        case .list(let elements): return Elements(elements: elements)
        case .bytes(let bytes): return Elements(elements: bytes.map { .integer(Int64($0)) })
        default: throw mismatch([Any].self)
        }
    }

    func singleValueContainer() -> any SingleValueDecodingContainer { self }

    private func text() throws -> String {
        guard case .text(let text) = node else { throw mismatch(String.self) }
        return text
    }

    private func flag() throws -> Bool {
        guard case .bool(let flag) = node else { throw mismatch(Bool.self) }
        return flag
    }

    private func whole<Number: BinaryInteger>(_ type: Number.Type) throws -> Number {
        let number: Number? =
            switch node {
            case .integer(let value): Number(exactly: value)
            case .unsigned(let value): Number(exactly: value)
            case .number(let value): Number(exactly: value)
            default: nil
            }
        guard let number else { throw mismatch(type) }
        return number
    }

    private func number() throws -> Double {
        switch node {
        case .integer(let value): Double(value)
        case .unsigned(let value): Double(value)
        case .number(let value): value
        default: throw mismatch(Double.self)
        }
    }

    /// It is a `DecodingError`, since a model's own `init(from:)` may catch that to try another type.
    private func mismatch(_ type: Any.Type) -> DecodingError {
        .typeMismatch(type, DecodingError.Context(codingPath: [], debugDescription: "a value is no \(type)"))
    }

    private struct Elements: UnkeyedDecodingContainer {
        let elements: [Node]
        var currentIndex: Int = 0
        var codingPath: [any CodingKey] { [] }
        var count: Int? { elements.count }
        var isAtEnd: Bool { currentIndex == elements.count }

        mutating func decodeNil() throws -> Bool {
            guard try current().decodeNil() else { return false }
            currentIndex += 1
            return true
        }

        mutating func decode<Value: Decodable>(_ type: Value.Type) throws -> Value { try take { try $0.decode(type) } }

        mutating func nestedContainer<Key>(keyedBy type: Key.Type) throws -> KeyedDecodingContainer<Key> {
            try take { try $0.container(keyedBy: type) }
        }

        mutating func nestedUnkeyedContainer() throws -> any UnkeyedDecodingContainer {
            try take { try $0.unkeyedContainer() }
        }

        mutating func superDecoder() throws -> any Decoder { try take { $0 } }

        private func current() throws -> NodeDecoder {
            guard isAtEnd else { return NodeDecoder(node: elements[currentIndex]) }
            throw DecodingError.valueNotFound(
                Any.self, DecodingError.Context(codingPath: [], debugDescription: "a list is too short"))
        }

        private mutating func take<Value>(_ read: (NodeDecoder) throws -> Value) throws -> Value {
            let value: Value = try read(current())
            currentIndex += 1
            return value
        }
    }

    /// `allKeys` and `contains` leave the defaults out, or a dictionary would regain its keys and an enum have two cases.
    private struct Fields<Key: CodingKey>: KeyedDecodingContainerProtocol {
        let fields: [String: Node]
        let defaults: [String: Node]?
        var codingPath: [any CodingKey] { [] }
        var allKeys: [Key] { fields.keys.compactMap(Key.init) }

        func contains(_ key: Key) -> Bool { fields[key.stringValue] != nil }
        func decodeNil(forKey key: Key) throws -> Bool { try required(key).decodeNil() }

        func decode<Value: Decodable>(_ type: Value.Type, forKey key: Key) throws -> Value {
            try required(key).decode(type)
        }

        func nestedContainer<Inner>(keyedBy type: Inner.Type, forKey key: Key) throws -> KeyedDecodingContainer<Inner> {
            try required(key).container(keyedBy: type)
        }

        func nestedUnkeyedContainer(forKey key: Key) throws -> any UnkeyedDecodingContainer {
            try required(key).unkeyedContainer()
        }

        func superDecoder() -> any Decoder { field("super") ?? NodeDecoder(node: .null) }
        func superDecoder(forKey key: Key) -> any Decoder { field(key.stringValue) ?? NodeDecoder(node: .null) }

        private func field(_ name: String) -> NodeDecoder? {
            let fallback: Node? = defaults?[name]
            return (fields[name] ?? fallback).map { NodeDecoder(node: $0, defaults: fallback) }
        }

        private func required(_ key: Key) throws -> NodeDecoder {
            if let field = field(key.stringValue) { return field }
            throw DecodingError.keyNotFound(
                key, DecodingError.Context(codingPath: [], debugDescription: "\(key.stringValue) is missing"))
        }

        private func get<Value: Decodable>(_ key: Key) throws -> Value? {
            guard let field = field(key.stringValue), !field.decodeNil() else { return nil }
            return try field.decode(Value.self)
        }

        // The standard library has a default for each of these, which asks `contains`.
        func decodeIfPresent<Value: Decodable>(_: Value.Type, forKey key: Key) throws -> Value? { try get(key) }
        func decodeIfPresent(_: Bool.Type, forKey key: Key) throws -> Bool? { try get(key) }
        func decodeIfPresent(_: String.Type, forKey key: Key) throws -> String? { try get(key) }
        func decodeIfPresent(_: Double.Type, forKey key: Key) throws -> Double? { try get(key) }
        func decodeIfPresent(_: Float.Type, forKey key: Key) throws -> Float? { try get(key) }
        func decodeIfPresent(_: Int.Type, forKey key: Key) throws -> Int? { try get(key) }
        func decodeIfPresent(_: Int8.Type, forKey key: Key) throws -> Int8? { try get(key) }
        func decodeIfPresent(_: Int16.Type, forKey key: Key) throws -> Int16? { try get(key) }
        func decodeIfPresent(_: Int32.Type, forKey key: Key) throws -> Int32? { try get(key) }
        func decodeIfPresent(_: Int64.Type, forKey key: Key) throws -> Int64? { try get(key) }
        func decodeIfPresent(_: UInt.Type, forKey key: Key) throws -> UInt? { try get(key) }
        func decodeIfPresent(_: UInt8.Type, forKey key: Key) throws -> UInt8? { try get(key) }
        func decodeIfPresent(_: UInt16.Type, forKey key: Key) throws -> UInt16? { try get(key) }
        func decodeIfPresent(_: UInt32.Type, forKey key: Key) throws -> UInt32? { try get(key) }
        func decodeIfPresent(_: UInt64.Type, forKey key: Key) throws -> UInt64? { try get(key) }
    }
}
