#if !canImport(Darwin)
import VicinityLibc

extension NetworkInterface {
    package static var loopbackCarriesIPv6Multicast: Bool { false }
    private static let mostOnLinkPrefixes: Int = 64

    /// Asks the kernel directly: `getifaddrs` gives neither the MTU nor whether an address is tentative.
    package static func all(withPrefixes: Bool = false) throws(SystemError) -> [NetworkInterface] {
        let netlink: Netlink = try Netlink(groups: 0)
        defer { netlink.close() }
        var interfaces: [NetworkInterface] = []
        try netlink.dump(Netlink.getLinks) { if let interface = NetworkInterface($0) { interfaces.append(interface) } }
        try netlink.dump(Netlink.getAddresses) { message in
            guard let (index, address) = message.usableAddress,
                let position = interfaces.firstIndex(where: { $0.index == index })
            else { return }
            interfaces[position].addresses.append(address)
        }
        // An IPv4 address has its subnet in its mask, unless that is /32.
        let hasBareIPv4: Bool = interfaces.flatMap(\.addresses).contains {
            $0.address.family == .ipv4 && $0.prefixLength == 32
        }
        for family in [AF_INET6] + (hasBareIPv4 ? [AF_INET] : []) where withPrefixes {
            // A kernel without IPv6 may refuse.
            try? netlink.dump(Netlink.getRoutes, family: family) { message in
                guard let (index, prefix) = message.onLinkPrefix,
                    let position = interfaces.firstIndex(where: { $0.index == index }),
                    interfaces[position].onLinkPrefixes.count < mostOnLinkPrefixes
                else { return }
                interfaces[position].onLinkPrefixes.append(prefix)
            }
        }
        return interfaces.sorted { $0.index < $1.index }
    }

    /// Reads an `ifinfomsg`.
    fileprivate init?(_ message: Netlink.Message) {
        let (headerSize, nameAttribute, mtuAttribute): (Int, UInt16, UInt16) = (16, 3, 4)
        guard message.body.count >= headerSize, message.body[0] == AF_UNSPEC else { return nil }
        let name: UnsafeRawBufferPointer? = message.attribute(nameAttribute, after: headerSize)
        let mtu: UnsafeRawBufferPointer? = message.attribute(mtuAttribute, after: headerSize)
        self.init(
            index: message.body.loadUnaligned(fromByteOffset: 4, as: UInt32.self),
            name: name.map { String(decoding: $0.prefix { $0 != 0 }, as: UTF8.self) } ?? "",
            mtu: mtu.flatMap { $0.count == 4 ? Int(clamping: $0.loadUnaligned(as: UInt32.self)) : nil } ?? 1500,
            flags: message.body.loadUnaligned(fromByteOffset: 8, as: UInt32.self))
        isPort = message.isOfPort
    }
}

extension Netlink.Message {
    /// Whether an `ifinfomsg` names a master. A VRF is one too, but leaves its members their addresses.
    fileprivate var isOfPort: Bool {
        let (headerSize, master, linkInfo, kindOfMaster): (Int, UInt16, UInt16, UInt16) = (16, 10, 18, 4)
        guard attribute(master, after: headerSize) != nil else { return false }
        let info: Self? = attribute(linkInfo, after: headerSize).map { Self(type: type, body: $0) }
        return info?.attribute(kindOfMaster, after: 0)?.elementsEqual("vrf\0".utf8) != true
    }

    /// Reads an `rtmsg` for a route without a gateway. A default route says nothing about who is near.
    fileprivate var onLinkPrefix: (interface: UInt32, prefix: NetworkInterface.Address)? {
        let (headerSize, unicast): (Int, UInt8) = (12, 1)
        let (destination, output, gateways): (UInt16, UInt16, [UInt16]) = (1, 4, [5, 18])
        guard body.count >= headerSize, body[1] > 0, body[7] == unicast,
            gateways.allSatisfy({ attribute($0, after: headerSize) == nil }),
            let index = attribute(output, after: headerSize), index.count == 4,
            let address = attribute(destination, after: headerSize).flatMap(InternetAddress.init(bytes:)),
            !address.isMulticast, !address.isLinkLocal
        else { return nil }
        return (index.loadUnaligned(as: UInt32.self), .init(address, prefixLength: Int(body[1])))
    }

    /// Reads an `ifaddrmsg`.
    fileprivate var usableAddress: (interface: UInt32, address: NetworkInterface.Address)? {
        let (headerSize, addressAttribute, localAttribute): (Int, UInt16, UInt16) = (8, 1, 2)
        let (optimistic, duplicate, tentative): (UInt8, UInt8, UInt8) = (0x04, 0x08, 0x40)
        guard body.count >= headerSize, body[0] == AF_INET || body[0] == AF_INET6, body[2] & duplicate == 0,
            body[2] & (tentative | optimistic) != tentative,
            // On a point-to-point link the plain address is the other end's.
            let bytes = attribute(localAttribute, after: headerSize) ?? attribute(addressAttribute, after: headerSize),
            let address = InternetAddress(bytes: bytes)
        else { return nil }
        return (body.loadUnaligned(fromByteOffset: 4, as: UInt32.self), .init(address, prefixLength: Int(body[1])))
    }
}

/// A descriptor that turns readable when an interface or an address changes.
package struct InterfaceMonitor {
    private let netlink: Netlink

    package init(followsPrefixes: Bool) throws(SystemError) {
        // The last two have a bit for IPv4 and one for IPv6.
        let (links, addresses, routes): (UInt32, UInt32, UInt32) = (0x1, 0x110, 0x440)
        netlink = try Netlink(groups: links | addresses | (followsPrefixes ? routes : 0))
        try? prepareForEventLoop(netlink.descriptor)
    }

    package var descriptor: CInt { netlink.descriptor }

    /// Reads the notifications, and notes the interfaces that were down at some point: a new list might not show it.
    /// Says whether any of them matters.
    package func drain(noting interrupted: inout Set<UInt32>) throws(SystemError) -> Bool {
        var matters = false
        func note(_ message: Netlink.Message) {
            let isRoute: Bool = message.type == Netlink.newRoute || message.type == Netlink.deletedRoute
            if !isRoute || message.onLinkPrefix != nil { matters = true }
            guard message.type == Netlink.newLink || message.type == Netlink.deletedLink,
                let interface = NetworkInterface(message)
            else { return }
            if message.type == Netlink.deletedLink || !interface.hasCarrier { interrupted.insert(interface.index) }
        }
        for _ in 0..<1024 {
            guard try netlink.receive(note) else { break }
        }
        return matters
    }

    package func close() { netlink.close() }
}
#endif
