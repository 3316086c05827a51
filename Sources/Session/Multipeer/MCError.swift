import Foundation
import Session

// swift-format-ignore: AlwaysUseLowerCamelCase
/// The domain of every ``MCError``.
public let MCErrorDomain: String = "MCErrorDomain"

/// Why a call failed. `localizedDescription` names the cause.
public struct MCError: CustomNSError, LocalizedError, Hashable, CustomStringConvertible, Sendable {
    /// The kind of failure.
    public enum Code: Int, Sendable {
        /// None of the others.
        case unknown
        /// The peer is not in the session, or has left it.
        case notConnected
        /// An argument breaks a rule.
        case invalidParameter
        /// Vicinity or the peer cannot do that.
        case unsupported
        /// No answer came in time.
        case timedOut
        /// One side cancelled or declined.
        case cancelled
        /// The network, the disk or a queue cannot take it now.
        case unavailable

        /// Lets `catch MCError.notConnected` match.
        public static func ~= (code: Code, error: any Error) -> Bool { (error as? MCError)?.code == code }
    }

    /// The kind of failure.
    public let code: Code
    /// The message, and under `NSUnderlyingErrorKey` the `SessionError` if there was one.
    public var userInfo: [String: Any] { details.userInfo }
    /// Apple's type for `userInfo` is not `Sendable`, but an `NSError` is.
    private let details: NSError

    /// Creates an error.
    public init(_ code: Code, userInfo: [String: Any] = [:]) {
        self.code = code
        details = NSError(domain: MCErrorDomain, code: code.rawValue, userInfo: userInfo)
    }

    /// `Code.unknown`
    public static var unknown: Code { .unknown }
    /// `Code.notConnected`
    public static var notConnected: Code { .notConnected }
    /// `Code.invalidParameter`
    public static var invalidParameter: Code { .invalidParameter }
    /// `Code.unsupported`
    public static var unsupported: Code { .unsupported }
    /// `Code.timedOut`
    public static var timedOut: Code { .timedOut }
    /// `Code.cancelled`
    public static var cancelled: Code { .cancelled }
    /// `Code.unavailable`
    public static var unavailable: Code { .unavailable }

    /// ``MCErrorDomain``
    public static var errorDomain: String { MCErrorDomain }
    /// The raw value of ``code``.
    public var errorCode: Int { code.rawValue }
    /// The same as ``userInfo``.
    public var errorUserInfo: [String: Any] { userInfo }
    /// The message.
    public var errorDescription: String? { description }
    /// The message. It can quote a peer, so escape control characters to show it in a terminal.
    public var description: String { userInfo[NSLocalizedDescriptionKey] as? String ?? "\(MCErrorDomain): \(code)" }

    /// Compares the codes and the messages.
    public static func == (lhs: MCError, rhs: MCError) -> Bool {
        lhs.code == rhs.code && lhs.description == rhs.description
    }

    /// Hashes the code.
    public func hash(into hasher: inout Hasher) { hasher.combine(code) }
}

extension MCError {
    init(_ code: Code, message: String) { self.init(code, userInfo: [NSLocalizedDescriptionKey: message]) }

    init(restating error: any Error) {
        switch error {
        case let error as MCError:
            self = error
        case is CancellationError:
            self.init(.cancelled, message: "it was cancelled on this side")
        case let error as SessionError:
            self.init(
                Code(error.code), userInfo: [NSLocalizedDescriptionKey: error.message, NSUnderlyingErrorKey: error])
        default:
            self.init(
                .unavailable,
                userInfo: [NSLocalizedDescriptionKey: error.localizedDescription, NSUnderlyingErrorKey: error])
        }
    }
}

extension MCError.Code {
    fileprivate init(_ code: SessionError.Code) {
        self =
            switch code {
            case .notConnected, .disconnected, .peerLeft, .connectionLost, .tooSlow, .closed: .notConnected
            case .invalidArgument, .messageTooLarge: .invalidParameter
            case .incompatible, .encryptionMismatch: .unsupported
            case .timedOut: .timedOut
            case .cancelled, .declined: .cancelled
            case .protocolViolation: .unknown
            default: .unavailable
            }
    }
}
