/// The fields of a stored tree that this release's model does not have, which its host has to carry along.
struct UnknownFields {
    private var own: [String: Node] = [:]
    /// Fields that the model has read as something else, as an enum with a fallback does. They stay until it changes them.
    private var misread: [String: (stored: Node, known: Node)] = [:]
    private var nested: [String: UnknownFields] = [:]

    private init() {}

    /// `known` is what the model writes after reading `stored`. Gives `nil` if an unknown field is inside a list, where
    /// nothing tells which element it belongs to after an action.
    init?(in stored: Node, beyond known: Node) {
        switch (stored, known) {
        case (.record(let stored), .record(let known)):
            for (key, node) in stored {
                guard let counterpart = known[key] else {
                    own[key] = node
                    continue
                }
                if node.isLeaf, node != counterpart { misread[key] = (node, counterpart) }
                guard let inner = UnknownFields(in: node, beyond: counterpart) else { return nil }
                if !inner.isEmpty { nested[key] = inner }
            }
        case (.list, .list) where stored != known:
            guard Self.paths(in: stored).isSubset(of: Self.paths(in: known)) else { return nil }
        default:
            break
        }
    }

    var isInsideRecords: Bool { !nested.isEmpty }
    private var isEmpty: Bool { own.isEmpty && misread.isEmpty && nested.isEmpty }

    func added(to node: Node) -> Node {
        guard !isEmpty, var fields = node.fields else { return node }
        fields.merge(own) { known, _ in known }
        for (key, field) in misread where fields[key] == field.known { fields[key] = field.stored }
        for (key, inner) in nested { fields[key] = fields[key].map(inner.added) }
        return .record(fields)
    }

    /// The fields of a record that is no longer there go with it, and do not come back with another in its place.
    func remaining(in known: Node) -> UnknownFields {
        guard !isEmpty else { return self }
        guard let fields = known.fields else { return UnknownFields() }
        var rest: UnknownFields = self
        rest.own = own.filter { fields[$0.key] == nil }
        rest.misread = misread.filter { fields[$0.key] == $0.value.known }
        for (key, inner) in nested { rest.nested[key] = fields[key].map(inner.remaining) }
        return rest
    }

    /// They leave out positions in lists, since two releases may sort a set differently.
    private static func paths(in root: Node) -> Set<[String]> {
        var found: Set<[String]> = []
        func visit(_ node: Node, at path: [String]) {
            if case .list(let elements) = node {
                for element in elements { visit(element, at: path) }
            }
            // An older host that leaves out a nil loses nothing.
            for (key, field) in node.fields ?? [:] where field != .null {
                found.insert(path + [key])
                visit(field, at: path + [key])
            }
        }
        visit(root, at: [])
        return found
    }
}
