/// Fills one datagram entry by entry, up to a size budget.
///
/// An entry that does not fit leaves no trace, so the caller can send ``bytes`` and give it to a new writer.
/// Entries must come in wire order: questions, answers, authorities, additionals.
public struct DNSMessageWriter: Sendable {
    /// A state of one writer that it can return to.
    package struct Checkpoint: Sendable {
        fileprivate let mark: WireEncoder.Mark
        fileprivate let counts: SIMD4<UInt16>
    }

    /// The most bytes that the datagram may grow to. Raise it to let an oversized record travel alone.
    public var budget: Int
    /// The header's flags, which can change until the datagram is sent.
    public var flags: DNSFlags {
        didSet { encoder.overwrite(at: 2, with: flags.rawValue) }
    }
    private var encoder: WireEncoder
    /// The header's four counts, in wire order.
    private var counts: SIMD4<UInt16> = .zero

    /// Starts a datagram.
    ///
    /// `isLegacyUnicast` leaves the names inside SRV and NSEC data uncompressed, as a reply to an ordinary DNS
    /// resolver must (RFC 6762 §18.14).
    public init(id: UInt16 = 0, flags: DNSFlags, budget: Int, isLegacyUnicast: Bool = false) {
        self.budget = budget
        self.flags = flags
        encoder = WireEncoder(compression: isLegacyUnicast ? .unicast : .multicast, capacity: 512)
        encoder.write(integer: UInt32(id) << 16 | UInt32(flags.rawValue))
        encoder.write(integer: UInt64(0))
    }

    /// The datagram so far, which is always a complete message.
    public var bytes: [UInt8] { encoder.bytes }

    /// Whether the datagram has no question and no record.
    public var isEmpty: Bool { counts == .zero }

    /// The present state, for entries that must go in together or not at all.
    package var checkpoint: Checkpoint { Checkpoint(mark: encoder.mark, counts: counts) }

    /// Removes everything that was appended since `checkpoint` was taken from this writer.
    package mutating func rollBack(to checkpoint: Checkpoint) {
        encoder.rollBack(to: checkpoint.mark)
        counts = checkpoint.counts
        for index in counts.indices { storeCount(index) }
    }

    /// Appends a question if it fits, and says whether it did.
    public mutating func append(_ question: DNSQuestion) -> Bool {
        let mark: WireEncoder.Mark = encoder.mark
        encoder.write(question)
        return keepEntry(since: mark, countIndex: 0, isWhole: true)
    }

    /// Appends a record if it fits, and says whether it did.
    public mutating func append(_ record: ResourceRecord, to section: DNSMessage.Section) -> Bool {
        let countIndex: Int =
            switch section {
            case .answer: 1
            case .authority: 2
            case .additional: 3
            }
        let mark: WireEncoder.Mark = encoder.mark
        let isWhole: Bool = encoder.write(record)
        return keepEntry(since: mark, countIndex: countIndex, isWhole: isWhole)
    }

    private mutating func keepEntry(since mark: WireEncoder.Mark, countIndex: Int, isWhole: Bool) -> Bool {
        precondition((countIndex + 1..<4).allSatisfy { counts[$0] == 0 }, "Sections must be written in wire order")
        guard isWhole, encoder.bytes.count <= budget, counts[countIndex] < .max else {
            encoder.rollBack(to: mark)
            return false
        }
        counts[countIndex] += 1
        storeCount(countIndex)
        return true
    }

    private mutating func storeCount(_ index: Int) {
        encoder.overwrite(at: 4 + 2 * index, with: counts[index])
    }
}
