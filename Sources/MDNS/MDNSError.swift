/// Why a discovery call failed.
public struct MDNSError: Error, Hashable, Sendable, CustomStringConvertible {
    /// The kind of failure.
    #if compiler(>=6.2.3)
    @nonexhaustive
    #endif
    public enum Code: Hashable, Sendable {
        /// A name, type or setting breaks a rule.
        case invalidArgument
        /// The name is taken, and the caller asked not to be renamed.
        case nameConflict
        /// No whole answer came in time. The message names what is missing, if anybody answered.
        case timedOut
        /// One of the engine's limits was reached.
        case limitExceeded
        /// The system refused a socket operation.
        case network
        /// The engine or the registration has been closed.
        case closed
        /// The system keeps this program off the local network. The message names the settings that allow it.
        case permissionDenied
        /// The host has said that it has no address of the engine's families.
        case noAddress
    }

    /// The kind of failure.
    public let code: Code
    /// One line that says what happened and, where possible, what to do.
    public let message: String

    /// Creates an error, for a test or a preview.
    public init(_ code: Code, _ message: String) {
        self.code = code
        self.message = message
    }

    /// The same as ``message``.
    public var description: String { message }

    static func invalid(_ message: String) -> MDNSError { MDNSError(.invalidArgument, message) }
}
