/// Reads what the sender of an offer writes, however it is cut, and holds it to its summary and to the limits.
struct OfferParser {
    enum Event: Equatable {
        case item(OfferItem)
        case entry(OfferEntry)
        /// The next item is left out.
        case absent
        // The next four are about the oldest waiting file.
        case change(EntryAttributes)
        case content(start: UInt64, proof: [UInt8] = [])
        case bytes(ArraySlice<UInt8>)
        case fileEnd(OfferRecord.FileEnd)
        case end(isIntact: Bool, skippedCount: Int)
    }

    private let summary: OfferSummary
    private let hasher: SHA256Hasher
    private var shape: OfferShape
    private var record: [UInt8] = []
    private var skippedCount: Int
    /// The bytes of content that come before the next record.
    private var remainingBytes: UInt64 = 0
    /// In the first revision no record ends a file.
    private var endsFileAfterBytes: Bool = false
    private(set) var hasEnded: Bool = false

    init(_ summary: OfferSummary) throws(SessionError) {
        guard summary.itemCount > 0 else { throw .violation("an offer has no items") }
        self.summary = summary
        hasher = try SHA256Hasher()
        shape = OfferShape(summary)
        skippedCount = summary.revision == .first ? summary.skippedCount : 0
    }

    /// Takes the next event off `input`, or all of `input` if it ends first.
    mutating func next(from input: inout ArraySlice<UInt8>) throws(SessionError) -> Event? {
        while true {
            if remainingBytes > 0 { return bytes(from: &input) }
            if exchange(&endsFileAfterBytes, with: false) { return try check(.fileEnd(.whole)) }
            guard !hasEnded || input.isEmpty else { throw .violation("an offer goes on after its end") }
            guard fillRecord(to: OfferRecord.headerSize, from: &input),
                fillRecord(to: OfferRecord.headerSize + (Int(record[1]) << 8 | Int(record[2])), from: &input)
            else { return nil }
            let parsed = try FieldReader.reading(record) { [revision = summary.revision] fields throws(SessionError) in
                try OfferRecord(reading: &fields, in: revision)
            }
            let event = try check(parsed)
            hasher.update(record)
            record.removeAll(keepingCapacity: true)
            if let event { return event }
        }
    }

    private mutating func fillRecord(to size: Int, from input: inout ArraySlice<UInt8>) -> Bool {
        let piece = input.prefix(max(0, size - record.count))
        record += piece
        input = input.dropFirst(piece.count)
        return record.count >= size
    }

    private mutating func bytes(from input: inout ArraySlice<UInt8>) -> Event? {
        let piece = input.prefix(Int(clamping: remainingBytes))
        guard !piece.isEmpty else { return nil }
        input = input.dropFirst(piece.count)
        remainingBytes -= UInt64(piece.count)
        piece.withUnsafeBytes { hasher.update($0) }
        return .bytes(piece)
    }

    private mutating func check(_ record: OfferRecord) throws(SessionError) -> Event? {
        switch (record, shape.needsItems) {
        case (.item(let item), true):
            try shape.add(item)
            return .item(item)
        case (.item, false), (_, true):
            throw .violation("an offer does not have the \(summary.itemCount) items that it announced")
        case (.entry(let entry), _):
            try shape.add(entry)
            return .entry(entry)
        case (.absent, _):
            try shape.skipItem()
            return .absent
        case (.change(let attributes), _):
            try shape.changeFile(toSize: attributes.size)
            return .change(attributes)
        case (.content(let start, let proof), _):
            let rest = try shape.beginFile(at: start)
            if summary.revision == .first {
                try expectBytes(rest)
                endsFileAfterBytes = true
            }
            return .content(start: start, proof: proof)
        case (.piece(let size), _):
            try expectBytes(UInt64(size))
            return nil
        case (.fileEnd(let end), _):
            try shape.endFile(end)
            return .fileEnd(end)
        case (.skipped(let count), _):
            skippedCount = count
            return nil
        case (.end(let digest), _):
            try shape.end()
            hasEnded = true
            return .end(isIntact: digest == hasher.digest(), skippedCount: skippedCount)
        }
    }

    private mutating func expectBytes(_ count: UInt64) throws(SessionError) {
        try shape.addBytes(count)
        remainingBytes = count
    }
}
