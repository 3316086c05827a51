/// What discovery has reported while a table was full, in order of arrival. Nothing reports it a second time.
struct WaitingList<Key: Hashable, Value> {
    /// Past this the oldest are forgotten, so that a crowd that stays does not shut out a newcomer for good.
    static var capacity: Int { 8_192 }

    private var values: [Key: Value] = [:]
    private var order: ArraySlice<Key> = []

    subscript(key: Key) -> Value? {
        get { values[key] }
        set {
            guard let newValue else {
                if values.removeValue(forKey: key) != nil, let index = order.firstIndex(of: key) {
                    order.remove(at: index)
                }
                return
            }
            if values.updateValue(newValue, forKey: key) == nil { order.append(key) }
            if order.count > Self.capacity { _ = popFirst() }
        }
    }

    mutating func popFirst() -> (key: Key, value: Value)? {
        guard let key = order.popFirst(), let value = values.removeValue(forKey: key) else { return nil }
        return (key, value)
    }
}

extension WaitingList: Sendable where Key: Sendable, Value: Sendable {}
