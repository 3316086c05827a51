/// One line about what the library is doing.
public struct LogEntry: Sendable {
    /// How much an entry matters.
    #if compiler(>=6.2.3)
    @nonexhaustive
    #endif
    public enum Level: Sendable, Comparable {
        /// Routine detail, such as a packet or a dial.
        case debug
        /// A change that a user might notice, such as a rename or a new interface.
        case info
        /// Something failed, and the library carries on without it.
        case warning
    }

    /// How much the entry matters.
    public let level: Level
    /// The text. It can quote names from the network, so escape control characters before showing it.
    public let message: String

    package init(_ level: Level, _ message: String) {
        self.level = level
        self.message = message
    }
}

/// Receives log entries. It is called on the library's threads with no lock held, and should return quickly.
public typealias LogHandler = @Sendable (LogEntry) -> Void
