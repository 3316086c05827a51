/// A host name to publish, with or without services that point at it.
public struct HostDescription: Hashable, Sendable {
    /// The name, such as `nas`, `nas.local` or `wiki.nas.local`.
    public var name: String
    /// The addresses that it stands for. Without any it names this machine, and follows each interface's addresses.
    public var addresses: [InternetAddress]
    /// What to do when another machine has the name. A renamed `nas` becomes `nas-2`.
    public var onConflict: ServiceDescription.ConflictPolicy

    /// Creates a description.
    public init(
        name: String, addresses: [InternetAddress] = [], onConflict: ServiceDescription.ConflictPolicy = .rename
    ) {
        self.name = name
        self.addresses = addresses
        self.onConflict = onConflict
    }

    /// Makes the checks that publishing makes, without an engine.
    package func validate() throws(MDNSError) { _ = try checkedName() }

    package func checkedName() throws(MDNSError) -> DNSName {
        for address in addresses {
            guard let reason = address.whyNoHostHasIt else { continue }
            throw .invalid("\(address) cannot be the address of a host: \(reason)")
        }
        return try DNSName(host: name)
    }
}
