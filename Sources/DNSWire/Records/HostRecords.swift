/// Where a service runs (RFC 2782).
public struct SRVRecord: Hashable, Sendable {
    /// The host that serves it.
    public var target: DNSName
    /// The port on that host.
    public var port: UInt16
    /// Lower values are tried first.
    public var priority: UInt16
    /// The share of clients among targets of one priority.
    public var weight: UInt16

    /// Creates the data of an SRV record.
    public init(priority: UInt16 = 0, weight: UInt16 = 0, port: UInt16, target: DNSName) {
        (self.priority, self.weight, self.port, self.target) = (priority, weight, port, target)
    }
}

/// A host's hardware and operating system (RFC 1035 §3.3.2).
public struct HINFORecord: Hashable, Sendable {
    /// The kind of processor.
    public let cpu: [UInt8]
    /// The operating system.
    public let operatingSystem: [UInt8]

    /// Creates the data of an HINFO record, or `nil` if either string has more than 255 bytes.
    public init?(cpu: [UInt8], operatingSystem: [UInt8]) {
        guard cpu.count <= 255, operatingSystem.count <= 255 else { return nil }
        self.init(validCPU: cpu, operatingSystem: operatingSystem)
    }

    init(validCPU: [UInt8], operatingSystem: [UInt8]) {
        (cpu, self.operatingSystem) = (validCPU, operatingSystem)
    }
}

/// The start of a zone of authority (RFC 1035 §3.3.13).
public struct SOARecord: Hashable, Sendable {
    /// The zone's primary name server.
    public var primaryServer: DNSName
    /// The mailbox of whoever runs the zone.
    public var mailbox: DNSName
    /// The version of the zone.
    public var serial: UInt32
    /// Seconds between a secondary server's checks.
    public var refresh: UInt32
    /// Seconds before a failed check is repeated.
    public var retry: UInt32
    /// Seconds after which an unchecked copy of the zone is void.
    public var expire: UInt32
    /// Seconds that a negative answer may be cached.
    public var minimum: UInt32

    /// Creates the data of an SOA record.
    public init(
        primaryServer: DNSName, mailbox: DNSName, serial: UInt32, refresh: UInt32, retry: UInt32, expire: UInt32,
        minimum: UInt32
    ) {
        (self.primaryServer, self.mailbox, self.serial) = (primaryServer, mailbox, serial)
        (self.refresh, self.retry, self.expire, self.minimum) = (refresh, retry, expire, minimum)
    }
}
