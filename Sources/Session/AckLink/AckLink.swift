import MDNS

/// The acknowledged UDP link: short texts from a remote control to a server, and a measure of how many arrive.
///
/// The link is neither encrypted nor retransmitted. ``AckLinkClient`` and ``AckLinkServer`` are its two ends, and
/// both speak the protocol of the Discoverable package.
public enum AckLink {
    /// The port that existing clients dial, whatever the SRV record says.
    package static let defaultPort: UInt16 = 1024
    /// What the protocol's keywords start with, unless both ends are given another prefix.
    package static let defaultKeywordPrefix: String = "dscv_"
    /// The most UTF-8 bytes in one message.
    public static let maximumMessageLength: Int = 1024

    /// `_discoverable._udp`, the type that existing apps look for.
    public static let defaultServiceType: ServiceType = {
        guard let type = try? ServiceType("_discoverable._udp") else { preconditionFailure("The type is valid") }
        return type
    }()

    static let interfaceRule: String = "interfaces can be chosen only while peerDiscovery is nil"
}

/// Why a link could not be made, has ended, or refuses a message.
public struct AckLinkError: Error, Hashable, Sendable, CustomStringConvertible {
    /// The cause.
    #if compiler(>=6.2.3)
    @nonexhaustive
    #endif
    public enum Code: Hashable, Sendable {
        /// No server of the type was discovered in time.
        case notDiscovered
        /// A server was discovered, but its port and a usable address were not.
        case notResolved
        /// No greeting was answered with a shake.
        case noHandshake
        /// Nothing listens on the server's port, or the server has no room for another client.
        case refused
        /// There is no route to the server, or its host does not answer on the link.
        case unreachable
        /// Another socket holds the port that the server was to use.
        case portInUse
        /// The strength fell below 5 %.
        case linkTooWeak
        /// The server said goodbye.
        case serverLeft
        /// This end has been closed, or the client that was addressed is gone.
        case closed
        /// The text has more than 1,024 bytes of UTF-8.
        case messageTooLong
        /// The text contains one of the protocol's keywords, which existing peers would act on.
        case containsKeyword
        /// A setting breaks a rule.
        case invalidConfiguration
        /// The system refused a socket operation.
        case network
        /// The system keeps this program off the local network. The message names the settings that allow it.
        case permissionDenied
    }

    /// The cause.
    public let code: Code
    /// One line that says what happened and, where possible, what to do.
    public let message: String

    /// Creates an error, for a test or a preview.
    public init(_ code: Code, _ message: String) {
        self.code = code
        self.message = message
    }

    /// Restates an error of a discovery back end.
    init(discovery error: any Error) {
        let restated = SessionError(discovery: error)
        switch restated.code {
        case .invalidArgument: self.init(.invalidConfiguration, restated.message)
        case .permissionDenied: self.init(.permissionDenied, restated.message)
        default: self.init(.network, restated.message)
        }
    }

    /// The same as ``message``.
    public var description: String { message }
}
