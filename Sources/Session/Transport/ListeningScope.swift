/// Where a port listens, and whom it serves.
struct ListeningScope: Sendable {
    /// Only its interfaces and families count.
    var network: MDNSEngine.Configuration = MDNSEngine.Configuration()
    var allowsPublicAddresses: Bool = false

    /// Loopback always counts, since programs on this machine can reach its other addresses anyway.
    func includes(_ interface: NetworkInterface) -> Bool {
        interface.isLoopback
            || network.interfaces?.contains(interface.name) != false && !network.excludes(interface.name)
    }

    /// The addresses of the interface at which a port listens.
    func addresses(of interface: NetworkInterface) -> [ScopedAddress] {
        guard interface.isUp, includes(interface) else { return [] }
        return interface.addresses.filter { network.families.contains($0.address.family) }.map {
            ScopedAddress($0.address, interfaceIndex: interface.index)
        }
    }

    /// What to bind to. Unless interfaces are chosen, that is each family as a whole.
    func bindings(among interfaces: [NetworkInterface]) -> [ScopedAddress] {
        if network.choosesInterfaces { return interfaces.flatMap(addresses) }
        return InternetAddress.Family.allCases.filter(network.families.contains).map { ScopedAddress(.unspecified($0)) }
    }
}
