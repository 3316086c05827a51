#if canImport(Darwin)
import VicinityLibc

extension NetworkInterface {
    package static var loopbackCarriesIPv6Multicast: Bool { true }

    /// It gives no prefixes beyond those of the addresses: iOS ships no header for the routing table.
    package static func all(withPrefixes _: Bool = false) throws(SystemError) -> [NetworkInterface] {
        var list: UnsafeMutablePointer<ifaddrs>?
        try systemCall("getifaddrs") { getifaddrs(&list) }
        defer { freeifaddrs(list) }
        guard let list else { return [] }
        var interfaces: [String: NetworkInterface] = [:]
        for entry in sequence(first: list, next: { $0.pointee.ifa_next }).map(\.pointee) {
            let name: String = String(cString: entry.ifa_name)
            var interface: NetworkInterface =
                interfaces[name]
                ?? NetworkInterface(index: if_nametoindex(name), name: name, mtu: 1500, flags: entry.ifa_flags)
            if let raw = entry.ifa_addr, raw.pointee.sa_family == AF_LINK, let data = entry.ifa_data {
                interface.mtu = Int(data.loadUnaligned(as: if_data.self).ifi_mtu)
                interface.hasReservedType = hasReservedType(name)
            } else if let address = Address(entry), address.isAssigned(on: interface.index) {
                interface.addresses.append(address)
            }
            interfaces[name] = interface
        }
        return interfaces.values.sorted { $0.index < $1.index }
    }

    private static func hasReservedType(_ name: String) -> Bool {
        // SIOCGIFFUNCTIONALTYPE, a macro that Swift does not import.
        let getFunctionalType: UInt = 0xc020_69ad
        // IFRTYPE_FUNCTIONAL_WIFI_AWDL, _INTCOPROC, _COMPANIONLINK and _MANAGEMENT. Older SDKs lack the last.
        let reservedTypes: [UInt32] = [4, 6, 7, 8]
        guard let socket = try? Socket(.datagram, family: .ipv4) else { return false }
        defer { socket.close() }
        var request = ifreq()
        withUnsafeMutableBytes(of: &request.ifr_name) { $0.copyBytes(from: name.utf8.prefix($0.count - 1)) }
        return ioctl(socket.descriptor, getFunctionalType, &request) == 0
            && reservedTypes.contains(request.ifr_ifru.ifru_functional_type)
    }
}

extension NetworkInterface.Address {
    fileprivate init?(_ entry: ifaddrs) {
        guard let raw = entry.ifa_addr, var address = Endpoint(socketAddress: raw)?.host.address else { return nil }
        if address.family == .ipv6, address.isLinkLocal {
            // The kernel keeps the zone in the second group of the address.
            address = InternetAddress(high: address.high & ~(0xffff << 32), low: address.low)
        }
        // A mask is cut off after its last byte that is not zero.
        let maskBits: Int? = entry.ifa_netmask.map { mask in
            UnsafeRawBufferPointer(start: mask, count: Int(mask.pointee.sa_len))
                .dropFirst(address.family == .ipv4 ? 4 : 8).prefix(address.bytes.count)
                .reduce(0) { $0 + $1.nonzeroBitCount }
        }
        self.init(address, prefixLength: maskBits ?? address.bytes.count * 8)
    }

    /// A tentative or duplicate IPv6 address cannot be bound.
    fileprivate func isAssigned(on interface: UInt32) -> Bool {
        guard address.family == .ipv6, let trial = try? Socket(.datagram, family: .ipv6) else { return true }
        defer { trial.close() }
        return (try? trial.bind(to: Endpoint(address, port: 0, interfaceIndex: interface))) != nil
    }
}

/// A descriptor that turns readable when an interface or an address changes.
package struct InterfaceMonitor {
    package let descriptor: CInt

    package init(followsPrefixes _: Bool) throws(SystemError) {
        descriptor = try systemCall("socket") { socket(PF_ROUTE, SOCK_RAW, AF_UNSPEC) }
        try? prepareForEventLoop(descriptor)
    }

    /// Reads the notifications, and notes the interfaces that were down at some point: a new list might not show it.
    /// Says whether any of them may matter.
    package func drain(noting interrupted: inout Set<UInt32>) throws(SystemError) -> Bool {
        var mayMatter: Bool = false
        let buffer: UnsafeMutableRawBufferPointer = .allocate(byteCount: 2048, alignment: 4)
        defer { buffer.deallocate() }
        for _ in 0..<1024 {
            guard let count = try nonBlockingCall("recv", { recv(descriptor, buffer.baseAddress, buffer.count, 0) })
            else { break }
            // A socket that has been shut down stays readable, like a reclaimed one.
            guard count > 0 else { throw SystemError(call: "recv", code: ENOTCONN) }
            let message = RoutingMessage(UnsafeRawBufferPointer(rebasing: buffer[..<count]))
            if case .wentDown(let interface) = message { interrupted.insert(interface) }
            if message != .unrelated { mayMatter = true }
        }
        return mayMatter
    }

    package func close() { closeDescriptor(descriptor) }
}
#endif
