import MDNS

extension AckLinkClient {
    /// How a client finds its server and judges the link.
    public struct Configuration: Sendable {
        /// How long to look for a server.
        public var discoveryTimeout: Duration = .seconds(5)
        /// The port to dial on a discovered server, in place of the one in its SRV record.
        public var port: UInt16?
        /// The interfaces and address families to look on.
        public var discovery: MDNSEngine.Configuration = MDNSEngine.Configuration()
        /// What finds the server in place of an engine of the client's own: ``SystemDiscovery`` on iOS, and `nil`
        /// elsewhere. Of ``discovery``, only the families then apply.
        public var peerDiscovery: (any PeerDiscovery)? = SystemDiscovery.ifDefault
        /// What the protocol's keywords start with. Both ends must agree.
        public var keywordPrefix: String = AckLink.defaultKeywordPrefix
        /// How many of the latest messages the strength is taken over, from 1 to 1,000.
        public var strengthWindow: Int = 5
        /// After this long without a message the greeting is repeated and counts as one, so that an idle link
        /// notices a dead server. At least 10 ms; `nil` sends nothing.
        public var keepAliveInterval: Duration?

        /// Creates the default configuration.
        public init() {}

        func validate() throws(AckLinkError) {
            let rules: [(holds: Bool, text: String)] = [
                ((1...1000).contains(strengthWindow), "the strength window must be from 1 to 1000 messages"),
                (
                    keepAliveInterval ?? .seconds(1) >= .milliseconds(10),
                    "the keep-alive interval must be at least 0.01 s"
                ),
                (port != 0, "the server's port must be from 1 to 65535"),
                (peerDiscovery == nil || !discovery.choosesInterfaces, AckLink.interfaceRule),
            ]
            if let broken = rules.first(where: { !$0.holds }) { throw AckLinkError(.invalidConfiguration, broken.text) }
        }
    }

    /// Where a link stands. `disconnected` and `failed` are final.
    #if compiler(>=6.2.3)
    @nonexhaustive
    #endif
    public enum State: Hashable, Sendable {
        /// Looking for the server, or greeting it.
        case connecting
        /// The server has answered with a shake.
        case connected
        /// The link has ended: for this cause, or with `nil` because this end closed it.
        case disconnected(AckLinkError?)
        /// The link was never made.
        case failed(AckLinkError)

        var isFinal: Bool { errorForCallers != nil }

        var errorForCallers: AckLinkError? {
            switch self {
            case .connecting, .connected: nil
            case .disconnected(let cause): cause ?? AckLinkError(.closed, "the link has been closed")
            case .failed(let cause): cause
            }
        }
    }

    /// Something that happened on a link.
    #if compiler(>=6.2.3)
    @nonexhaustive
    #endif
    public enum Event: Hashable, Sendable {
        /// The link has entered this state.
        case state(State)
        /// After an ack or a miss, this percentage of the latest messages has been acknowledged.
        case strength(Int)
        /// The server sent this text.
        case message(String)
    }
}
