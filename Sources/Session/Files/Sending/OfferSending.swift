/// The sender's side of one offer.
struct OfferSending {
    private let selection: FileSelection
    private var channel: TransferChannel
    private let progress: (@Sendable (TransferProgress) -> Void)?
    private var revision: OfferRevision = .second

    init(_ selection: FileSelection, over stream: PeerStream, progress: (@Sendable (TransferProgress) -> Void)?) {
        self.selection = selection
        channel = TransferChannel(stream)
        self.progress = progress
    }

    mutating func run() async throws -> TransferReport {
        let hasher = try SHA256Hasher()
        try await channel.stream.write(BlockingWork.run { [selection] in Self.items(of: selection, hasher: hasher) })
        if try await expect(.accepted, .acceptedInFirstRevision) != .accepted { revision = .first }
        guard revision == .second || selection.isSizeKnown else {
            throw SessionError(
                .incompatible, "the receiver takes nothing of unknown length; upgrade it, or send a file")
        }
        progress?(OfferTally(selection.report.items, of: selection.summary).progress)
        let signal = try await expect(.proceed, .proceedWithHeads, .saved)
        var report =
            signal == .saved
            ? try await earlierDelivery() : try await deliver(givingHeads: signal == .proceedWithHeads, hasher: hasher)
        report.isPeerOutdated = revision == .first
        // This tells the receiver that the offer will not come again, so that it can forget it.
        channel.stream.finish()
        if await !channel.readEnd() { channel.stream.cancel() }
        return report
    }

    private static func items(of selection: FileSelection, hasher: SHA256Hasher) -> [UInt8] {
        var output: [UInt8] = []
        for item in selection.items {
            OfferRecord.item(OfferItem(name: item.name, isFolder: item.kind == .folder)).write(to: &output)
        }
        hasher.update(output)
        return output
    }

    private mutating func earlierDelivery() async throws -> TransferReport {
        let tally = OfferTally(resuming: selection.report.items, of: selection.summary)
        progress?(tally.progress)
        var report = selection.report
        report.items = tally.items
        if let outcome = try await readOutcome() {
            report.add(outcome) { selection.items[$0].path }
        } else {
            report.skippedCount += selection.totals.linkCount
        }
        return report
    }

    /// One listing is always ahead, so that its answers travel while the contents of the last one do.
    private mutating func deliver(givingHeads: Bool, hasher: SHA256Hasher) async throws -> TransferReport {
        let source = Guarded(OfferSource(selection, revision: revision, givesHeads: givingHeads, hasher: hasher))
        var answersAhead = try await sendListing(from: source)
        while let answerCount = answersAhead {
            answersAhead = try await sendListing(from: source)
            var answers: [HeldPart] = []
            for _ in 0..<answerCount { answers.append(try await readAnswer()) }
            source.withLock { $0.note(answers) }
            while source.withLock({ $0.hasContent }) {
                try await write(source.onDisk(watching: channel.stream) { try $0.nextContent($1) })
                progress?(source.withLock { $0.progress })
            }
        }
        try await channel.stream.write(source.withLock { try $0.end() })
        progress?(source.withLock { $0.progress })
        try await expect(.saved)
        let outcome = try await readOutcome()
        return source.withLock { $0.report(after: outcome) }
    }

    /// Gives the number of files in it, or `nil` if all have been listed.
    private func sendListing(from source: Guarded<OfferSource>) async throws -> Int? {
        let listing = try await source.onDisk(watching: channel.stream) { try $0.nextListing($1) }
        try await write(listing?.output ?? [])
        return listing?.fileCount
    }

    private func write(_ output: [[UInt8]]) async throws {
        for bytes in output { try await channel.stream.write(bytes) }
    }

    private mutating func readAnswer() async throws -> HeldPart {
        let size = UInt64(bigEndianBytes: try await channel.read(exactly: 8))
        if size == 0 || revision == .second && size == HeldPart.unchanged.size { return HeldPart(size: size) }
        return HeldPart(size: size, check: try await channel.read(exactly: SHA256Hasher.digestSize))
    }

    private mutating func readOutcome() async throws -> OfferOutcome? {
        guard revision == .second else { return nil }
        let size = UInt64(bigEndianBytes: try await channel.read(exactly: 4))
        guard size <= OfferOutcome.largestSize else {
            throw SessionError.violation("the outcome of an offer has over \(OfferOutcome.largestSize) bytes")
        }
        return try OfferOutcome(await channel.read(exactly: Int(size)), itemCount: selection.items.count)
    }

    @discardableResult
    private mutating func expect(_ signals: OfferSignal...) async throws -> OfferSignal {
        guard let signal = OfferSignal(rawValue: try await channel.read(exactly: 1)[0]), signals.contains(signal) else {
            throw SessionError.violation("the receiver of an offer answered out of order")
        }
        return signal
    }
}
