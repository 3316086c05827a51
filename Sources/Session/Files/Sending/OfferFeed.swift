/// What the files of an offer share on their way out.
struct OfferFeed {
    var lister: OfferLister
    var opener: SourceOpener = SourceOpener()
    var tally: OfferTally
    /// A large chunk stays apart from the records around it, so that it is not copied.
    private var chunks: [[UInt8]] = []
    private var pending: [UInt8] = []
    private var chunkBytes: Int = 0
    private let hasher: SHA256Hasher

    /// `hasher` has had all that went before.
    init(lister: OfferLister, tally: OfferTally, hasher: SHA256Hasher) {
        self.lister = lister
        self.tally = tally
        self.hasher = hasher
    }

    var size: Int { chunkBytes + pending.count }

    mutating func write(_ record: OfferRecord) { record.write(to: &pending) }

    mutating func write(content bytes: [UInt8]) {
        tally.count(bytes.count)
        guard bytes.count >= TransferChannel.chunkSize / 2 else {
            pending += bytes
            return
        }
        chunkBytes += pending.count + bytes.count
        chunks += [exchange(&pending, with: []), bytes]
    }

    mutating func takeOutput() -> [[UInt8]] {
        let output = (chunks + [pending]).filter { !$0.isEmpty }
        (chunks, pending, chunkBytes) = ([], [], 0)
        for bytes in output { hasher.update(bytes) }
        return output
    }

    /// The rest of the output, and the record that ends it.
    mutating func takeEnd() -> [UInt8] {
        var output = Array(takeOutput().joined())
        OfferRecord.end(digest: hasher.digest()).write(to: &output)
        return output
    }
}
