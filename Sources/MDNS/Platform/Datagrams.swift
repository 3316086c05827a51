import VicinityLibc

/// Where a datagram came from and how it arrived.
package struct DatagramInfo: Sendable {
    package var count: Int
    package var source: Endpoint
    /// The address that it was sent to, after `enablePacketInfo`.
    package var destination: InternetAddress?
    /// The interface that it arrived on, after `enablePacketInfo`; otherwise 0.
    package var interfaceIndex: UInt32 = 0
    /// Whether it was longer than the buffer.
    package var isTruncated: Bool
}

/// The parts of the control-message interface that Swift does not import: macros, and `in6_pktinfo`.
private enum Control {
    struct IPv6PacketInfo {
        var address: in6_addr
        var interfaceIndex: UInt32
    }

    typealias Storage = (UInt64, UInt64, UInt64, UInt64, UInt64, UInt64, UInt64, UInt64)

    #if canImport(Darwin)
    static let alignment: Int = 4
    static let receiveIPv6PacketInfo: CInt = 61
    static let ipv6PacketInfo: CInt = 46
    #else
    static let alignment: Int = MemoryLayout<Int>.size
    static let receiveIPv6PacketInfo: CInt = IPV6_RECVPKTINFO
    static let ipv6PacketInfo: CInt = IPV6_PKTINFO
    #endif

    static var headerSize: Int { aligned(MemoryLayout<cmsghdr>.size) }

    static func aligned(_ size: Int) -> Int { (size + alignment - 1) & ~(alignment - 1) }

    static func read(_ control: UnsafeRawBufferPointer, into info: inout DatagramInfo) {
        var offset: Int = 0
        while offset + headerSize <= control.count {
            let header: cmsghdr = control.loadUnaligned(fromByteOffset: offset, as: cmsghdr.self)
            let (length, body) = (Int(header.cmsg_len), offset + headerSize)
            guard length >= headerSize, offset + length <= control.count else { return }
            let bodySize: Int = length - headerSize
            switch (header.cmsg_level, header.cmsg_type) {
            case (CInt(IPPROTO_IP), IP_PKTINFO) where bodySize >= MemoryLayout<in_pktinfo>.size:
                let packet: in_pktinfo = control.loadUnaligned(fromByteOffset: body, as: in_pktinfo.self)
                (info.destination, info.interfaceIndex) = (InternetAddress(packet.ipi_addr), UInt32(packet.ipi_ifindex))
            case (CInt(IPPROTO_IPV6), ipv6PacketInfo) where bodySize >= MemoryLayout<IPv6PacketInfo>.size:
                let packet: IPv6PacketInfo = control.loadUnaligned(fromByteOffset: body, as: IPv6PacketInfo.self)
                (info.destination, info.interfaceIndex) = (InternetAddress(packet.address), packet.interfaceIndex)
            default:
                break
            }
            offset += aligned(length)
        }
    }

    /// Writes one packet-info message and gives its size.
    static func write(source: InternetAddress, interfaceIndex: UInt32, to control: UnsafeMutableRawBufferPointer) -> Int
    {
        func store<Body>(_ body: Body, level: CInt, type: CInt) -> Int {
            var header: cmsghdr = cmsghdr()
            header.cmsg_len = numericCast(headerSize + MemoryLayout<Body>.size)
            (header.cmsg_level, header.cmsg_type) = (level, type)
            control.storeBytes(of: header, as: cmsghdr.self)
            control.storeBytes(of: body, toByteOffset: headerSize, as: Body.self)
            return headerSize + aligned(MemoryLayout<Body>.size)
        }
        if source.family == .ipv6 {
            let packet: IPv6PacketInfo = IPv6PacketInfo(address: source.systemIPv6, interfaceIndex: interfaceIndex)
            return store(packet, level: CInt(IPPROTO_IPV6), type: ipv6PacketInfo)
        }
        var packet: in_pktinfo = in_pktinfo()
        (packet.ipi_ifindex, packet.ipi_spec_dst) = (.init(truncatingIfNeeded: interfaceIndex), source.systemIPv4)
        return store(packet, level: CInt(IPPROTO_IP), type: IP_PKTINFO)
    }
}

extension Socket {
    /// Makes `receiveDatagram` report the destination address and the interface.
    package func enablePacketInfo() throws(SystemError) {
        if family == .ipv4 { return try enable(IP_PKTINFO, level: CInt(IPPROTO_IP)) }
        try enable(Control.receiveIPv6PacketInfo, level: CInt(IPPROTO_IPV6))
    }

    /// Gives `nil` when nothing is waiting.
    package func receiveDatagram(into buffer: UnsafeMutableRawBufferPointer) throws(SystemError) -> DatagramInfo? {
        var storage: Control.Storage = (0, 0, 0, 0, 0, 0, 0, 0)
        var vector: iovec = iovec(iov_base: buffer.baseAddress, iov_len: buffer.count)
        var info: DatagramInfo?
        _ = try nonBlockingCall("recvmsg") { () -> Int in
            withUnsafeMutableBytes(of: &storage) { control in
                var header: msghdr = msghdr()
                (header.msg_control, header.msg_controllen) = (control.baseAddress, numericCast(control.count))
                let (count, source) = Endpoint.filled { address, length in
                    withUnsafeMutablePointer(to: &vector) { vector in
                        (header.msg_name, header.msg_namelen) = (UnsafeMutableRawPointer(address), length)
                        (header.msg_iov, header.msg_iovlen) = (vector, 1)
                        return recvmsg(descriptor, &header, 0)
                    }
                }
                guard count >= 0, let source else { return count }
                let isTruncated: Bool = header.msg_flags & CInt(MSG_TRUNC) != 0
                var received: DatagramInfo = DatagramInfo(count: count, source: source, isTruncated: isTruncated)
                Control.read(
                    UnsafeRawBufferPointer(rebasing: control.prefix(Int(header.msg_controllen))), into: &received)
                info = received
                return count
            }
        }
        return info
    }

    /// Sends one datagram on a connected socket. One for which there is no room is lost, as the network might lose it.
    package func sendDatagram(_ bytes: UnsafeRawBufferPointer) throws(SystemError) {
        // Darwin says ENOBUFS when the interface's queue is full.
        do { _ = try send(bytes) } catch { if error.code != ENOBUFS { throw error } }
    }

    /// Sends one datagram, from a chosen address or through a chosen interface if given. Gives `false` when the
    /// send buffer is full.
    @discardableResult
    package func sendDatagram(
        _ bytes: UnsafeRawBufferPointer, to destination: Endpoint, from source: InternetAddress? = nil,
        interfaceIndex: UInt32 = 0
    ) throws(SystemError) -> Bool {
        #if canImport(Darwin)
        // Darwin ignores an IPv4 source beside an interface. Given the source alone, it takes that address's interface.
        let prefersSource: Bool = family == .ipv4 && source != nil && !destination.host.address.isMulticast
        let interfaceIndex: UInt32 = prefersSource ? 0 : interfaceIndex
        #endif
        var storage: Control.Storage = (0, 0, 0, 0, 0, 0, 0, 0)
        var vector: iovec = iovec(iov_base: UnsafeMutableRawPointer(mutating: bytes.baseAddress), iov_len: bytes.count)
        let sent: Int? = try nonBlockingCall("sendmsg") {
            withUnsafeMutableBytes(of: &storage) { control in
                var header: msghdr = msghdr()
                if source != nil || interfaceIndex != 0 {
                    let size: Int = Control.write(
                        source: source ?? .unspecified(family), interfaceIndex: interfaceIndex, to: control)
                    (header.msg_control, header.msg_controllen) = (control.baseAddress, numericCast(size))
                }
                return destination.withSocketAddress { address, length in
                    withUnsafeMutablePointer(to: &vector) { vector in
                        (header.msg_name, header.msg_namelen) = (UnsafeMutableRawPointer(mutating: address), length)
                        (header.msg_iov, header.msg_iovlen) = (vector, 1)
                        return sendmsg(descriptor, &header, Self.sendFlags)
                    }
                }
            }
        }
        return sent != nil
    }
}
