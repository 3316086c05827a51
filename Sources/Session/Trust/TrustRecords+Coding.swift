// docs/reference/formats.md gives the layout.
extension TrustRecords {
    private static let envelope: StoredEnvelope = StoredEnvelope(
        magic: "VCNYTR", latestVersion: 2, noun: "trust store", damageCode: .damagedTrustStore)
    /// The end of the year 9999. A later time could not be shown as a date.
    private static let latest: Time = 253_402_300_799

    init(_ bytes: [UInt8], origin: String, remedy: String = "") throws(SessionError) {
        self = try Self.envelope.open(bytes, origin: origin, remedy: remedy) { fields, version in
            try? FieldReader.reading(fields) { reader throws(SessionError) in
                try Self.read(from: &reader, version: version)
            }
        }
    }

    func encoded() throws(SessionError) -> [UInt8] {
        var fields: [UInt8] = []
        fields.appendInteger(UInt16(peers.count))
        for peer in peers {
            fields += peer.id.fingerprint.bytes + peer.pairedAt.bigEndianBytes + (peer.lastSeenAt ?? 0).bigEndianBytes
            fields.appendName(peer.id.displayName)
        }
        fields.appendInteger(UInt16(tickets.count))
        for ticket in tickets {
            fields += ticket.digest + ticket.issuedAt.bigEndianBytes + (ticket.expiresAt ?? 0).bigEndianBytes
        }
        guard !forgotten.isEmpty else { return try Self.envelope.seal(fields, version: 1) }
        fields.appendInteger(UInt16(forgotten.count))
        for peer in forgotten {
            fields += peer.key.bytes
            fields.appendInteger(UInt16(peer.barredTickets))
        }
        return try Self.envelope.seal(fields, version: 2)
    }

    private static func read(from reader: inout FieldReader, version: UInt8) throws(SessionError) -> TrustRecords? {
        var records = TrustRecords()
        for _ in 0..<(try reader.integer(UInt16.self)) {
            let fingerprint = Fingerprint(digest: try reader.array(Fingerprint.size))
            let (paired, seen) = try readTimes(from: &reader)
            let id = try PeerID(fingerprint: fingerprint, displayName: reader.name())
            records.peers.append(Peer(id: id, pairedAt: paired, lastSeenAt: seen))
        }
        for _ in 0..<(try reader.integer(UInt16.self)) {
            let digest = try reader.array(SHA256Hasher.digestSize)
            let (issued, expiry) = try readTimes(from: &reader)
            records.tickets.append(Ticket(digest: digest, issuedAt: issued, expiresAt: expiry))
        }
        for _ in 0..<(version == 1 ? 0 : try reader.integer(UInt16.self)) {
            let key = Fingerprint(digest: try reader.array(Fingerprint.size))
            records.forgotten.append(ForgottenPeer(key: key, barredTickets: Int(try reader.integer(UInt16.self))))
        }
        return reader.remaining == 0 ? records : nil
    }

    private static func readTimes(from reader: inout FieldReader) throws(SessionError) -> (Time, Time?) {
        let (first, second) = try (reader.integer(Time.self), reader.integer(Time.self))
        return (min(first, latest), second == 0 ? nil : min(second, latest))
    }
}
