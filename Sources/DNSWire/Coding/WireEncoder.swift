/// Appends questions and records to one packet.
struct WireEncoder {
    enum Compression {
        case none
        /// Only the names that every unicast resolver expands (RFC 3597 §4): not those in SRV and NSEC.
        case unicast
        /// Every name that RFC 6762 §18.14 allows.
        case multicast
        /// As each name was when it was decoded; `multicast` for names that were not.
        case recorded
    }

    private(set) var bytes: [UInt8] = []
    /// The names that were written with a recorded pointer, which an edit may have made stale.
    private var replayedNames: [(offset: Int, name: DNSName)] = []
    private var table: CompressionTable = CompressionTable()
    private let compression: Compression

    init(compression: Compression, capacity: Int) {
        self.compression = compression
        bytes.reserveCapacity(capacity)
    }

    /// A state that the encoder can return to.
    struct Mark {
        fileprivate let byteCount: Int
        fileprivate let tableCount: Int
    }

    var mark: Mark { Mark(byteCount: bytes.count, tableCount: table.count) }

    mutating func rollBack(to mark: Mark) {
        bytes.removeLast(bytes.count - mark.byteCount)
        table.truncate(to: mark.tableCount)
    }

    /// Whether every recorded pointer still leads to the name that it stood for.
    var recordedPointersHold: Bool {
        bytes.withUnsafeBytes { packet in
            replayedNames.allSatisfy { offset, name in
                var reader: WireReader = WireReader(packet, at: offset)
                var layout: NameLayout = .automatic
                return (try? reader.readName(layout: &layout))?.wireBytes == name.wireBytes
            }
        }
    }

    @inline(__always)
    mutating func write(integer: some FixedWidthInteger) {
        withUnsafeBytes(of: integer.bigEndian) { bytes.append(contentsOf: $0) }
    }

    mutating func write(bytes more: [UInt8]) {
        bytes.append(contentsOf: more)
    }

    mutating func overwrite(at offset: Int, with value: UInt16) {
        (bytes[offset], bytes[offset + 1]) = (UInt8(value >> 8), UInt8(value & 0xff))
    }

    mutating func write(_ question: DNSQuestion) {
        write(question.name, layout: question.layout.owner)
        write(integer: question.type.rawValue)
        write(integer: question.recordClass.field(topBit: question.unicastResponse))
    }

    /// Returns false, leaving a partial record, if the data is too long for its length field.
    mutating func write(_ record: ResourceRecord) -> Bool {
        write(record.name, layout: record.layout.owner)
        write(integer: UInt32(record.type.rawValue) << 16 | UInt32(record.classField))
        write(integer: record.ttl)
        write(integer: UInt16(0))
        let dataStart: Int = bytes.count
        write(record.data, layout: record.layout)
        guard let length = UInt16(exactly: bytes.count - dataStart) else { return false }
        overwrite(at: dataStart - 2, with: length)
        return true
    }

    var compressesMulticastOnlyNames: Bool { compression != .unicast }

    mutating func write(_ name: DNSName, layout: NameLayout, mayCompress: Bool = true) {
        if compression == .none { return write(bytes: name.wireBytes) }
        let wire: [UInt8] = name.wireBytes
        withUnsafeTemporaryAllocation(of: UInt8.self, capacity: 128) { starts in
            // `starts[n]` is where label n begins, and `starts[labelCount]` is the final zero.
            var labelCount: Int = 0
            starts[0] = 0
            while case let length = wire[Int(starts[labelCount])], length != 0 {
                starts[labelCount + 1] = starts[labelCount] + 1 + length
                labelCount += 1
            }
            var (newLabels, known): (Int, CompressionTable.Node) = (labelCount, CompressionTable.root)
            while newLabels > 0,
                let node = table.find(labelAt: Int(starts[newLabels - 1]), of: wire, under: known, in: bytes)
            {
                (newLabels, known) = (newLabels - 1, node)
            }

            let nameStart: Int = bytes.count
            var (spelledLabels, target): (Int, Int?) = (labelCount, nil)
            switch compression == .recorded ? layout : .automatic {
            case .uncompressed: break
            case .pointer(let afterLabels, let offset):
                (spelledLabels, target) = (min(Int(afterLabels), labelCount), Int(offset))
                replayedNames.append((nameStart, name))
            case .automatic:
                if mayCompress, newLabels < labelCount {
                    (spelledLabels, target) = (newLabels, table.offset(of: known))
                }
            }
            bytes.append(contentsOf: wire[..<Int(starts[spelledLabels])])
            if let target { write(integer: 0xc000 | UInt16(target)) } else { bytes.append(0) }

            guard newLabels <= spelledLabels, bytes.count <= CompressionTable.maximumOffset else { return }
            for label in (0..<newLabels).reversed() {
                known = table.insert(labelAt: nameStart + Int(starts[label]), of: bytes, under: known)
            }
        }
    }
}
