import DNSWire

/// Frames and capture files put together by hand from their specifications.
enum Build {
    static let query = hex("0000 0000 0001 0000 0000 0000  0161 056c6f63616c 00 0001 0001")

    static func udp(_ payload: [UInt8] = query, from: UInt16 = 5353, to: UInt16 = 5353) -> [UInt8] {
        [from, to, UInt16(8 + payload.count), 0].flatMap(bigEndian) + payload
    }

    static func ipv4(
        _ payload: [UInt8] = udp(), next: UInt8 = 17, options: [UInt8] = [], id: UInt16 = 1, fragment: UInt16 = 0
    ) -> [UInt8] {
        let start: [UInt8] = [0x45 + UInt8(options.count / 4), 0]
        let fields = [UInt16(20 + options.count + payload.count), id, fragment, 0xff00 + UInt16(next), 0]
        return start + fields.flatMap(bigEndian) + hex("c0000201 e00000fb") + options + payload
    }

    static func ipv6(_ payload: [UInt8] = udp(), next: UInt8 = 17) -> [UInt8] {
        let addresses = hex("fe800000000000000000000000000001 ff0200000000000000000000000000fb")
        return [hex("60000000"), bigEndian(UInt16(payload.count)), [next, 255], addresses, payload].flatMap { $0 }
    }

    static func ethernet(_ type: String, _ payload: [UInt8]) -> [UInt8] {
        hex("01005e0000fb 020000000001" + type) + payload
    }
}

struct FileBuilder {
    var isBigEndian = false

    func numbers<Value: FixedWidthInteger>(_: Value.Type, _ values: Value...) -> [UInt8] {
        values.flatMap { isBigEndian ? bigEndian($0) : bigEndian($0).reversed() }
    }

    func pcapHeader(linkType: UInt32 = 101, magic: UInt32 = 0xa1b2_c3d4) -> [UInt8] {
        numbers(UInt32.self, magic) + numbers(UInt16.self, 2, 4) + numbers(UInt32.self, 0, 0, 65535, linkType)
    }

    func pcapRecord(_ frame: [UInt8], seconds: UInt32 = 1, ticks: UInt32 = 0) -> [UInt8] {
        numbers(UInt32.self, seconds, ticks, UInt32(frame.count), UInt32(frame.count)) + frame
    }

    func pcap(linkType: UInt32 = 101, _ frames: [[UInt8]]) -> [UInt8] {
        pcapHeader(linkType: linkType) + frames.flatMap { pcapRecord($0) }
    }

    func block(_ type: UInt32, _ body: [UInt8]) -> [UInt8] {
        let length = UInt32(padded(body).count + 12)
        return numbers(UInt32.self, type, length) + padded(body) + numbers(UInt32.self, length)
    }

    var section: [UInt8] {
        block(0x0a0d_0d0a, numbers(UInt32.self, 0x1a2b_3c4d) + numbers(UInt16.self, 1, 0) + numbers(Int64.self, -1))
    }

    func interface(linkType: UInt16 = 101, options: KeyValuePairs<UInt16, [UInt8]> = [:]) -> [UInt8] {
        let encoded = options.flatMap { numbers(UInt16.self, $0.key, UInt16($0.value.count)) + padded($0.value) }
        return block(1, numbers(UInt16.self, linkType, 0, 0, 0) + encoded)
    }

    func packet(_ frame: [UInt8], interface: UInt32 = 0, ticks: UInt64 = 0) -> [UInt8] {
        let (high, low, length) = (UInt32(ticks >> 32), UInt32(ticks & 0xffff_ffff), UInt32(frame.count))
        return block(6, numbers(UInt32.self, interface, high, low, length, length) + frame)
    }

    private func padded(_ bytes: [UInt8]) -> [UInt8] { bytes + repeatElement(0, count: (4 - bytes.count % 4) % 4) }
}

extension Invariants.Reading {
    init(_ parts: [UInt8]...) { self = Invariants.read(capture: parts.flatMap { $0 }) }

    var datagrams: [CapturedDatagram] { events.compactMap { if case .datagram(let each) = $0 { each } else { nil } } }
    var warnings: [CaptureWarning] { events.compactMap { if case .warning(let each) = $0 { each } else { nil } } }
    var payloads: [[UInt8]] { datagrams.map(\.payload) }
}

typealias Reading = Invariants.Reading
