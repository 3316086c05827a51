/// The reader of one capture file format.
protocol CaptureFormatParser: Sendable {
    /// Reads the header, record or block at the front of `input`, or returns `nil` if it is not all there yet.
    mutating func parse(_ input: ArraySlice<UInt8>) throws(CaptureFault) -> (length: Int, frame: CapturedFrame?)?
}

/// A `CaptureError` that does not know its offset yet.
struct CaptureFault: Error {
    let reason: CaptureError.Reason

    init(_ reason: CaptureError.Reason) {
        self.reason = reason
    }
}

/// The classic format of libpcap: a file header, then a short header before each frame.
struct PcapParser: CaptureFormatParser {
    static var microsecondMagic: UInt32 { 0xa1b2_c3d4 }
    static var nanosecondMagic: UInt32 { 0xa1b2_3c4d }

    private let isBigEndian: Bool
    private let nanosecondsPerTick: Int64
    private var linkType: LinkType?

    /// `magic` is the file's first four bytes as a big-endian number.
    init?(magic: UInt32) {
        isBigEndian = magic >> 24 == 0xa1
        switch isBigEndian ? magic : magic.byteSwapped {
        case Self.microsecondMagic: nanosecondsPerTick = 1000
        case Self.nanosecondMagic: nanosecondsPerTick = 1
        default: return nil
        }
    }

    mutating func parse(_ input: ArraySlice<UInt8>) throws(CaptureFault) -> (length: Int, frame: CapturedFrame?)? {
        var cursor: ByteCursor = ByteCursor(input, isBigEndian: isBigEndian)
        guard let linkType else {
            guard let major = cursor.peek(UInt16.self, at: 4), let field = cursor.peek(UInt32.self, at: 20) else {
                return nil
            }
            guard major == 2 else { throw CaptureFault(.unsupportedVersion(major: major)) }
            // The upper bits only say whether frames end in a checksum.
            let type: LinkType = LinkType(UInt16(truncatingIfNeeded: field))
            guard type.isSupported else { throw CaptureFault(.unsupportedLinkType(type)) }
            linkType = type
            return (24, nil)
        }
        guard let seconds = cursor.read(UInt32.self), let ticks = cursor.read(UInt32.self),
            let length = cursor.read(UInt32.self), cursor.skip(4)
        else { return nil }
        guard length <= CaptureReader.maximumRecordLength else { throw CaptureFault(.impossibleLength(length)) }
        guard let bytes = cursor.take(Int(length)) else { return nil }
        let time: CaptureTime? = CaptureTime(seconds: Int64(seconds), nanoseconds: Int64(ticks) * nanosecondsPerTick)
        return (16 + bytes.count, CapturedFrame(bytes: bytes, linkType: linkType, time: time))
    }
}
