/// What turns one tree into another.
indirect enum Patch: Equatable, Sendable {
    case replace(Node)
    case fields(changed: [String: Patch], removed: [String])
    case elements([Int: Patch])
    /// Replaces a range of a list, of bytes, or of a text's UTF-8. For a text, `inserted` is bytes.
    case splice(start: Int, removedCount: Int, inserted: Node)

    /// A shorter text is sent whole.
    private static let shortText: Int = 64

    /// Gives `nil` if the trees are equal.
    init?(from old: Node, to new: Node) {
        switch (old, new) {
        case (.record(let old), .record(let new)):
            var changed: [String: Patch] = [:]
            var keptCount = 0
            for (key, node) in new {
                guard let earlier = old[key] else {
                    changed[key] = .replace(node)
                    continue
                }
                keptCount += 1
                if let patch = Patch(from: earlier, to: node) { changed[key] = patch }
            }
            let removed: [String] = keptCount == old.count ? [] : old.keys.filter { new[$0] == nil }.sorted()
            if changed.isEmpty, removed.isEmpty { return nil }
            self = .fields(changed: changed, removed: removed)
        case (.list(let old), .list(let new)) where old.count == new.count:
            var changed: [Int: Patch] = [:]
            for index in new.indices {
                if let patch = Patch(from: old[index], to: new[index]) { changed[index] = patch }
            }
            if changed.isEmpty { return nil }
            self = .elements(changed)
        case _ where old == new: return nil
        case (.list(let old), .list(let new)): self = .splice(from: old, to: new, as: Node.list)
        case (.bytes(let old), .bytes(let new)): self = .splice(from: old, to: new, as: Node.bytes)
        case (.text(let old), .text(let new)) where new.utf8.count > Self.shortText:
            self = .splice(from: Array(old.utf8), to: Array(new.utf8), as: Node.bytes)
        default: self = .replace(new)
        }
    }

    /// A part that does not fit the tree, which no member sends, changes nothing.
    func apply(to node: inout Node) {
        // The tree lets go of its contents first, so that they change in place.
        let old: Node = exchange(&node, with: .null)
        node = applied(to: consume old)
    }

    private func applied(to old: consuming Node) -> Node {
        switch self {
        case .replace(let new):
            return new
        case .fields(let changed, let removed):
            guard case .record(var fields) = old else { return old }
            old = .null
            for key in removed { fields[key] = nil }
            for (key, patch) in changed { patch.apply(to: &fields[key, default: .null]) }
            return .record(fields)
        case .elements(let changed):
            guard case .list(var elements) = old else { return old }
            old = .null
            for (index, patch) in changed where index < elements.count { patch.apply(to: &elements[index]) }
            return .list(elements)
        case .splice(let start, let count, let inserted):
            func spliced<Element>(_ old: [Element], _ inserted: [Element]) -> [Element] {
                guard start <= old.count, count <= old.count - start else { return old }
                return Array(old[..<start]) + inserted + Array(old[(start + count)...])
            }
            switch (copy old, inserted) {
            case (.list(let old), .list(let new)): return .list(spliced(old, new))
            case (.bytes(let old), .bytes(let new)): return .bytes(spliced(old, new))
            case (.text(let old), .bytes(let new)):
                return .text(String(decoding: spliced(Array(old.utf8), new), as: UTF8.self))
            default: return old
            }
        }
    }

    private static func splice<Element: Equatable>(from old: [Element], to new: [Element], as node: ([Element]) -> Node)
        -> Patch
    {
        let shorter: Int = min(old.count, new.count)
        var (head, tail) = (0, 0)
        while head < shorter, old[head] == new[head] { head += 1 }
        while head + tail < shorter, old[old.count - 1 - tail] == new[new.count - 1 - tail] { tail += 1 }
        return .splice(
            start: head, removedCount: old.count - head - tail, inserted: node(Array(new[head..<new.count - tail])))
    }
}
