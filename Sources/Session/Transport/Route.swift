/// Where a transport reaches a peer. The core compares routes, prints them and hands them back, and never looks inside.
package struct Route: Hashable, Sendable, CustomStringConvertible {
    /// The machine at the end of a route, which is what the limits on strangers count by.
    struct Host: Hashable {
        private let address: InternetAddress

        init(_ address: InternetAddress) { self.address = address }
    }

    package let endpoint: Endpoint
    /// Why it must not be dialled. It is kept, so that the error of a dial can say so.
    let objection: String?

    package init(_ endpoint: Endpoint) { self.init(endpoint, objection: nil) }

    init(_ endpoint: Endpoint, objection: String?) {
        self.endpoint = endpoint
        self.objection = objection
    }

    var host: Host { Host(endpoint.host.address) }
    package var description: String { endpoint.description }

    /// Another port of the same machine.
    func at(port: UInt16) -> Route { Route(Endpoint(host: endpoint.host, port: port), objection: objection) }
}

/// The route of an open connection. It translates between routes and the addresses that a mesh passes on.
package struct OpenRoute {
    let route: Route
    private let interfaceIndex: UInt32
    private let localAddresses: [InternetAddress]

    package init(_ route: Route, interfaceIndex: UInt32, localAddresses: [InternetAddress]) {
        self.route = route
        self.interfaceIndex = interfaceIndex
        self.localAddresses = localAddresses
    }

    /// For our terms. A peer on this machine introduces us under its own address, so it needs none of ours.
    var ownAddresses: [InternetAddress] { remote.address.isLoopback ? [] : localAddresses }

    func leadsToMeshPort(of terms: Terms) -> Bool { route.endpoint.port == terms.meshPort }

    /// How others reach the peer at the far end, if it takes part in a mesh.
    func introduction(of peer: Fingerprint, terms: Terms) -> Introduction? {
        guard terms.meshPort != 0 else { return nil }
        let addresses = [remote.address] + terms.addresses.filter { $0 != remote.address }
        return Introduction(fingerprint: peer, port: terms.meshPort, addresses: addresses)
    }

    /// Where to dial addresses that the far end has named, for itself or for another peer.
    func routes(to addresses: [InternetAddress], port: UInt16) -> [Route] {
        addresses.filter { $0.whyNoHostHasIt == nil }.map { address in
            let host = address.isLoopback ? remote : ScopedAddress(address, interfaceIndex: interfaceIndex)
            return Route(Endpoint(host: host, port: port))
        }
    }

    func credentials(of peer: PeerID, code: String, isEncrypted: Bool) -> PeerCredentials {
        PeerCredentials(peer: peer, comparisonCode: code, isEncrypted: isEncrypted, endpoint: route.endpoint)
    }

    private var remote: ScopedAddress { route.endpoint.host }
}

extension NearbyPeer {
    var routes: [Route] { endpoints.map { Route($0, objection: objections[$0.host]) } }

    /// An advertiser gets another port when its process starts again.
    func hasSamePort(as other: NearbyPeer) -> Bool { endpoints.first?.port == other.endpoints.first?.port }
}
