/// The items of an offer, and its channel and parser just after them.
struct OfferOpening: Sendable {
    private(set) var items: [OfferItem] = []
    fileprivate var channel: TransferChannel
    fileprivate var parser: OfferParser

    init(_ summary: OfferSummary, over channel: TransferChannel) async throws {
        self.channel = channel
        parser = try OfferParser(summary)
        while items.count < summary.itemCount {
            var input = try await self.channel.read(upTo: .max)
            while items.count < summary.itemCount, case .item(let item) = try parser.next(from: &input) {
                items.append(item)
            }
            self.channel.putBack(input)
        }
    }
}

/// An offer, and where the app wants it.
struct AcceptedOffer: Sendable {
    let summary: OfferSummary
    let items: [OfferItem]
    let sender: Fingerprint
    let path: String
    let history: FolderHistory?
}

/// An offer that is on disk under its final names.
struct SavedOffer: Sendable {
    var tally: OfferTally
    /// Those of the items in the folder, with `nil` for one that the sender has left out.
    var names: [String?]
    var outcome: OfferOutcome
    /// How much the sender has left out.
    var skippedCount: Int

    func report(on offer: AcceptedOffer) -> TransferReport {
        var report = TransferReport()
        for (var item, name) in zip(tally.items, names) {
            guard let name else { continue }
            item.path = offer.path.joining(name)
            report.items.append(item)
        }
        report.skippedCount = skippedCount
        report.add(outcome) { offer.items[$0].name }
        report.isPeerOutdated = offer.summary.revision == .first
        return report
    }
}

/// The receiver's side of one offer, once the app has accepted it.
struct OfferReception {
    private enum Start: Sendable {
        case saved(SavedOffer)
        case writing(Guarded<OfferWriter>)
    }

    private let offer: AcceptedOffer
    private let parser: OfferParser
    private var channel: TransferChannel
    private let timeout: TimeSpan
    private let progress: (@Sendable (TransferProgress) -> Void)?

    init(
        _ offer: AcceptedOffer, _ opening: OfferOpening, timeout: TimeSpan,
        progress: (@Sendable (TransferProgress) -> Void)?
    ) {
        self.offer = offer
        parser = opening.parser
        channel = opening.channel
        self.timeout = timeout
        self.progress = progress
    }

    mutating func save() async throws -> TransferReport {
        let folder = try await SavingFailure.onDisk { [offer] in try Folder(creating: offer.path, access: .usual) }
        let name = try StageName(offer.summary, from: offer.sender)
        let record = try await PartialFile.acquire(
            name, stamp: offer.summary.stamp, in: folder, for: channel.stream, idlePatience: timeout)
        let saved: SavedOffer
        do {
            saved = try await receive(with: record, named: name)
        } catch {
            let failure =
                (error as? SystemError).map { $0.isMissingFile ? SavingFailure.removed : .system($0) } ?? error
            // A pipe cannot be read again, so what it gave is of no use.
            let isUseless =
                (failure as? SavingFailure)?.spoilsParts == true || !offer.summary.isSizeKnown && offer.items.count == 1
            await BlockingWork.run { record.abandon(keepingContents: !isUseless) }
            throw failure
        }
        await channel.confirm(with: confirmation(of: saved.outcome))
        // A sender that has not heard will try again, and the record then keeps that from doubling everything.
        let senderHasHeard = await channel.readEnd()
        await BlockingWork.run { record.abandon(keepingContents: !senderHasHeard) }
        if senderHasHeard { channel.stream.finish() } else { channel.stream.cancel() }
        return saved.report(on: offer)
    }

    private mutating func receive(with record: PartialFile, named name: StageName) async throws -> SavedOffer {
        let (offer, parser, stream) = (offer, parser, channel.stream)
        let start: Start = try await Interruption.run(watching: stream) { interruption in
            let stage = try OfferStage(record, for: offer)
            if let earlier = try stage.earlierDelivery(interruption) { return .saved(earlier) }
            return .writing(Guarded(try OfferWriter(offer, named: name, parser: parser, stage: stage)))
        }
        switch start {
        case .saved(let earlier):
            progress?(earlier.tally.progress)
            return earlier
        case .writing(let writer): return try await receive(into: writer)
        }
    }

    private mutating func receive(into writer: Guarded<OfferWriter>) async throws -> SavedOffer {
        let stream = channel.stream
        try await channel.write([writer.withLock { $0.signalToProceed }.rawValue])
        progress?(writer.withLock { $0.progress })
        while !writer.withLock({ $0.hasEnded }) {
            let extraTime = TransferChannel.timeToHash(writer.withLock { $0.heldBytes })
            let input = try await channel.read(upTo: .max, extraTime: extraTime)
            let answers = try await writer.onDisk(watching: stream) { try $0.apply(input, $1) }
            if !answers.isEmpty { try await channel.write(answers) }
            progress?(writer.withLock { $0.progress })
        }
        return try await writer.onDisk(watching: stream) { writer, _ in try writer.commit() }
    }

    private func confirmation(of outcome: OfferOutcome) -> [UInt8] {
        var bytes = [OfferSignal.saved.rawValue]
        guard offer.summary.revision == .second else { return bytes }
        let body = outcome.bytes
        bytes.appendInteger(UInt32(body.count))
        return bytes + body
    }
}
