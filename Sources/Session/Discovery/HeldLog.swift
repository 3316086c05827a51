/// Keeps log entries from the app's handler until `release`, so that they can be made under a lock.
final class HeldLog: Sendable {
    private let handler: LogHandler
    /// `nil` once released.
    private let held: Guarded<[LogEntry]?> = Guarded([])

    init(_ handler: @escaping LogHandler) { self.handler = handler }

    func log(_ entry: LogEntry) {
        if held.withLock({ $0?.append(entry) }) == nil { handler(entry) }
    }

    func release() {
        for entry in held.withLock({ $0.take() }) ?? [] { handler(entry) }
    }
}
