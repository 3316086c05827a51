import Testing
import VicinityLibc

@testable import Session

struct ListeningTests {
    private static func interface(_ index: UInt32, _ name: String, _ prefixes: String..., routes: [String] = [])
        -> NetworkInterface
    {
        func parse(_ text: String) -> NetworkInterface.Address {
            let parts = text.split(separator: "/")
            return NetworkInterface.Address(InternetAddress(String(parts[0]))!, prefixLength: Int(parts[1])!)
        }
        let flags = UInt32(IFF_UP) | (name == "lo" ? UInt32(IFF_LOOPBACK) : 0)
        var interface = NetworkInterface(index: index, name: name, mtu: 1500, flags: flags)
        interface.addresses = prefixes.map(parse)
        interface.onLinkPrefixes = routes.map(parse)
        return interface
    }

    private let interfaces = [
        interface(1, "lo", "127.0.0.1/8"),
        interface(2, "eth0", "11.1.1.5/24", "2a00:1::5/128", routes: ["2a00:1::/64"]),
        interface(3, "wg0", "10.8.0.2/32", routes: ["0.0.0.0/1", "128.0.0.0/1", "2000::/3"]),
    ]

    private func serves(_ source: String, scope: ListeningScope = ListeningScope()) -> Bool {
        var filter = SourceFilter(scope) { interfaces }
        return filter.serves(InternetAddress(source)!, at: .zero)
    }

    @Test(arguments: [
        "10.255.255.255", "172.16.0.1", "172.31.255.255", "192.168.7.1", "100.64.0.1", "100.127.255.255", "127.9.9.9",
        "169.254.3.3", "192.0.2.1", "198.51.100.1", "203.0.113.255", "198.19.0.1", "::1", "fe80::1", "fc00::1",
        "fdff::1", "2001:db8:ffff::1", "3fff:fff::1", "11.1.1.200", "2a00:1::77",
    ])
    func privateDocumentationAndOnLinkAddressesAreServed(source: String) { #expect(serves(source)) }

    @Test(arguments: [
        "11.0.0.0", "11.1.2.5", "172.15.255.255", "172.32.0.0", "192.169.0.1", "100.63.255.255", "100.128.0.0",
        "192.0.3.1", "203.0.114.1", "2001:db9::1", "3fff:1000::1", "2a00:1:0:1::77", "64:ff9b::a00:1", "fe00::1",
    ])
    func aPublicAddressOffTheLinkIsServedOnlyOnRequest(source: String) {
        #expect(!serves(source))
        #expect(serves(source, scope: ListeningScope(allowsPublicAddresses: true)))
    }

    @Test func aFloodCostsOneListingASecondAndOneWarningAMinute() {
        var (listings, warnings) = (0, 0)
        var filter = SourceFilter(ListeningScope()) {
            listings += 1
            return []
        }
        let source = InternetAddress("11.0.0.1")!
        for now in (0..<900).map({ Instant.zero + .milliseconds($0 * 100) }) where !filter.serves(source, at: now) {
            if filter.warning(about: source, at: now) != nil { warnings += 1 }
        }
        #expect(listings == 90)
        #expect(warnings == 2)
    }

    @Test func aPortIsBoundToTheChosenInterfacesAndToLoopback() {
        var scope = ListeningScope()
        var bound: [String] { scope.bindings(among: interfaces).map(\.description) }
        #expect(bound == ["0.0.0.0", "::"])
        scope.network.interfaces = ["eth0", "absent0"]
        #expect(bound == ["127.0.0.1", "11.1.1.5", "2a00:1::5"])
        (scope.network.interfaces, scope.network.excludedInterfaces) = (nil, ["eth*"])
        #expect(bound == ["127.0.0.1", "10.8.0.2"])
        (scope.network.excludedInterfaces, scope.network.families) = ([], [.ipv6])
        #expect(bound == ["::"])
    }

    @Test func anAdvertiserTakesItsInterfacesFromItsDiscovery() async throws {
        var configuration = MDNSEngine.Configuration()
        (configuration.interfaces, configuration.families) = (["absent0"], [.ipv4])
        let peer = LocalPeer(
            identity: try PeerIdentity(displayName: "alice"),
            discovery: MulticastDiscovery(configuration: configuration))
        let advertiser = PeerAdvertiser(unlisted: peer)
        try advertiser.start()
        #expect(advertiser.endpoints.map(\.host.description) == ["127.0.0.1"])
        await advertiser.close()
    }
}
