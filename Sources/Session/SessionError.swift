/// Why something in the session layer failed or ended.
public struct SessionError: Error, Hashable, Sendable, CustomStringConvertible {
    /// The kind of failure.
    #if compiler(>=6.2.3)
    @nonexhaustive
    #endif
    public enum Code: String, Hashable, Sendable {
        /// An argument breaks a rule, which the message names.
        case invalidArgument
        /// The system's cryptography is missing or has failed.
        case cryptographyUnavailable
        /// Another program listens on the port.
        case portInUse
        /// A socket or discovery could not be set up.
        case network
        /// A local file could not be read or written.
        case file
        /// A stored identity cannot be read.
        case damagedIdentity
        /// None of the peer's addresses took a connection.
        case unreachable
        /// No answer came in time.
        case timedOut
        /// The other side withdrew its invitation, stream or file.
        case cancelled
        /// The other side said no.
        case declined
        /// A session already has as many peers as it allows.
        case full
        /// The peer has too much waiting for it. A later attempt may work.
        case busy
        /// The other end speaks another protocol, or another version of this one.
        case incompatible
        /// One side requires encryption and the other has turned it off.
        case encryptionMismatch
        /// Only one side has a shared key, or the keys differ.
        case sharedKeyMismatch
        /// A key did not pass one side's `SecurityPolicy`.
        case untrusted
        /// The address led to another peer than the one that was invited.
        case wrongPeer
        /// The two peers are connected already, over another connection.
        case alreadyConnected
        /// This side ended the connection.
        case disconnected
        /// The peer ended the connection in good order.
        case peerLeft
        /// The connection broke, or the peer fell silent.
        case connectionLost
        /// A peer stopped reading while others waited, or while this side was leaving, and did not get everything.
        case tooSlow
        /// Bytes were damaged on the way, or one side broke the protocol.
        case protocolViolation
        /// The peer is not in the session.
        case notConnected
        /// A message is larger than one of the two sides allows.
        case messageTooLarge
        /// Too many streams and files are open.
        case limitExceeded
        /// The other side could not complete a stream or file.
        case transferFailed
        /// The object was closed before or during the call.
        case closed
        /// The system keeps this program off the local network. The message names the settings that allow it.
        case permissionDenied
        /// A send that does not wait has found `maximumQueuedBytes` waiting for the peer already.
        case tooFarBehind
        /// A stored trust store cannot be read.
        case damagedTrustStore
        /// A send has waited a whole timeout for a peer to read, while this app left that peer's messages unread too.
        case deadlock
    }

    /// Why a peer has ended the connection in good order.
    #if compiler(>=6.2.3)
    @nonexhaustive
    #endif
    public enum Departure: String, Hashable, Sendable {
        /// It has disconnected or closed.
        case left
        /// Its group is suspended, and means to come back.
        case suspended
        /// Its group has removed this peer.
        case removed
    }

    /// The kind of failure.
    public let code: Code
    /// One line on what happened and what to do. It can quote the peer, so escape control characters to show it.
    public let message: String
    /// In the reason for `notConnected`: how many reliable messages to the peer it had not confirmed. They are the last
    /// ones that were sent, and may or may not have arrived. It is 0 in other errors.
    public let unconfirmedMessageCount: Int
    /// With the code `peerLeft`, what the peer said. It is `nil` in other errors.
    public let departure: Departure?

    /// Creates an error, for a test, a preview or a discovery of your own.
    public init(_ code: Code, _ message: String) {
        self.code = code
        self.message = message
        unconfirmedMessageCount = 0
        departure = code == .peerLeft ? .left : nil
    }

    /// Creates an error with the code `peerLeft`, for a test or a preview.
    public init(departure: Departure, _ message: String) {
        code = .peerLeft
        self.message = message
        unconfirmedMessageCount = 0
        self.departure = departure
    }

    init(_ cause: SessionError, unconfirmedMessageCount count: Int) {
        code = cause.code
        message =
            cause.message + (count == 0 ? "" : "; \(count) \(count == 1 ? "message was" : "messages were") unconfirmed")
        unconfirmedMessageCount = count
        departure = cause.departure
    }

    /// The same as `message`.
    public var description: String { message }

    static func violation(_ detail: String) -> SessionError {
        SessionError(.protocolViolation, "protocol error: \(detail)")
    }
}
