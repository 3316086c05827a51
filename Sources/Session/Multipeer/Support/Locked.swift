import Foundation

/// A value that any thread may use, since the only way to it takes a lock.
final class Locked<Value>: @unchecked Sendable {
    private let condition: NSCondition = NSCondition()
    private var guarded: Value

    init(_ value: Value) { guarded = value }

    var value: Value { read { $0 } }

    func read<Outcome>(_ body: (Value) -> Outcome) -> Outcome { condition.withLock { body(guarded) } }

    @discardableResult
    func update<Outcome>(_ body: (inout Value) throws -> Outcome) rethrows -> Outcome {
        try wait(until: { _ in true }, then: body)
    }

    /// Blocks the thread until `isReady`, which another update has to bring about.
    func wait<Outcome>(until isReady: (Value) -> Bool, then body: (inout Value) throws -> Outcome) rethrows -> Outcome {
        condition.lock()
        defer { condition.unlock() }
        while !isReady(guarded) { condition.wait() }
        condition.broadcast()
        return try body(&guarded)
    }
}
