/// A value as members hold it, whatever their release makes of it: the tree that its `Codable` conformance writes.
enum Node: Sendable {
    case null
    case bool(Bool)
    case integer(Int64)
    /// Only for what is above `Int64.max`.
    case unsigned(UInt64)
    case number(Double)
    case text(String)
    case bytes([UInt8])
    case list([Node])
    case record([String: Node])

    /// Deeper trees could overflow a thread's stack.
    static let maximumDepth: Int = 64

    var fields: [String: Node]? { if case .record(let fields) = self { fields } else { nil } }

    var isLeaf: Bool {
        switch self {
        case .list, .record: false
        default: true
        }
    }
}

extension Node: Equatable {
    /// Numbers compare by their bits, so that a NaN is no change and a change of sign is one. Texts compare by their
    /// bytes, which is what a patch counts.
    static func == (left: Node, right: Node) -> Bool {
        switch (left, right) {
        case (.null, .null): true
        case (.bool(let left), .bool(let right)): left == right
        case (.integer(let left), .integer(let right)): left == right
        case (.unsigned(let left), .unsigned(let right)): left == right
        case (.number(let left), .number(let right)): left.bitPattern == right.bitPattern
        case (.text(let left), .text(let right)): left.utf8.elementsEqual(right.utf8)
        case (.bytes(let left), .bytes(let right)): left == right
        case (.list(let left), .list(let right)): left == right
        case (.record(let left), .record(let right)): left == right
        default: false
        }
    }
}
