/// An IPv4 or IPv6 packet, read as far as its fragment header or its transport protocol.
struct IPPacket {
    struct Fragment {
        let identification: UInt32
        let offset: Int
        let isLast: Bool
    }

    static var udp: UInt8 { 17 }

    let source: InternetAddress
    let destination: InternetAddress
    private(set) var nextHeader: UInt8
    private(set) var payload: ArraySlice<UInt8>
    /// Whether the capture holds less than the IP header's length.
    private(set) var isCutShort: Bool = false
    private(set) var fragment: Fragment?

    init?(_ bytes: ArraySlice<UInt8>) {
        let header: ByteCursor = ByteCursor(bytes)
        guard let first = bytes.first else { return nil }
        let (headerLength, totalLength): (Int, Int?)
        if first >> 4 == 4, let length = header.peek(UInt16.self, at: 2), let id = header.peek(UInt16.self, at: 4),
            let fragmentField = header.peek(UInt16.self, at: 6), let next = header.peek(UInt8.self, at: 9),
            let from = header.peek(UInt32.self, at: 12), let to = header.peek(UInt32.self, at: 16)
        {
            (source, destination, nextHeader) = (InternetAddress(ipv4: from), InternetAddress(ipv4: to), next)
            // Segmentation offload leaves the length zero.
            (headerLength, totalLength) = (Int(first & 0xf) * 4, length == 0 ? nil : Int(length))
            if fragmentField & 0x3fff != 0 {
                fragment = Fragment(
                    identification: UInt32(id), offset: Int(fragmentField & 0x1fff) * 8,
                    isLast: fragmentField & 0x2000 == 0)
            }
        } else if first >> 4 == 6, let length = header.peek(UInt16.self, at: 4),
            let next = header.peek(UInt8.self, at: 6), let from = header.ipv6Address(at: 8),
            let to = header.ipv6Address(at: 24)
        {
            (source, destination, nextHeader) = (from, to, next)
            (headerLength, totalLength) = (40, length == 0 ? nil : 40 + Int(length))
        } else {
            return nil
        }
        guard headerLength >= 20 else { return nil }
        isCutShort = bytes.count < totalLength ?? 0
        payload = bytes.prefix(totalLength ?? bytes.count).dropFirst(headerLength)
        skipExtensionHeaders()
    }

    /// The packet that this first fragment would be if `payload` had come in one piece.
    func reassembled(payload: ArraySlice<UInt8>) -> IPPacket {
        var whole: IPPacket = self
        (whole.payload, whole.fragment) = (payload, nil)
        whole.skipExtensionHeaders()
        return whole
    }

    /// The headers alone, which unlike the payload do not keep the capture's buffer alive.
    var withoutPayload: IPPacket {
        var head: IPPacket = self
        head.payload = []
        return head
    }

    /// The UDP datagram in an unfragmented packet, if either of its ports is the Multicast DNS port.
    var datagram: CapturedDatagram? {
        var cursor: ByteCursor = ByteCursor(payload)
        guard nextHeader == Self.udp, fragment == nil, let from = cursor.read(UInt16.self),
            let to = cursor.read(UInt16.self), from == CapturedDatagram.port || to == CapturedDatagram.port,
            let length = cursor.read(UInt16.self), length >= 8, cursor.skip(2)
        else { return nil }
        var datagram: CapturedDatagram = CapturedDatagram(
            source: .init(address: source, port: from), destination: .init(address: destination, port: to),
            payload: Array(cursor.rest.prefix(Int(length) - 8)))
        datagram.missingBytes = Int(length) - 8 - datagram.payload.count
        return datagram
    }

    private mutating func skipExtensionHeaders() {
        while fragment == nil, nextHeader != Self.udp {
            var cursor: ByteCursor = ByteCursor(payload)
            guard let next = cursor.read(UInt8.self), let size = cursor.read(UInt8.self) else { return }
            switch (nextHeader, source.family) {
            case (0, .ipv6), (43, .ipv6), (60, .ipv6):  // hop-by-hop options, routing, destination options
                guard cursor.skip(Int(size) * 8 + 6) else { return }
            case (51, _):  // authentication
                guard cursor.skip(Int(size) * 4 + 6) else { return }
            case (44, .ipv6):
                guard let field = cursor.read(UInt16.self), let id = cursor.read(UInt32.self) else { return }
                if field & 0xfff9 != 0 {
                    fragment = Fragment(identification: id, offset: Int(field & 0xfff8), isLast: field & 1 == 0)
                }
            default: return
            }
            (nextHeader, payload) = (next, cursor.rest)
        }
    }
}

extension ByteCursor {
    fileprivate func ipv6Address(at offset: Int) -> InternetAddress? {
        guard let high = peek(UInt64.self, at: offset), let low = peek(UInt64.self, at: offset + 8) else { return nil }
        return InternetAddress(high: high, low: low)
    }
}

extension CapturedDatagram {
    /// Finds the datagram in one whole frame of unknown link type, as people copy it out of Wireshark or tcpdump.
    package init?(frame: [UInt8]) {
        let linkTypes: [LinkType] = [.ethernet, .rawIP, .linuxCooked, .linuxCookedVersion2, LinkType(0)]
        let found: [CapturedDatagram] = linkTypes.compactMap {
            $0.ipPacket(in: frame[...]).flatMap(IPPacket.init)?.datagram
        }
        guard let first = found.first else { return nil }
        self = first
    }
}
