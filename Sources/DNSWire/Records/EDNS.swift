/// One option of an OPT record (RFC 6891 §6.1.2).
public struct EDNSOption: Hashable, Sendable {
    /// The number of the option; 4 is the Owner option that Apple's devices send.
    public var code: UInt16
    /// The content of the option.
    public var data: [UInt8]

    /// Creates an option.
    public init(code: UInt16, data: [UInt8]) {
        (self.code, self.data) = (code, data)
    }
}

/// What an OPT record holds where other records have a class and a TTL (RFC 6891 §6.1.3).
public struct EDNSHeader: Hashable, Sendable {
    /// The largest datagram that the sender can take.
    public var udpPayloadSize: UInt16
    /// The upper eight bits of the response code.
    public var extendedResponseCode: UInt8
    /// The version of EDNS.
    public var version: UInt8
    /// The DNSSEC OK bit (the top one) and the reserved bits.
    public var flags: UInt16

    /// Creates the fixed fields of an OPT record.
    public init(udpPayloadSize: UInt16, extendedResponseCode: UInt8 = 0, version: UInt8 = 0, flags: UInt16 = 0) {
        (self.udpPayloadSize, self.extendedResponseCode) = (udpPayloadSize, extendedResponseCode)
        (self.version, self.flags) = (version, flags)
    }
}

extension ResourceRecord {
    /// Creates an OPT record.
    public init(edns: EDNSHeader, options: [EDNSOption] = []) {
        let ttl: UInt32 = UInt32(edns.extendedResponseCode) << 24 | UInt32(edns.version) << 16 | UInt32(edns.flags)
        self.init(name: .root, ttl: ttl, data: .opt(options))
        classField = edns.udpPayloadSize
    }

    /// The meaning of an OPT record's class and TTL fields, or `nil` for any other type.
    public var edns: EDNSHeader? {
        guard type == .opt else { return nil }
        return EDNSHeader(
            udpPayloadSize: classField, extendedResponseCode: UInt8(ttl >> 24),
            version: UInt8(truncatingIfNeeded: ttl >> 16), flags: UInt16(truncatingIfNeeded: ttl))
    }
}
