/// Values with small, stable indices. The index of a removed value is used again.
struct Slab<Element> {
    private var elements: [Element?] = []
    private var vacancies: [Int] = []

    var count: Int { elements.count - vacancies.count }
    var indices: [Int] { elements.indices.filter { elements[$0] != nil } }

    subscript(index: Int) -> Element {
        get {
            guard let element = elements[index] else { preconditionFailure("Slot \(index) is vacant") }
            return element
        }
        _modify {
            guard var element = elements[index].take() else { preconditionFailure("Slot \(index) is vacant") }
            defer { elements[index] = element }
            yield &element
        }
    }

    mutating func insert(_ element: Element) -> Int {
        guard let index = vacancies.popLast() else {
            elements.append(element)
            return elements.count - 1
        }
        elements[index] = element
        return index
    }

    @discardableResult
    mutating func remove(at index: Int) -> Element {
        guard let element = elements[index].take() else { preconditionFailure("Slot \(index) is vacant") }
        vacancies.append(index)
        return element
    }
}
