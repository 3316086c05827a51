/// The block format of Wireshark. Each section has its own byte order and its own list of interfaces.
struct PcapngParser: CaptureFormatParser {
    enum Block: UInt32 {
        case interface = 1
        case obsoletePacket = 2
        case simplePacket = 3
        case enhancedPacket = 6
        case section = 0x0a0d_0d0a
    }

    enum InterfaceOption: UInt16 {
        case name = 2
        case timeResolution = 9
        case timeOffset = 14
    }

    static var byteOrderMagic: UInt32 { 0x1a2b_3c4d }
    static var maximumInterfaces: Int { 65_536 }

    private var isBigEndian: Bool = false
    private var interfaces: [Interface] = []

    mutating func parse(_ input: ArraySlice<UInt8>) throws(CaptureFault) -> (length: Int, frame: CapturedFrame?)? {
        // A section's type reads the same in both orders.
        if ByteCursor(input).peek(UInt32.self, at: 0) == Block.section.rawValue {
            guard let magic = ByteCursor(input).peek(UInt32.self, at: 8) else { return nil }
            isBigEndian = magic == Self.byteOrderMagic
            guard isBigEndian || magic.byteSwapped == Self.byteOrderMagic else { throw CaptureFault(.notACapture) }
        }
        var cursor: ByteCursor = ByteCursor(input, isBigEndian: isBigEndian)
        guard let type = cursor.read(UInt32.self), let length = cursor.read(UInt32.self) else { return nil }
        guard length >= 12, length.isMultiple(of: 4), length <= CaptureReader.maximumRecordLength else {
            throw CaptureFault(.impossibleLength(length))
        }
        guard let content = cursor.take(Int(length) - 12), let repeated = cursor.read(UInt32.self) else { return nil }
        guard repeated == length else { throw CaptureFault(.mismatchedBlockLengths(length, repeated)) }
        guard let block = Block(rawValue: type) else { return (Int(length), nil) }
        return (Int(length), try read(block, ByteCursor(content, isBigEndian: isBigEndian)))
    }

    private mutating func read(_ block: Block, _ content: ByteCursor) throws(CaptureFault) -> CapturedFrame? {
        var body: ByteCursor = content
        let malformed: CaptureFault = CaptureFault(.malformedBlock(type: block.rawValue))
        switch block {
        case .section:
            guard let major = body.peek(UInt16.self, at: 4) else { throw malformed }
            guard major == 1 else { throw CaptureFault(.unsupportedVersion(major: major)) }
            interfaces = []
            return nil
        case .interface:
            guard let interface = Interface(&body, isBigEndian: isBigEndian) else { throw malformed }
            guard interfaces.count < Self.maximumInterfaces else { throw CaptureFault(.tooManyInterfaces) }
            interfaces.append(interface)
            return nil
        case .simplePacket:
            guard let length = body.read(UInt32.self) else { throw malformed }
            let snapshotLength: UInt32 = interfaces.first?.snapshotLength ?? 0
            let captured: UInt32 = snapshotLength == 0 ? length : min(length, snapshotLength)
            return try frame(body.rest.prefix(Int(clamping: captured)), interface: 0, ticks: nil)
        case .enhancedPacket, .obsoletePacket:
            let index: UInt32? =
                block == .enhancedPacket
                ? body.peek(UInt32.self, at: 0) : body.peek(UInt16.self, at: 0).map(UInt32.init)
            guard let index, body.skip(4), let high = body.read(UInt32.self), let low = body.read(UInt32.self),
                let length = body.read(UInt32.self), body.skip(4), let bytes = body.take(Int(clamping: length))
            else { throw malformed }
            return try frame(bytes, interface: index, ticks: UInt64(high) << 32 | UInt64(low))
        }
    }

    private func frame(
        _ bytes: ArraySlice<UInt8>, interface index: UInt32, ticks: UInt64?
    ) throws(CaptureFault) -> CapturedFrame {
        guard index < interfaces.count else { throw CaptureFault(.undeclaredInterface(index)) }
        let interface: Interface = interfaces[Int(index)]
        return CapturedFrame(
            bytes: bytes, linkType: interface.linkType, time: ticks.flatMap(interface.time), interfaceIndex: Int(index),
            interfaceName: interface.name)
    }
}

private struct Interface {
    let linkType: LinkType
    let snapshotLength: UInt32
    var name: String?
    /// `nil` if the stated resolution is finer than 64 bits can count.
    private var ticksPerSecond: UInt64? = 1_000_000
    private var offsetSeconds: Int64 = 0

    init?(_ body: inout ByteCursor, isBigEndian: Bool) {
        guard let type = body.read(UInt16.self), body.skip(2), let length = body.read(UInt32.self) else { return nil }
        (linkType, snapshotLength) = (LinkType(type), length)
        while let code = body.read(UInt16.self), code != 0, let size = body.read(UInt16.self),
            let value = body.take(Int(size))
        {
            _ = body.skip(-Int(size) & 3)
            switch PcapngParser.InterfaceOption(rawValue: code) {
            case .name: name = String(decoding: value.prefix(255).prefix { $0 != 0 }, as: UTF8.self)
            case .timeResolution: ticksPerSecond = value.first.flatMap(Self.ticksPerSecond)
            case .timeOffset: offsetSeconds = ByteCursor(value, isBigEndian: isBigEndian).peek(Int64.self, at: 0) ?? 0
            case nil: break
            }
        }
    }

    /// The top bit chooses between a power of two and a power of ten.
    private static func ticksPerSecond(resolution: UInt8) -> UInt64? {
        let exponent: UInt8 = resolution & 0x7f
        if resolution >= 0x80 { return exponent < 64 ? 1 << UInt64(exponent) : nil }
        return exponent < 20 ? (0..<exponent).reduce(1) { power, _ in power * 10 } : nil
    }

    func time(ticks: UInt64) -> CaptureTime? {
        guard let ticksPerSecond else { return nil }
        let (whole, fraction) = ticks.quotientAndRemainder(dividingBy: ticksPerSecond)
        // The distance from the offset to the largest time always fits 64 bits without a sign.
        guard whole <= UInt64(bitPattern: .max &- offsetSeconds) else { return nil }
        let seconds: Int64 = offsetSeconds &+ Int64(bitPattern: whole)
        let nanoseconds: UInt64 = ticksPerSecond.dividingFullWidth(fraction.multipliedFullWidth(by: 1_000_000_000))
            .quotient
        return CaptureTime(seconds: seconds, nanoseconds: Int64(nanoseconds))
    }
}
