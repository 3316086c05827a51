/// A JSON value whose objects keep the order of their keys.
enum JSON: Sendable, Equatable {
    struct Member: Sendable, Equatable {
        let key: String
        let value: JSON

        init(_ key: String, _ value: JSON) {
            self.key = key
            self.value = value
        }
    }

    case null
    case bool(Bool)
    case integer(Int64)
    case number(Double)
    case string(String)
    case array([JSON])
    case object([Member])

    init(_ value: some BinaryInteger) { self = Int64(exactly: value).map(JSON.integer) ?? .number(Double(value)) }

    /// A string if the bytes are UTF-8, and `{"hex": ...}` otherwise.
    init(bytes: some Collection<UInt8>) {
        self = String(exactlyUTF8: bytes).map(JSON.string) ?? ["hex": .string(String(hex: bytes))]
    }

    /// The bytes of a string or of `{"hex": ...}`.
    var bytes: [UInt8]? { string.map { Array($0.utf8) } ?? self["hex"]?.string.flatMap { [UInt8](hex: $0) } }

    var bool: Bool? { if case .bool(let value) = self { value } else { nil } }
    var string: String? { if case .string(let value) = self { value } else { nil } }
    var array: [JSON]? { if case .array(let value) = self { value } else { nil } }
    var members: [Member]? { if case .object(let value) = self { value } else { nil } }

    /// Also for a whole number that was written as `80.0` or `1e3`.
    var integer: Int64? {
        switch self {
        case .integer(let value): value
        case .number(let value): Int64(exactly: value)
        default: nil
        }
    }

    /// The members of this object, and then those of `other`.
    func merging(_ other: JSON) -> JSON { .object((members ?? []) + (other.members ?? [])) }

    /// A member of an object. A new key goes last, and `nil` removes the key; `.null` is a value.
    subscript(key: String) -> JSON? {
        get { members?.first { $0.key == key }?.value }
        set {
            var members: [Member] = members ?? []
            let range: Range<Int> =
                members.firstIndex { $0.key == key }.map { $0..<$0 + 1 } ?? members.count..<members.count
            members.replaceSubrange(range, with: newValue.map { [Member(key, $0)] } ?? [])
            self = .object(members)
        }
    }
}

extension JSON: ExpressibleByStringInterpolation, ExpressibleByIntegerLiteral, ExpressibleByBooleanLiteral {
    init(stringLiteral value: String) { self = .string(value) }
    init(integerLiteral value: Int64) { self = .integer(value) }
    init(booleanLiteral value: Bool) { self = .bool(value) }
}

extension JSON: ExpressibleByArrayLiteral, ExpressibleByDictionaryLiteral {
    init(arrayLiteral elements: JSON...) { self = .array(elements) }
    init(dictionaryLiteral members: (String, JSON)...) { self = .object(members.map(Member.init)) }
}
