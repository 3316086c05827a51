import DNSWire
import Testing

/// `Tests/Lab/packets/test_wrapped_captures.py` compares each variant of these headers with tshark's reading.
struct WrappedFrameTests {
    private static let wiFi = hex("8802 0000 01005e0000fb 020000000001 020000000001 0000 0000")
    private static let snap = hex("aaaa03000000 0800") + Build.ipv4()
    private static let frames: [(linkType: UInt32, bytes: [UInt8])] = [
        (105, wiFi + snap),
        (127, hex("0000 1900 03000080 00000000 00000000 0102030405060708 20") + wiFi + [0, 0] + snap),
        (192, hex("0000 0800 69000000") + wiFi + snap),
        (163, hex("80211001 00000008") + wiFi + snap),
        (258, hex("6c000000 01000000 0c000000 656e30") + Array(repeating: 0, count: 93) + Build.ipv4()),
    ]

    private let file = FileBuilder()

    @Test(arguments: frames) func aFrameIsReadWholeAndNoShorterOneTraps(linkType: UInt32, bytes: [UInt8]) {
        let cuts = (0...bytes.count).map { Array(bytes.prefix($0)) }
        let reading = Reading(file.pcap(linkType: linkType, cuts))
        #expect(reading.error == nil)
        #expect(reading.datagrams.filter { $0.missingBytes == 0 }.map(\.payload) == [Build.query])
    }

    @Test func encryptedFramesAreCounted() {
        var encrypted = Self.wiFi + Self.snap
        encrypted[1] |= 0x40
        let reading = Reading(file.pcap(linkType: 105, [encrypted, encrypted]))
        #expect(reading.datagrams.isEmpty)
        #expect(reading.warnings == [.encrypted(frames: 2)])
    }
}
