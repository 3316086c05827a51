import VicinityLibc

/// What a message on Darwin's routing socket says of interfaces. iOS does not ship the header with its layout.
enum RoutingMessage: Equatable, Sendable {
    /// Most are about routes, of which there is one for each neighbour, or about memberships of groups.
    case unrelated
    case changed
    case wentDown(interface: UInt32)

    init(_ bytes: UnsafeRawBufferPointer) {
        let (newAddress, deletedAddress, interfaceInfo): (UInt8, UInt8, UInt8) = (0xc, 0xd, 0xe)
        // Those of `if_msghdr`.
        let (typeOffset, flagsOffset, indexOffset): (Int, Int, Int) = (3, 8, 12)
        switch bytes.count >= indexOffset + 2 ? bytes[typeOffset] : 0 {
        case interfaceInfo
        where bytes.loadUnaligned(fromByteOffset: flagsOffset, as: CInt.self) & CInt(IFF_RUNNING) == 0:
            self = .wentDown(interface: UInt32(bytes.loadUnaligned(fromByteOffset: indexOffset, as: UInt16.self)))
        case newAddress, deletedAddress, interfaceInfo: self = .changed
        default: self = .unrelated
        }
    }
}
