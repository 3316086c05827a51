/// A value that any thread may use, since the only way to it takes a lock. `ThreadLock` says why this is not a `Mutex`.
package final class Guarded<Value>: @unchecked Sendable {
    private let lock: ThreadLock = ThreadLock()
    private var value: Value

    package init(_ value: sending Value) { self.value = value }

    @discardableResult
    package func withLock<Outcome, Failure: Error>(_ body: (inout Value) throws(Failure) -> Outcome) throws(Failure)
        -> Outcome
    {
        lock.lock()
        defer { lock.unlock() }
        return try body(&value)
    }
}

extension Guarded where Value: Sendable {
    package var current: Value { withLock { $0 } }

    package func set(_ newValue: Value) { withLock { $0 = newValue } }
}
