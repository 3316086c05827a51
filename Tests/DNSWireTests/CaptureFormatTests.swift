import DNSWire
import Testing

struct CaptureFormatTests {
    private let file = FileBuilder()

    @Test(arguments: [false, true], [(0xa1b2_c3d4, "000005"), (0xa1b2_3c4d, "000000005")] as [(UInt32, String)])
    func pcapIsReadInBothByteOrdersAndResolutions(isBigEndian: Bool, form: (magic: UInt32, fraction: String)) {
        let file = FileBuilder(isBigEndian: isBigEndian)
        let reading = Reading(file.pcapHeader(magic: form.magic), file.pcapRecord(Build.ipv4(), seconds: 61, ticks: 5))
        #expect(reading.payloads == [Build.query])
        #expect(reading.datagrams.first?.time?.description == "1970-01-01T00:01:01.\(form.fraction)Z")
    }

    @Test func eachPcapngSectionHasItsOwnByteOrderAndInterfaces() {
        let big = FileBuilder(isBigEndian: true)
        let reading = Reading(
            file.section, file.interface(linkType: 1, options: [2: Array("eth0".utf8)]),
            file.interface(options: [1: [0x21], 9: [9], 2: Array("tun".utf8)]), file.block(5, [1, 2, 3]),
            file.packet(Build.ipv6(), interface: 1, ticks: 5_000_000_001),
            file.packet(Build.ethernet("0800", Build.ipv4()), ticks: 5_000_001),
            big.section, big.interface(options: [9: [0x82], 14: bigEndian(Int64(100))]),
            big.packet(Build.ipv4(), ticks: 5))
        #expect(reading.payloads == [Build.query, Build.query, Build.query])
        #expect(reading.datagrams.map(\.interface) == ["tun", "eth0", nil])
        let times = [(5, 1), (5, 1000), (101, 250_000_000)].map { CaptureTime(seconds: $0, nanoseconds: $1) }
        #expect(reading.datagrams.map(\.time) == times)
    }

    @Test func simpleAndObsoletePacketBlocksAreRead() {
        let (frame, length) = (Build.ipv4(), UInt32(Build.ipv4().count))
        let reading = Reading(
            file.section, file.interface(), file.block(3, file.numbers(UInt32.self, length) + frame),
            file.block(2, file.numbers(UInt16.self, 0, 9) + file.numbers(UInt32.self, 0, 0, length, length) + frame))
        #expect(reading.payloads == [Build.query, Build.query])
    }

    @Test(arguments: [[0], [20], [0xff]] as [[UInt8]])
    func aTimeOutOfRangeIsLeftOut(resolution: [UInt8]) {
        let reading = Reading(
            file.section, file.interface(options: [9: resolution]), file.packet(Build.ipv4(), ticks: .max))
        #expect(reading.datagrams.map(\.time) == [nil])
    }

    /// The expected dates are those of `date -u -d @SECONDS`.
    @Test(
        arguments: [
            (951_782_400, "2000-02-29T00:00:00"), (1_735_689_599, "2024-12-31T23:59:59"),
            (4_107_542_400, "2100-03-01T00:00:00"), (253_402_300_799, "9999-12-31T23:59:59"),
        ] as [(Int64, String)])
    func timesPrintInUTC(seconds: Int64, text: String) {
        #expect(CaptureTime(seconds: seconds, nanoseconds: 0)?.description == text + ".000000Z")
    }

    @Test func aCutGivesEverythingBeforeItAndAWarning() {
        let reading = Reading(Array(file.pcap([Build.ipv4(), Build.ipv4()]).dropLast()))
        #expect(reading.payloads == [Build.query] && reading.error == nil)
        #expect(reading.warnings == [.cutOff(offset: Int64(24 + 16 + 53), frames: 1)])
    }

    @Test func anUnsupportedLinkTypeIsNamed() {
        let netfilter = LinkType(239)
        let error = Reading(file.pcap(linkType: 239, [])).error
        #expect(error?.description.hasPrefix("unsupported link type 239 (NFLOG)") == true)
        let start = file.section + file.interface(linkType: 239) + file.interface() + file.packet(Build.ipv4())
        #expect(Reading(start).error?.reason == .unsupportedLinkType(netfilter))
        let mixed = Reading(start, file.packet(Build.ipv4(), interface: 1))
        #expect(mixed.datagrams.map(\.frameNumber) == [2] && mixed.warnings == [.skippedLinkType(netfilter, frames: 1)])
    }

    @Test func otherFilesAreNamedForWhatTheyAre() {
        #expect(Reading(hex("1f8b0800 00000000")).error?.reason == .compressed(.gzip))
        #expect(Reading(hex("28b52ffd 00000000")).error?.reason == .compressed(.zstd))
        #expect(Reading(Build.query).error?.reason == .notACapture && Reading([]).error?.reason == .notACapture)
        #expect(Reading(hex("a1b2c3d4 0003") + Build.query).error?.reason == .unsupportedVersion(major: 3))
    }

    @Test(arguments: [
        ("06000000 fcffffff", CaptureError.Reason.impossibleLength(0xffff_fffc)),
        ("06000000 00000000", .impossibleLength(0)), ("09000000 0c000000 10000000", .mismatchedBlockLengths(12, 16)),
        ("06000000 0c000000 0c000000", .malformedBlock(type: 6)),
        ("06000000 20000000 01000000 00000000 00000000 00000000 00000000 20000000", .undeclaredInterface(1)),
    ])
    func damageIsReportedAfterTheGoodPart(block: String, reason: CaptureError.Reason) {
        let good = file.section + file.interface() + file.packet(Build.ipv4())
        let reading = Reading(good, hex(block))
        #expect(reading.payloads == [Build.query])
        #expect(reading.error?.reason == reason && reading.error?.offset == Int64(good.count))
    }

    @Test func aLyingPcapLengthIsNotWaitedFor() {
        let reading = Reading(file.pcapHeader(), file.numbers(UInt32.self, 0, 0, 1 << 30, 1 << 30))
        #expect(reading.error?.reason == .impossibleLength(1 << 30) && reading.error?.offset == 24)
    }

    @Test(arguments: CaptureWriter.Format.allCases)
    func whatIsWrittenReadsBack(format: CaptureWriter.Format) {
        let routes = [("192.0.2.1", "224.0.0.251", "eth0"), ("fe80::1", "ff02::fb", "wlan0"), ("::1", "::1", "eth0")]
        var datagrams = routes.map { from, to, interface in
            CapturedDatagram(
                source: .init(address: InternetAddress(from)!, port: 40000),
                destination: .init(address: InternetAddress(to)!, port: 5353), payload: Build.query,
                time: CaptureTime(seconds: 1_700_000_000, nanoseconds: 123_456_000), interface: interface)
        }
        var writer = CaptureWriter(format: format)
        let bytes = writer.header + datagrams.flatMap { writer.record($0) }
        for index in datagrams.indices {
            datagrams[index].frameNumber = Int64(index + 1)
            if format == .pcap { datagrams[index].interface = nil }
        }
        #expect(Reading(bytes).events == datagrams.map { .datagram($0) })
    }
}
