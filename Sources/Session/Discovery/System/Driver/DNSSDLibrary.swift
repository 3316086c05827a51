/// The functions of dns_sd.h that we call, looked up on first use so that the package needs no headers to build.
struct DNSSDLibrary: Sendable {
    typealias Reference = OpaquePointer?
    typealias NewReference = UnsafeMutablePointer<OpaquePointer?>?
    typealias Flags = UInt32
    typealias Interface = UInt32
    typealias Code = Int32
    typealias Text = UnsafePointer<CChar>?
    typealias Bytes = UnsafeRawPointer?
    typealias Context = UnsafeMutableRawPointer?

    /// The texts are the name, the type and the domain.
    typealias RegisterReply = @convention(c) (Reference, Flags, Code, Text, Text, Text, Context) -> Void
    typealias BrowseReply = @convention(c) (Reference, Flags, Interface, Code, Text, Text, Text, Context) -> Void
    /// After the name come the record's type, class, length, data and TTL.
    typealias QueryReply =
        @convention(c) (Reference, Flags, Interface, Code, Text, UInt16, UInt16, UInt16, Bytes, UInt32, Context) -> Void

    /// Name, type, domain and host; then the port in network order, and the TXT record's length and data.
    typealias Register =
        @convention(c) @Sendable (
            NewReference, Flags, Interface, Text, Text, Text, Text, UInt16, UInt16, Bytes, RegisterReply?, Context
        ) -> Code
    /// Type and domain.
    typealias Browse =
        @convention(c) @Sendable (NewReference, Flags, Interface, Text, Text, BrowseReply?, Context) -> Code
    /// Name, type and class.
    typealias QueryRecord =
        @convention(c) @Sendable (NewReference, Flags, Interface, Text, UInt16, UInt16, QueryReply?, Context) -> Code
    /// The record, or none for the TXT record; then length, data and TTL.
    typealias UpdateRecord = @convention(c) @Sendable (Reference, OpaquePointer?, Flags, UInt16, Bytes, UInt32) -> Code
    /// Name, type, class, length and data.
    typealias ReconfirmRecord = @convention(c) @Sendable (Flags, Interface, Text, UInt16, UInt16, UInt16, Bytes) -> Code

    static let addFlag: Flags = 0x2
    static let anyInterface: Interface = 0

    let register: Register
    let browse: Browse
    let queryRecord: QueryRecord
    let updateRecord: UpdateRecord
    /// `nil` for Avahi, whose version does nothing but print a warning that cannot be turned off.
    let reconfirmRecord: ReconfirmRecord?
    let socketDescriptor: @convention(c) @Sendable (Reference) -> CInt
    let processResult: @convention(c) @Sendable (Reference) -> Code
    let deallocate: @convention(c) @Sendable (Reference) -> Void
}

extension DNSSDLibrary {
    #if canImport(Darwin)
    private static let path: String = "/usr/lib/libSystem.B.dylib"
    private static let advice: String = "use MulticastDiscovery"
    #else
    private static let path: String = "libdns_sd.so.1"
    private static let advice: String =
        "install avahi-daemon and libavahi-compat-libdnssd1 on Debian or Ubuntu, "
        + "or avahi and avahi-compat-libdns_sd on Fedora"
    #endif

    static func load() throws(SessionError) -> DNSSDLibrary {
        let library = try SharedLibrary([path]) { reason in
            SessionError(.network, "cannot load the system's Bonjour (\(reason)); \(advice)")
        }
        let setAvahiAllocator: UnsafeMutableRawPointer? = library.address(of: "avahi_set_allocator")
        if let setAvahiAllocator { AvahiAllocator.install(through: setAvahiAllocator) }
        let isAvahi: Bool = setAvahiAllocator != nil
        return try DNSSDLibrary(
            register: library.function("DNSServiceRegister"), browse: library.function("DNSServiceBrowse"),
            queryRecord: library.function("DNSServiceQueryRecord"),
            updateRecord: library.function("DNSServiceUpdateRecord"),
            reconfirmRecord: isAvahi ? nil : library.function("DNSServiceReconfirmRecord") as ReconfirmRecord,
            socketDescriptor: library.function("DNSServiceRefSockFD"),
            processResult: library.function("DNSServiceProcessResult"),
            deallocate: library.function("DNSServiceRefDeallocate"))
    }
}
