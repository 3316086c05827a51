import Foundation

/// A value that any thread may use, since the only way to it takes a lock.
final class Locked<Value>: @unchecked Sendable {
    private let lock: NSLock = NSLock()
    private var guarded: Value

    init(_ value: Value) { guarded = value }

    var value: Value { update { $0 } }

    @discardableResult
    func update<Outcome>(_ body: (inout Value) throws -> Outcome) rethrows -> Outcome {
        lock.lock()
        defer { lock.unlock() }
        return try body(&guarded)
    }
}
