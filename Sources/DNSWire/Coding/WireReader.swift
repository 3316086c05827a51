/// A cursor over a whole message, so that offsets are absolute and compression pointers can be followed.
///
/// Every access to `message` in this file follows a bounds check; other files read only through these methods.
struct WireReader {
    /// Enough for the longest chain that an Ethernet frame can hold, and a bound on the work for one name.
    private static var maximumPointers: Int { 255 }

    private let message: UnsafeRawBufferPointer
    private(set) var offset: Int
    /// The end of the message, or of the record data being read.
    private let end: Int

    init(_ message: UnsafeRawBufferPointer, at offset: Int = 0) {
        self.init(message, range: offset..<message.count)
    }

    private init(_ message: UnsafeRawBufferPointer, range: Range<Int>) {
        (self.message, offset, end) = (message, range.lowerBound, range.upperBound)
    }

    var remaining: Int { end - offset }

    /// A copy of what has not been read yet.
    var unreadBytes: [UInt8] {
        remaining == 0 ? [] : Self.copy(UnsafeRawBufferPointer(rebasing: message[offset..<end]))
    }

    /// Moves past `count` bytes and returns where they start.
    @inline(__always)
    @discardableResult
    mutating func skip(_ count: Int) throws(DNSDecodingError) -> Int {
        guard count <= remaining else {
            throw DNSDecodingError(.truncatedField(needed: count, available: remaining), at: offset)
        }
        defer { offset += count }
        return offset
    }

    @inline(__always)
    mutating func read<Value: FixedWidthInteger & BitwiseCopyable>(
        _: Value.Type = Value.self
    ) throws(DNSDecodingError) -> Value {
        let start: Int = try skip(MemoryLayout<Value>.size)
        return Value(bigEndian: message.loadUnaligned(fromByteOffset: start, as: Value.self))
    }

    /// Moves past `count` bytes and returns a reader that is confined to them.
    @inline(__always)
    mutating func readRegion(_ count: Int) throws(DNSDecodingError) -> WireReader {
        let start: Int = try skip(count)
        return WireReader(message, range: start..<offset)
    }

    /// The target of the pointer at the cursor, if there is one and it leads backwards.
    @inline(__always)
    var pointerTarget: Int? {
        guard remaining >= 2, message[offset] >= 0xc0 else { return nil }
        let target: Int = target(ofPointerAt: offset)
        return target < offset ? target : nil
    }

    mutating func readName(layout: inout NameLayout) throws(DNSDecodingError) -> DNSName {
        let scratch: Result<DNSName, DNSDecodingError> = withUnsafeTemporaryAllocation(byteCount: 256, alignment: 1) {
            do throws(DNSDecodingError) {
                let length: Int = try expandName(into: $0, layout: &layout)
                return .success(DNSName(validWireBytes: Self.copy(UnsafeRawBufferPointer(rebasing: $0[..<length]))))
            } catch {
                return .failure(error)
            }
        }
        return try scratch.get()
    }

    /// Each pointer must lead to a byte before the run of labels that it ends, so the walk cannot loop.
    private mutating func expandName(
        into name: UnsafeMutableRawBufferPointer, layout: inout NameLayout
    ) throws(DNSDecodingError) -> Int {
        let nameStart: Int = offset
        var (runStart, position, limit): (Int, Int, Int) = (offset, offset, end)
        var (length, labelCount, pointerCount): (Int, Int, Int) = (0, 0, 0)
        while true {
            guard position < limit else { throw DNSDecodingError(.truncatedName, at: position) }
            let first: UInt8 = message[position]
            if first < 0x40 {
                let size: Int = 1 + Int(first)
                guard position + size <= limit else { throw DNSDecodingError(.truncatedName, at: position) }
                guard length + size <= name.count else { throw DNSDecodingError(.nameTooLong, at: nameStart) }
                UnsafeMutableRawBufferPointer(rebasing: name[length..<length + size])
                    .copyMemory(from: UnsafeRawBufferPointer(rebasing: message[position..<position + size]))
                (length, position, labelCount) = (length + size, position + size, labelCount + 1)
                if first != 0 { continue }
                if pointerCount == 0 { (offset, layout) = (position, .uncompressed) }
                return length
            }
            guard first >= 0xc0 else { throw DNSDecodingError(.reservedLabelType(byte: first), at: position) }
            guard position + 2 <= limit else { throw DNSDecodingError(.truncatedName, at: position) }
            let target: Int = target(ofPointerAt: position)
            guard target < runStart else {
                let isLoop: Bool = target <= position || target == nameStart
                throw DNSDecodingError(
                    isLoop ? .pointerLoop(target: target) : .forwardPointer(target: target), at: position)
            }
            if pointerCount == 0 {
                (offset, layout) = (position + 2, .pointer(afterLabels: UInt8(labelCount), offset: UInt16(target)))
            }
            pointerCount += 1
            guard pointerCount <= Self.maximumPointers else { throw DNSDecodingError(.tooManyPointers, at: nameStart) }
            (runStart, position, limit) = (target, target, message.count)
        }
    }

    private func target(ofPointerAt position: Int) -> Int {
        Int(message[position] & 0x3f) << 8 | Int(message[position + 1])
    }

    @inline(__always)
    private static func copy(_ bytes: UnsafeRawBufferPointer) -> [UInt8] {
        // Unlike `init(unsafeUninitializedCapacity:)`, this is specialised and looks up no type metadata.
        bytes.withMemoryRebound(to: UInt8.self) { Array($0) }
    }
}
