/// First in, first out, in constant amortised time.
struct Queue<Element> {
    private var slots: [Element?] = []
    private var head: Int = 0

    var count: Int { slots.count - head }
    var isEmpty: Bool { head == slots.count }
    var first: Element? { isEmpty ? nil : slots[head] }
    var elements: [Element] { slots.compactMap(\.self) }

    func contains(where isMatch: (Element) -> Bool) -> Bool { slots.contains { $0.map(isMatch) ?? false } }

    mutating func append(_ element: consuming Element) { slots.append(element) }

    mutating func popFirst() -> Element? {
        guard !isEmpty else { return nil }
        let element: Element? = slots[head].take()
        head += 1
        if head * 2 >= slots.count, isEmpty || head >= 64 {
            slots.removeFirst(head)
            head = 0
        }
        return element
    }

    mutating func extractAll(where isMatch: (Element) -> Bool) -> [Element] {
        guard contains(where: isMatch) else { return [] }
        defer { removeAll(where: isMatch) }
        return elements.filter(isMatch)
    }

    /// The first element has position 0.
    mutating func remove(at positions: Set<Int>) {
        slots = elements.enumerated().filter { !positions.contains($0.offset) }.map(\.element)
        head = 0
    }

    mutating func removeAll(where shouldRemove: (Element) -> Bool) {
        slots.removeAll { $0.map(shouldRemove) ?? true }
        head = 0
    }
}

extension Queue: Sendable where Element: Sendable {}
