/// Turns one listed file or pipe into its records and bytes. Its calls block.
struct OutgoingFile {
    private enum State {
        case waiting(HeldPart)
        case reading(SourceFile, offset: UInt64)
        case draining(OpenFile)
    }

    /// An empty piece goes out this often while a pipe is silent, so that the receiver does not give up.
    private static let longestSilence: TimeSpan = .seconds(1)
    private static let lookInterval: TimeSpan = .milliseconds(100)

    let entry: SourceEntry
    private let revision: OfferRevision
    private var state: State
    /// What the receiver has been told of it.
    private var announced: EntryAttributes
    private var changeCount: Int = 0
    private var hasBegun: Bool = false

    init(_ entry: SourceEntry, held: HeldPart, revision: OfferRevision) {
        self.entry = entry
        self.revision = revision
        state = .waiting(held)
        announced = entry.record.attributes
    }

    var isPipe: Bool { entry.status == nil }

    /// Writes about a chunk, and gives `true` after the end. A file that changes starts over, a few times.
    mutating func advance(in feed: inout OfferFeed, _ interruption: Interruption) throws -> Bool {
        do {
            switch state {
            case .waiting(let held):
                guard held != .unchanged else { return try keep(in: &feed) }
                try begin(after: held, in: &feed, interruption)
                return false
            case .reading(let file, let offset): return try read(file, at: offset, into: &feed)
            case .draining(let pipe): return try drain(pipe, into: &feed, interruption)
            }
        } catch SourceFailure.changed where revision == .second && hasBegun && changeCount < OfferLimit.changesOfAFile {
            guard case .reading = state else { throw SourceFailure.changed }
            state = .waiting(HeldPart())
            return false
        }
    }

    private func keep(in feed: inout OfferFeed) throws(SessionError) -> Bool {
        guard !isPipe else { throw .violation("the receiver claims to have what a pipe will give") }
        feed.tally.beginFile(at: announced.size)
        return end(.unchanged, in: &feed)
    }

    private mutating func begin(after held: HeldPart, in feed: inout OfferFeed, _ interruption: Interruption) throws {
        let opened = try feed.opener.open(entry)
        var content: (start: UInt64, proof: [UInt8]) = (0, [])
        if isPipe {
            state = .draining(opened)
        } else {
            let file = try SourceFile(opened)
            file.settle()
            try announce(EntryAttributes(file.status), in: &feed)
            (state, hasBegun) = (.reading(file, offset: 0), true)
            if changeCount == 0, held.size > 0, held.size <= announced.size {
                let digest = try interruption.digest(ofFirst: held.size, readingWith: file.read)
                if try HeldPart.check(for: digest, in: revision) == held.check { content = (held.size, digest) }
            }
            state = .reading(file, offset: content.start)
        }
        feed.write(.content(start: content.start, proof: revision == .second ? content.proof : []))
        feed.tally.beginFile(at: content.start)
    }

    private mutating func announce(_ attributes: EntryAttributes, in feed: inout OfferFeed) throws(SourceFailure) {
        guard hasBegun || attributes != announced else { return }
        guard revision == .second else {
            if (attributes.size, attributes.modified) != (announced.size, announced.modified) { throw .changed }
            return
        }
        guard feed.lister.allowGrowth(by: attributes.size - min(attributes.size, announced.size)) else {
            throw .changed
        }
        feed.write(.change(attributes))
        announced = attributes
        changeCount += 1
    }

    private mutating func read(_ file: SourceFile, at offset: UInt64, into feed: inout OfferFeed) throws -> Bool {
        let count = min(announced.size - offset, UInt64(TransferChannel.chunkSize))
        let bytes = try file.read(Int(count), at: offset)
        if revision == .second, count > 0 { feed.write(.piece(size: UInt32(count))) }
        feed.write(content: bytes)
        state = .reading(file, offset: offset + count)
        return offset + count == announced.size && end(.whole, in: &feed)
    }

    private func drain(_ pipe: OpenFile, into feed: inout OfferFeed, _ interruption: Interruption) throws -> Bool {
        var bytes: [UInt8] = []
        let deadline = SystemClock.now + Self.longestSilence
        var hasEnded = false
        while !hasEnded, bytes.count < TransferChannel.chunkSize, SystemClock.now < deadline {
            try interruption.check()
            if let more = try pipe.readNext(within: Self.lookInterval) {
                bytes += more
                hasEnded = more.isEmpty
            } else if !bytes.isEmpty {
                break
            }
        }
        feed.write(.piece(size: UInt32(bytes.count)))
        feed.write(content: bytes)
        return hasEnded && end(.whole, in: &feed)
    }

    private func end(_ end: OfferRecord.FileEnd, in feed: inout OfferFeed) -> Bool {
        if revision == .second { feed.write(.fileEnd(end)) }
        feed.tally.endFile(ofItem: entry.item)
        return true
    }
}
