/// Names one object of a kind, between the core and its driver. Later objects have higher numbers.
package struct Serial<Kind>: Hashable, Comparable, Sendable {
    let number: UInt64

    package static func < (left: Serial, right: Serial) -> Bool { left.number < right.number }
}

package enum Port {}
enum Call {}

package typealias ConnectionID = Serial<Connection>
typealias SessionID = Serial<SessionState>
typealias ConversationID = Serial<Conversation>
/// A listening port: an advertiser's, a group's or a mesh's.
package typealias PortID = Serial<Port>
/// A call of the app's that is suspended until the core answers it.
typealias CallID = Serial<Call>

typealias RunID = Serial<HandlerRun>
typealias SubscriptionID = Serial<Subscription>

/// A stream or a file.
struct StreamID: Hashable, Sendable {
    let session: SessionID
    let conversation: ConversationID
    let channel: UInt32
}

/// Values in the order of their serials. Unlike a dictionary's, that order is the same in every run of a simulation,
/// and a look-up among a few costs less than a hash.
struct SerialTable<Kind, Value> {
    private var numbers: [UInt64] = []
    private(set) var values: [Value] = []

    var isEmpty: Bool { numbers.isEmpty }

    subscript(id: Serial<Kind>) -> Value? {
        get { index(of: id).map { values[$0] } }
        set {
            guard let newValue else {
                remove(id)
                return
            }
            if let index = index(of: id) {
                values[index] = newValue
            } else {
                let index = place(of: id)
                numbers.insert(id.number, at: index)
                values.insert(newValue, at: index)
            }
        }
    }

    mutating func update(_ id: Serial<Kind>, _ change: (inout Value) -> Void) {
        if let index = index(of: id) { change(&values[index]) }
    }

    @discardableResult
    mutating func remove(_ id: Serial<Kind>) -> Value? {
        guard let index = index(of: id) else { return nil }
        numbers.remove(at: index)
        return values.remove(at: index)
    }

    private func index(of id: Serial<Kind>) -> Int? {
        let index = place(of: id)
        return index < numbers.count && numbers[index] == id.number ? index : nil
    }

    private func place(of id: Serial<Kind>) -> Int {
        var (low, high) = (0, numbers.count)
        while low < high {
            let middle = (low + high) / 2
            if numbers[middle] < id.number { low = middle + 1 } else { high = middle }
        }
        return low
    }
}
