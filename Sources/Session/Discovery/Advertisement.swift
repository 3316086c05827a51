/// How a peer is written as a DNS-SD service.
enum Advertisement {
    /// A later version that can still be dialled with this one keeps `_v`, so that today's browsers list it.
    private static let versionKey: String = "_v"
    private static let fingerprintKey: String = "_id"
    private static let nameKey: String = "_name"
    static let maximumEndpoints: Int = 16

    static func txt(for peer: PeerID, discoveryInfo: TXTRecord) throws(SessionError) -> TXTRecord {
        if let pair = discoveryInfo.pairs.first(where: { isReserved($0.key.utf8) }) {
            throw SessionError(
                .invalidArgument,
                "the discovery info cannot have the key \(pair.key.debugDescription): keys that start with '_' are "
                    + "reserved for the session layer")
        }
        let own: [String] = [
            "\(versionKey)=1", "\(fingerprintKey)=\(peer.fingerprint)", "\(nameKey)=\(peer.displayName)",
        ]
        do {
            return try TXTRecord(
                strings: own.map { Array($0.utf8)[...] } + discoveryInfo.strings.filter { !$0.isEmpty })
        } catch {
            throw SessionError(.invalidArgument, "the discovery info is too large: \(error)")
        }
    }

    /// The display name without the control characters that RFC 6763 §4.1.1 forbids.
    static func instanceName(for peer: PeerID) -> String {
        String(decoding: peer.displayName.utf8.map { $0 < 0x20 || $0 == 0x7f ? 0x20 : $0 }, as: UTF8.self)
    }

    /// Gives `nil` for a service that is not a peer, or that has no address and port.
    static func peer(from sighting: PeerSighting, type: ServiceType) -> NearbyPeer? {
        let txt: TXTRecord = sighting.txt
        let endpoints: [Endpoint] = Array(sighting.endpoints.filter { $0.port != 0 }.prefix(maximumEndpoints))
        guard txt[versionKey] != nil, !endpoints.isEmpty,
            let fingerprint = txt[fingerprintKey]?.text.flatMap(Fingerprint.init(_:)), let name = txt[nameKey]?.text,
            let id = try? PeerID(fingerprint: fingerprint, displayName: name)
        else { return nil }
        let strings: [ArraySlice<UInt8>] = txt.strings.filter { !$0.isEmpty && !isReserved($0) }
        let info: TXTRecord = strings.isEmpty ? TXTRecord() : (try? TXTRecord(strings: strings)) ?? TXTRecord()
        var peer = NearbyPeer(
            id: id, type: type, instanceName: sighting.instanceName, discoveryInfo: info, endpoints: endpoints)
        for endpoint in endpoints { peer.objections[endpoint.host] = sighting.objection(to: endpoint) }
        return peer
    }

    private static func isReserved(_ key: some Collection<UInt8>) -> Bool { key.first == UInt8(ascii: "_") }
}

extension PeerSighting {
    /// Why the endpoint must not be dialled. An app's own discovery gives no reasons, so the address itself is judged.
    func objection(to endpoint: Endpoint) -> String? {
        objections[endpoint.host] ?? endpoint.host.address.whyNoHostHasIt
    }
}
