import Session
import Testing

/// A value that several tasks use.
final class Shared<Value>: @unchecked Sendable {
    private let lock = ThreadLock()
    private var stored: Value

    init(_ value: Value) { stored = value }

    var value: Value { update { $0 } }

    @discardableResult
    func update<Result>(_ change: (inout Value) throws -> Result) rethrows -> Result {
        lock.lock()
        defer { lock.unlock() }
        return try change(&stored)
    }
}

/// Waits for a condition that real sockets bring about. The deadline only ends a test that has already failed.
nonisolated(nonsending) func eventually(
    sourceLocation: SourceLocation = #_sourceLocation, _ condition: () throws -> Bool
) async throws {
    let deadline = ContinuousClock.now + .seconds(240)
    while try !condition() {
        try #require(ContinuousClock.now < deadline, "the condition never held", sourceLocation: sourceLocation)
        try await Task.sleep(for: .milliseconds(2))
    }
}

extension EventSequence {
    func take(sourceLocation: SourceLocation = #_sourceLocation) async throws -> Element {
        var iterator = makeAsyncIterator()
        return try #require(await iterator.next(), sourceLocation: sourceLocation)
    }
}

extension Task where Failure == any Error {
    /// The error that the task ends with, or `nil` if it succeeds or throws something else.
    var sessionError: SessionError? {
        get async { if case .failure(let error) = await result { error as? SessionError } else { nil } }
    }

    var wasCancelled: Bool {
        get async { if case .failure(let error) = await result { error is CancellationError } else { false } }
    }
}
