/// Decides between two hosts that probe for one name at the same time (RFC 6762 §8.2).
enum TieBreak {
    static func loses(_ ours: [ResourceRecord], to theirs: [ResourceRecord]) -> Bool {
        sortKeys(ours).lexicographicallyPrecedes(sortKeys(theirs)) { $0.lexicographicallyPrecedes($1) }
    }

    /// Class, type and uncompressed data as one string of unsigned bytes each, in ascending order.
    private static func sortKeys(_ records: [ResourceRecord]) -> [[UInt8]] {
        records.map { record in
            [record.recordClass.rawValue, record.type.rawValue].flatMap { [UInt8($0 >> 8), UInt8($0 & 0xff)] }
                + record.data.uncompressedBytes
        }
        .sorted { $0.lexicographicallyPrecedes($1) }
    }
}

extension ZoneView {
    /// The records that a probe for the claim carries, and that its tie-breaks compare.
    ///
    /// What does not fit in one datagram is left out of both. Were it sent separately, two hosts would each compare
    /// a whole set with a part, and both could lose for ever.
    func proposal(for claim: ClaimID) -> [ResourceRecord] {
        let (questionFields, recordFields, longestAddress): (Int, Int, Int) = (4, 12, 16)
        let nameBytes: Int = zone.name(of: claim)?.wireBytes.count ?? 0
        var room: Int = link.messageBudget - DNSMessage.headerLength - nameBytes - questionFields
        var proposal: [ResourceRecord] = uniqueHandles(of: claim).flatMap(records(for:)).filter { record in
            switch record.data {
            case .srv(let location): room -= recordFields + 6 + location.target.wireBytes.count
            case .txt(let text): room -= recordFields + text.wireBytes.count
            default: room -= recordFields + longestAddress
            }
            return room >= 0
        }
        for index in proposal.indices { proposal[index].cacheFlush = false }
        return proposal
    }
}
