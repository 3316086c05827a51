import VicinityLibc

/// A UDP socket on a shared port that is a member of one multicast group on any number of interfaces.
package final class GroupSocket {
    private static let bufferBytes: CInt = 4 << 20

    package let socket: Socket
    private let group: InternetAddress
    /// Sockets that exist to hold the memberships past the system's limit for one socket (20 on Linux).
    private var extraHolders: [Socket] = []
    private var holders: [UInt32: Socket] = [:]

    /// Whether some socket is bound to the port already (RFC 6762 §15.1).
    package static func isPortTaken(_ port: UInt16, family: InternetAddress.Family) -> Bool {
        guard let trial = try? Socket(.datagram, family: family) else { return false }
        defer { trial.close() }
        do { try trial.bind(to: Endpoint(.unspecified(family), port: port)) } catch { return error.isAddressInUse }
        return false
    }

    package init(group: InternetAddress, port: UInt16) throws(SystemError) {
        let socket: Socket = try Socket(.datagram, family: group.family)
        try socket.orClose { () throws(SystemError) in
            try Self.configure(socket)
            try Self.bind(socket, port: port)
        }
        (self.socket, self.group) = (socket, group)
    }

    package var memberships: [UInt32] { Array(holders.keys) }

    package func join(_ interface: UInt32) throws(SystemError) {
        guard holders[interface] == nil else { return }
        for holder in [socket] + extraHolders {
            do {
                try setMembership(true, of: holder, on: interface)
                holders[interface] = holder
                return
            } catch {
                guard [ENOBUFS, ENOMEM, ETOOMANYREFS].contains(error.code) else { throw error }
            }
        }
        #if canImport(Darwin)
        // Darwin delivers only to the member socket itself, and its limit is in the thousands.
        throw SystemError(call: "setsockopt", code: ETOOMANYREFS)
        #else
        // Linux delivers a group's datagrams to every socket on the port, whichever socket joined.
        let holder: Socket = try Socket(.datagram, family: group.family)
        try holder.orClose { () throws(SystemError) in try setMembership(true, of: holder, on: interface) }
        extraHolders.append(holder)
        holders[interface] = holder
        #endif
    }

    package func leave(_ interface: UInt32) {
        if let holder = holders.removeValue(forKey: interface) { try? setMembership(false, of: holder, on: interface) }
    }

    package func send(
        _ bytes: [UInt8], to destination: Endpoint, from source: InternetAddress?, through interface: UInt32
    ) throws(SystemError) {
        #if canImport(Darwin)
        if group.family == .ipv4, destination.host.address.isMulticast {
            try socket.setOption(IP_MULTICAST_IFINDEX, level: IPPROTO_IP, to: interface)
        }
        #endif
        let wasSent: Bool = try bytes.withUnsafeBytes { bytes in
            Result { () throws(SystemError) in
                try socket.sendDatagram(bytes, to: destination, from: source, interfaceIndex: interface)
            }
        }.get()
        if !wasSent { throw SystemError(call: "sendmsg", code: ENOBUFS) }
    }

    package func close() {
        for holder in [socket] + extraHolders { holder.close() }
    }

    private static func bind(_ socket: Socket, port: UInt16) throws(SystemError) {
        let endpoint: Endpoint = Endpoint(.unspecified(socket.family), port: port)
        try socket.enable(SO_REUSEADDR, level: SOL_SOCKET)
        try socket.enable(SO_REUSEPORT, level: SOL_SOCKET)
        // Another program's `isPortTaken` holds the port for an instant without sharing it.
        for _ in 0..<20 {
            do { return try socket.bind(to: endpoint) } catch {
                guard error.isAddressInUse else { throw error }
                usleep(5000)
            }
        }
        try socket.bind(to: endpoint)
    }

    private static func configure(_ socket: Socket) throws(SystemError) {
        try socket.enablePacketInfo()
        // RFC 6762 §11
        if socket.family == .ipv4 {
            try socket.setOption(IP_TTL, level: CInt(IPPROTO_IP), to: CInt(255))
            try socket.setOption(IP_MULTICAST_TTL, level: CInt(IPPROTO_IP), to: UInt8(255))
        } else {
            try socket.setOption(IPV6_UNICAST_HOPS, level: CInt(IPPROTO_IPV6), to: CInt(255))
            try socket.setOption(IPV6_MULTICAST_HOPS, level: CInt(IPPROTO_IPV6), to: CInt(255))
        }
        socket.requestReceiveBuffer(bytes: bufferBytes)
        try? socket.setOption(SO_SNDBUF, level: SOL_SOCKET, to: bufferBytes)
        #if !canImport(Darwin)
        // With the privilege for it, this passes the system-wide cap.
        try? socket.setOption(SO_RCVBUFFORCE, level: SOL_SOCKET, to: bufferBytes)
        #endif
    }

    private func setMembership(_ isMember: Bool, of holder: Socket, on interface: UInt32) throws(SystemError) {
        if group.family == .ipv6 {
            let request: ipv6_mreq = ipv6_mreq(ipv6mr_multiaddr: group.systemIPv6, ipv6mr_interface: interface)
            let option: CInt = isMember ? IPV6_JOIN_GROUP : IPV6_LEAVE_GROUP
            return try holder.setOption(option, level: CInt(IPPROTO_IPV6), to: request)
        }
        #if canImport(Darwin)
        // Darwin's IP_ADD_MEMBERSHIP knows an interface only by its address.
        var request: group_req = group_req()
        request.gr_interface = interface
        Endpoint(group, port: 0).withSocketAddress { address, length in
            withUnsafeMutableBytes(of: &request.gr_group) {
                $0.copyMemory(from: UnsafeRawBufferPointer(start: address, count: Int(length)))
            }
        }
        try holder.setOption(isMember ? MCAST_JOIN_GROUP : MCAST_LEAVE_GROUP, level: IPPROTO_IP, to: request)
        #else
        let request: ip_mreqn = ip_mreqn(
            imr_multiaddr: group.systemIPv4, imr_address: in_addr(), imr_ifindex: CInt(truncatingIfNeeded: interface))
        try holder.setOption(isMember ? IP_ADD_MEMBERSHIP : IP_DROP_MEMBERSHIP, level: CInt(IPPROTO_IP), to: request)
        #endif
    }
}
