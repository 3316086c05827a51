/// What a local peer runs on: this machine, or one of a test network.
package struct Machine {
    /// Its lock guards all of the peer's state, and its clock drives every timeout.
    let loop: EventLoop
    let transport: any SessionTransport
    let descriptorLimit: Int
    let randomBytes: (_ count: Int) -> [UInt8]

    package init(
        loop: EventLoop, transport: any SessionTransport, descriptorLimit: Int,
        randomBytes: @escaping (_ count: Int) -> [UInt8]
    ) {
        self.loop = loop
        self.transport = transport
        self.descriptorLimit = descriptorLimit
        self.randomBytes = randomBytes
    }

    static func real(security: SecurityPolicy, discovery: any PeerDiscovery) -> Machine {
        var scope = ListeningScope(allowsPublicAddresses: security.allowsPublicAddresses || security.authenticatesPeers)
        if let multicast = discovery as? MulticastDiscovery { scope.network = multicast.configuration }
        return Machine(
            loop: .connections, transport: SocketTransport(scope, on: .connections),
            descriptorLimit: VicinityPlatform.descriptorLimit(), randomBytes: Cryptography.randomBytes)
    }
}
