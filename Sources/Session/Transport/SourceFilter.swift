/// Keeps the internet away from a port: a public address is served only if it is on one of this machine's links.
struct SourceFilter {
    /// The ranges that the internet does not route, besides loopback and link-local.
    private static let unroutedRanges: [NetworkInterface.Address] = [
        ("10.0.0.0", 8), ("172.16.0.0", 12), ("192.168.0.0", 16),  // Private (RFC 1918)
        ("100.64.0.0", 10),  // Behind a carrier's NAT, and in overlay networks (RFC 6598)
        ("192.0.2.0", 24), ("198.51.100.0", 24), ("203.0.113.0", 24),  // Documentation (RFC 5737)
        ("198.18.0.0", 15),  // Benchmarks (RFC 2544)
        ("fc00::", 7),  // Unique local (RFC 4193)
        ("2001:db8::", 32), ("3fff::", 20),  // Documentation (RFC 3849, RFC 9637)
    ].compactMap { text, length in InternetAddress(text).map { NetworkInterface.Address($0, prefixLength: length) } }
    /// A VPN routes halves of the internet to its interface, which does not make them neighbours.
    private static let shortestLinkPrefix: Int = 8
    /// A flood must cost neither a listing of the interfaces nor a line of the log for each packet.
    private static let listingLifetime: TimeSpan = .seconds(1)
    private static let warningInterval: TimeSpan = .seconds(60)

    private let scope: ListeningScope
    private let listInterfaces: () -> [NetworkInterface]
    private var links: (prefixes: [NetworkInterface.Address], expiry: Instant)?
    private var nextWarning: Instant = .zero

    init(
        _ scope: ListeningScope,
        listInterfaces: @escaping () -> [NetworkInterface] = { (try? NetworkInterface.all(withPrefixes: true)) ?? [] }
    ) {
        self.scope = scope
        self.listInterfaces = listInterfaces
    }

    mutating func serves(_ source: InternetAddress, at now: Instant) -> Bool {
        if scope.allowsPublicAddresses || source.isLoopback || source.isLinkLocal { return true }
        if Self.unroutedRanges.contains(where: { $0.sharesPrefix(with: source) }) { return true }
        if links?.expiry ?? now <= now {
            let prefixes = listInterfaces().filter(\.isUp).flatMap { $0.addresses + $0.onLinkPrefixes }
            links = (prefixes.filter { $0.prefixLength >= Self.shortestLinkPrefix }, now + Self.listingLifetime)
        }
        return links?.prefixes.contains { $0.sharesPrefix(with: source) } == true
    }

    /// What to log about a source that is not served, unless another was logged within a minute.
    mutating func warning(about source: InternetAddress, at now: Instant) -> String? {
        guard now >= nextWarning else { return nil }
        nextWarning = now + Self.warningInterval
        return "refused \(source), a public address that is not on this machine's networks"
    }
}
