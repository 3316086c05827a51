import MDNS

extension AckLinkServer {
    /// Where a server listens, how it is advertised, and how many clients it keeps.
    public struct Configuration: Sendable {
        /// The UDP port; 0 lets the system choose, which suits only clients that heed the SRV record.
        public var port: UInt16 = AckLink.defaultPort
        /// The type to advertise, or `nil` to serve only clients that know the address.
        public var type: ServiceType? = AckLink.defaultServiceType
        /// The name to advertise, or `nil` for `Server` and a random number.
        public var name: String?
        /// The interfaces and address families to advertise and listen on.
        public var discovery: MDNSEngine.Configuration = MDNSEngine.Configuration()
        /// What advertises the server in place of an engine of its own: ``SystemDiscovery`` on iOS, and `nil`
        /// elsewhere. Of ``discovery``, only the families to listen on then apply.
        public var peerDiscovery: (any PeerDiscovery)? = SystemDiscovery.ifDefault
        /// Whether to serve public addresses that are not on this machine's networks. The link authenticates nobody, so
        /// anyone on the internet who can reach the port can then send to the app.
        public var allowsPublicAddresses: Bool = false
        /// What the protocol's keywords start with. Both ends must agree.
        public var keywordPrefix: String = AckLink.defaultKeywordPrefix
        /// The most clients at once. One more is refused with a goodbye.
        public var maximumClients: Int = 256
        /// How long a client may be silent before it is forgotten.
        public var idleTimeout: Duration = .seconds(300)

        /// Creates the default configuration.
        public init() {}

        func validate() throws(AckLinkError) {
            let rules: [(holds: Bool, text: String)] = [
                (maximumClients > 0, "the server needs room for at least one client"),
                (idleTimeout > .zero, "the idle timeout must be more than 0 s"),
                (!discovery.families.isEmpty, "the server needs at least one address family"),
                (peerDiscovery == nil || !discovery.choosesInterfaces, AckLink.interfaceRule),
            ]
            if let broken = rules.first(where: { !$0.holds }) { throw AckLinkError(.invalidConfiguration, broken.text) }
        }
    }

    /// One remote control. Neither its address nor its name is authenticated.
    public struct Client: Hashable, Identifiable, Sendable {
        /// The address and port that it sends from.
        public let id: Endpoint
        /// The name in its greeting, or `nil` if it sent text without one, as a client that was forgotten does.
        public let name: String?
    }

    /// Why a server no longer counts a client.
    #if compiler(>=6.2.3)
    @nonexhaustive
    #endif
    public enum DisconnectReason: Hashable, Sendable {
        /// The client said goodbye.
        case left
        /// The client was silent for too long, or had no name and made room for another. It was not told.
        case idle
        /// This end said goodbye.
        case closed
    }

    /// Something that happened at a server.
    #if compiler(>=6.2.3)
    @nonexhaustive
    #endif
    public enum Event: Hashable, Sendable {
        /// The server can be discovered under this name. It comes again after a rename.
        case published(name: String)
        /// The server is no longer advertised. It goes on serving clients that know its address, and
        /// `published` follows if the cause goes away.
        case notPublished(AckLinkError)
        /// A client has arrived, or a connected one has greeted under a new name.
        case connected(Client)
        /// A client sent this text, which has been acknowledged.
        case message(String, from: Client)
        /// A client is gone.
        case disconnected(Client, DisconnectReason)
    }
}
