/// Who this program is on the network. Advertisers, browsers and sessions that share one act as one peer.
///
/// It owns no sockets and needs no closing.
public final class LocalPeer: Sendable {
    private let peerID: PeerID
    let discovery: any PeerDiscovery
    let driver: SessionDriver
    let browsers: RunningBrowsers = RunningBrowsers()

    /// Creates a local peer.
    ///
    /// - Parameters:
    ///   - identity: The key and display name.
    ///   - security: Whom to talk to, and how.
    ///   - discovery: How advertisers and browsers reach the network. The default is ``SystemDiscovery`` on iOS, and
    ///     ``MulticastDiscovery`` elsewhere, whose interfaces and families also say where the peer listens.
    ///   - log: Told what the session layer does. Discovery has a handler of its own.
    public convenience init(
        identity: PeerIdentity, security: SecurityPolicy = SecurityPolicy(),
        discovery: any PeerDiscovery = SystemDiscovery.ifDefault ?? MulticastDiscovery(), log: LogHandler? = nil
    ) {
        self.init(
            identity: identity, security: security, discovery: discovery, log: log,
            on: .real(security: security, discovery: discovery))
    }

    package init(
        identity: PeerIdentity, security: SecurityPolicy, discovery: any PeerDiscovery, log: LogHandler?,
        on machine: Machine
    ) {
        peerID = identity.peerID
        self.discovery = discovery
        driver = SessionDriver(identity: identity, policy: security, log: log, on: machine)
    }

    /// Creates a local peer with a new identity. The name has 1 to 63 bytes of UTF-8.
    public convenience init(displayName: String, security: SecurityPolicy = SecurityPolicy()) throws(SessionError) {
        self.init(identity: try PeerIdentity(displayName: displayName), security: security)
    }

    /// What other peers know this one as.
    public var id: PeerID { peerID }

    /// The store of its security policy, if that has one.
    package var trustStore: TrustStore? { driver.trust?.store }
}
