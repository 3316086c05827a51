import MDNS

enum InterfaceCheck {
    static func findings(for interfaces: [NetworkInterface], _ configuration: MDNSEngine.Configuration) -> [Finding] {
        let wanted: [NetworkInterface] = interfaces.filter {
            configuration.interfaces?.contains($0.name) ?? !$0.isLoopback
        }
        let usable: [NetworkInterface] = wanted.filter { $0.whyUnusable(configuration) == nil }
        let missing: [Finding] = (configuration.interfaces ?? []).filter { !interfaces.map(\.name).contains($0) }.map {
            let remedy: String = "This machine has \(interfaces.map(\.name).listed("and"))."
            return Finding(.interfaces, .failed, "there is no interface named '\($0)'", remedy: remedy)
        }
        guard !wanted.isEmpty || !missing.isEmpty else {
            let remedy: String = "Join a network. In a container, use the host's network."
            let detail: String = "there is only loopback, so only programs on this machine can be found"
            return [Finding(.interfaces, .failed, detail, remedy: remedy)]
        }
        return missing
            + wanted.map { interface in
                guard let reason = interface.whyUnusable(configuration) else {
                    let addresses: [String] = interface.addresses.map(\.address.description)
                    return Finding(.interfaces, .ok, "\(interface.name) has \(addresses.listed("and"))")
                }
                let detail: String = "\(interface.name) is not used: \(reason)"
                guard usable.isEmpty || configuration.interfaces != nil else {
                    return Finding(.interfaces, .skipped, detail)
                }
                let isExcluded: Bool = configuration.excludes(interface.name)
                let remedy: String = isExcluded ? "Leave out --exclude-interface." : remedy(for: interface)
                return Finding(.interfaces, .failed, detail, remedy: remedy)
            }
    }

    private static func remedy(for interface: NetworkInterface) -> String {
        if interface.isPort { return "Give the bridge or bond an address, and bring it up." }
        if interface.isReserved { return "Join a network." }
        if !interface.isUp { return "Bring it up: ip link set \(interface.name) up" }
        if !interface.hasCarrier { return "Plug its cable in, or join the Wi-Fi network." }
        if interface.isPointToPoint { return "A tunnel carries no mDNS. Use 'peertool connect --address' across it." }
        if !interface.supportsMulticast { return "Turn multicast on: ip link set \(interface.name) multicast on" }
        return "Give it an address, by DHCP or by hand, or leave out -4 and -6."
    }
}
