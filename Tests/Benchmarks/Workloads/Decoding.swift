import DNSWire

func measureDecoding(ofHex hex: String, for duration: Duration) throws -> KeyValuePairs<String, Double> {
    let digits: [Int] = hex.compactMap(\.hexDigitValue)
    let packet: [UInt8] = stride(from: 1, to: digits.count, by: 2).map { UInt8(digits[$0 - 1] << 4 | digits[$0]) }
    let start: ContinuousClock.Instant = .now
    var count: Int = 0
    var total: Int = 0
    while .now - start < duration {
        for _ in 0..<1000 { total += try checksum(of: packet) }
        count += 1000
    }
    return ["rate": Double(count) / (.now - start).seconds, "checksum": Double(total) / Double(count)]
}

/// Adds up every field, so that none can go unread and the result can be compared with another decoder's.
private func checksum(of packet: [UInt8]) throws -> Int {
    let message: DNSMessage = try DNSMessage(decoding: packet)
    var total: Int = Int(message.id) + Int(message.flags.rawValue)
    for record in message.answers { total += try checksum(of: record) }
    for record in message.additionals { total += try checksum(of: record) }
    return total
}

private func checksum(of record: ResourceRecord) throws(Failure) -> Int {
    let data: Int =
        switch record.data {
        case .ptr(let name): name.textLength
        case .srv(let srv): Int(srv.priority) + Int(srv.weight) + Int(srv.port) + srv.target.textLength
        case .txt(let txt): txt.wireBytes.count
        case .address(let address): Int(address.bytes.last ?? 0)
        default: throw Failure("the response should not hold a record of type \(record.type)")
        }
    let kind: Int = Int(record.type.rawValue) + Int(record.recordClass.rawValue) + (record.cacheFlush ? 1 : 0)
    return record.name.textLength + kind + Int(record.ttl) + data
}

extension DNSName {
    fileprivate var textLength: Int { wireBytes.count - 1 }
}
