import MDNS

/// A value that tasks change, and on which other tasks wait.
final class Watched<Value: Sendable>: Sendable {
    private struct State {
        var value: Value
        var nextTicket: Int = 0
        var waiters: [Int: AsyncStream<Void>.Continuation] = [:]
    }

    private let state: Guarded<State>

    init(_ value: Value) { state = Guarded(State(value: value)) }

    var value: Value { state.withLock { $0.value } }

    @discardableResult
    func update<Result: Sendable>(_ change: (inout Value) -> Result) -> Result {
        let (result, waiters) = state.withLock { (change(&$0.value), $0.waiters) }
        for waiter in waiters.values { waiter.yield() }
        return result
    }

    /// The first result of `test` that is not `nil`, trying now and after each change.
    func first<Result>(_ test: (Value) -> Result?) async throws -> Result {
        if let result = test(value) { return result }
        let (changes, waiter) = AsyncStream<Void>.makeStream(bufferingPolicy: .bufferingNewest(1))
        let ticket: Int = state.withLock {
            $0.nextTicket += 1
            $0.waiters[$0.nextTicket] = waiter
            return $0.nextTicket
        }
        defer { state.withLock { $0.waiters[ticket] = nil } }
        waiter.yield()  // The value may have changed since the first try.
        for await _ in changes { if let result = test(value) { return result } }
        throw CancellationError()
    }

    func wait(until condition: (Value) -> Bool) async throws {
        try await first { condition($0) ? () : nil }
    }
}
