import VicinityLibc

/// One of the system's interfaces, as it was when listed.
package struct NetworkInterface: Hashable, Sendable {
    package struct Address: Hashable, Sendable {
        package let address: InternetAddress
        package let prefixLength: Int

        package init(_ address: InternetAddress, prefixLength: Int) {
            self.address = address
            self.prefixLength = prefixLength
        }

        package func sharesPrefix(with other: InternetAddress) -> Bool {
            let (high, low): (UInt64, UInt64) = (address.high ^ other.high, address.low ^ other.low)
            let equalBits: Int = high != 0 ? high.leadingZeroBitCount : 64 + low.leadingZeroBitCount
            return address.family == other.family && equalBits - (address.family == .ipv4 ? 96 : 0) >= prefixLength
        }

        /// A subnet of one or two addresses has none for broadcasts (RFC 3021).
        package func isBroadcast(_ other: InternetAddress) -> Bool {
            guard other.family == .ipv4, prefixLength < 31, sharesPrefix(with: other) else { return false }
            return (~other.low).trailingZeroBitCount >= 32 - prefixLength
        }
    }

    package let index: UInt32
    package let name: String
    package var mtu: Int
    /// The addresses that can be used now: none that is still being checked for duplicates, or that failed the check.
    package var addresses: [Address] = []
    package let isUp: Bool
    package let hasCarrier: Bool
    package let isLoopback: Bool
    package let supportsMulticast: Bool
    package let isPointToPoint: Bool
    /// Whether Darwin lists it as peer-to-peer Wi-Fi, or as a link to a watch or to a chip such as a Mac's T2.
    var hasReservedType: Bool = false
    /// Whether a bridge or bond takes all that arrives on it, so that its own addresses cannot be reached.
    package var isPort: Bool = false
    /// The prefixes that are reached here without a router, if the listing asked for them.
    package var onLinkPrefixes: [Address] = []

    /// Whether the system keeps it for itself, as it does Apple's peer-to-peer Wi-Fi. The names serve where there is no type.
    package var isReserved: Bool { hasReservedType || name.hasPrefix("awdl") || name.hasPrefix("llw") }

    /// `flags` are the system's `IFF_` bits.
    package init(index: UInt32, name: String, mtu: Int, flags: UInt32) {
        func has(_ flag: some BinaryInteger) -> Bool { flags & UInt32(flag) != 0 }
        (self.index, self.name, self.mtu) = (index, name, mtu)
        (isUp, hasCarrier, isLoopback) = (has(IFF_UP), has(IFF_RUNNING), has(IFF_LOOPBACK))
        (supportsMulticast, isPointToPoint) = (has(IFF_MULTICAST), has(IFF_POINTOPOINT))
    }
}
