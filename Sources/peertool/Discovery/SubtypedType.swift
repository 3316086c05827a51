import MDNS

/// A service type, with subtypes as dns-sd writes them, `_ipp._tcp,_a,_b`, or as Avahi does, `_a._sub._ipp._tcp`.
struct SubtypedType {
    let base: ServiceType
    private let written: [String]

    init(_ text: String, isLenient: Bool) throws(MDNSError) {
        let parts = text.split(separator: ",").map(String.init)
        var labels = (parts.first ?? "").split(separator: ".", omittingEmptySubsequences: false).map(String.init)
        let hasPrefix = labels.count > 3 && labels[1].lowercased() == "_sub"
        written = (hasPrefix ? [labels[0]] : []) + parts.dropFirst()
        if hasPrefix { labels.removeFirst(2) }
        base = try ServiceType(labels.joined(separator: "."), defaultTransport: .tcp, isLenient: isLenient)
    }

    func subtypes(and others: [String]) -> [String] { (written + others).map(\.precomposed) }
}
