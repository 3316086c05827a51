/// A request that a peer runs and answers. Its properties are the arguments, and travel as JSON.
public protocol PeerCall: Codable, Sendable {
    /// The answer. It travels as JSON, or as it is if it is `Data`.
    associatedtype Reply: Codable & Sendable = NoReply
    /// What both sides know the call by: 1 to 255 bytes of UTF-8.
    static var name: String { get }
}

/// The reply of a call that gives no answer but that it has run.
public struct NoReply: Codable, Hashable, Sendable {
    /// Creates the one value.
    public init() {}
}

/// What a handler knows of the side that calls.
public struct CallContext: Sendable {
    /// The peer that made the call.
    public let peer: PeerID
}

/// An error for a handler to throw, whose text the caller gets. Other errors may hold private details, and stay here.
public struct CallFailure: Error, Hashable, Sendable, CustomStringConvertible {
    /// What the caller is told.
    public let text: String

    /// Creates a failure. The caller gets the first 512 bytes of the text.
    public init(_ text: String) { self.text = text }

    /// The same as ``text``.
    public var description: String { text }
}

/// Why a call has given no reply, and whether it has run.
public struct CallError: Error, Hashable, Sendable, CustomStringConvertible {
    /// What has happened at the other side.
    public enum Outcome: String, Hashable, Sendable {
        /// The handler has not run, and never will. It is safe to call again.
        case notRun
        /// The handler has run, and has thrown or given a reply that could not be used.
        case failed
        /// The handler may or may not have run.
        case unknown
    }

    /// What went wrong.
    #if compiler(>=6.2.3)
    @nonexhaustive
    #endif
    public enum Cause: String, Hashable, Sendable {
        /// The deadline has passed.
        case timedOut
        /// The peer is not in the session, has left it, or has restarted.
        case notConnected
        /// The peer has no handler for the call.
        case noHandler
        /// The request or the reply could not be encoded or decoded.
        case unreadable
        /// The request is too large, or too many calls are running at the peer.
        case limitExceeded
        /// The peer's version has no calls.
        case incompatible
        /// The handler has thrown.
        case handlerThrew
    }

    /// Whether the handler has run.
    public let outcome: Outcome
    /// What went wrong.
    public let cause: Cause
    /// The text of the ``CallFailure`` that the handler has thrown, if it has.
    public let failureText: String?
    /// One line on what happened. It can quote the peer, so escape control characters to show it.
    public let description: String

    /// Creates an error, for a test, a preview or a layer on top of calls.
    public init(_ outcome: Outcome, _ cause: Cause, _ description: String, failureText: String? = nil) {
        self.outcome = outcome
        self.cause = cause
        self.description = description
        self.failureText = failureText
    }
}
