/// Files and folders that a peer offers together. No content is transferred until the app saves them.
///
/// Letting go of it without an answer declines it, except that an offer of one file then comes again as `Event.file`.
/// One that is kept expires after the session's `offerTimeout`.
public final class IncomingOffer: Identifiable, @unchecked Sendable {
    /// One of the files and folders that the sender has named.
    public struct Item: Hashable, Sendable {
        /// The sender's name for it, made safe: it has no path, leading dot or control character.
        public let name: String
        /// Whether it is a folder.
        public let isFolder: Bool
    }

    /// The sender.
    public let peer: PeerID

    let stream: PeerStream
    private let summary: OfferSummary
    private let timeout: TimeSpan
    private let budget: ListBudget
    private var loop: EventLoop { stream.loop }

    // What follows belongs to the loop's lock.
    private var isAnswered: Bool = false
    private var hasReservation: Bool = false
    private var isReadingItems: Bool = false
    private var opening: Result<OfferOpening, any Error>?
    private var waiters: [Waiter<Void>] = []

    init(stream: PeerStream, summary: OfferSummary, timeout: TimeSpan, budget: ListBudget) {
        self.stream = stream
        self.summary = summary
        self.timeout = timeout
        self.budget = budget
        peer = stream.peer
    }

    deinit {
        if hasReservation { budget.release(for: summary) }
        guard !isAnswered else { return }
        // The last reference can go while the lock is held.
        Task { [stream, summary] in
            guard summary.isOneFile, summary.label == nil else {
                return stream.reset(.offerDeclined, "its app does not handle this kind of offer")
            }
            var asFile = summary
            asFile.label = summary.name
            stream.reportAgain(as: .offer(asFile))
        }
    }

    /// The name of the first item, made safe.
    public var name: String { FileName(offered: summary.name).text }
    /// How many files and folders the sender has named.
    public var itemCount: Int { summary.itemCount }
    /// How many files there are, at any depth. The sender is held to this, as it is to the folders and the size.
    public var fileCount: Int { summary.totals.fileCount }
    /// How many folders there are, at any depth.
    public var folderCount: Int { summary.totals.folderCount }
    /// The size of all files in bytes.
    public var size: UInt64 { summary.totals.size }

    /// All that would appear in the folder, in the sender's order. It waits for the list, and does not answer the
    /// offer. It throws `limitExceeded` while the lists of the session's other unanswered offers take 64 MiB.
    public func items() async throws -> [Item] {
        guard summary.itemCount != 1 else { return [Item(name: name, isFolder: folderCount > 0)] }
        try loop.withLock { try reserveList() }
        return try await readOpening().items.map { Item(name: FileName(offered: $0.name).text, isFolder: $0.isFolder) }
    }

    /// Receives everything, and returns once it is verified and on disk. Cancel the task to cancel.
    ///
    /// The items appear together at the end. Nothing is replaced or merged: an item whose name is taken gets one such
    /// as `photos (2)`. What has arrived of an interrupted offer waits in a hidden subfolder, and the next attempt
    /// resumes from it. A sender that sends nothing for the session's `transferTimeout` makes it throw `timedOut`.
    ///
    /// - Parameters:
    ///   - folder: Where the items go. It is made if it is missing.
    ///   - progress: Called when the data starts, and after each piece, with the figures for the whole.
    @discardableResult
    public func save(in folder: String, progress: (@Sendable (TransferProgress) -> Void)? = nil) async throws
        -> TransferReport
    {
        guard takeAnswer() else {
            throw SessionError(.invalidArgument, "the offer of \(name) has already been saved or declined")
        }
        do {
            try await stream.write([OfferSignal.accepted.rawValue])
            var reception = OfferReception(summary, try await readOpening(), timeout: timeout, progress: progress)
            return try await reception.save(in: folder)
        } catch let failure as SavingFailure {
            stream.reset(.failed, "the receiver cannot save the files: \(failure.reason)")
            throw SessionError(failure.code, "cannot save \(name) in \(folder): \(failure.reason)")
        } catch {
            stream.reset(after: error)
            throw error
        }
    }

    /// Refuses everything, unless it is already being saved.
    public func decline() {
        if takeAnswer() { stream.reset(.offerDeclined) }
    }

    /// Waits until the offer is over, which is the time to take a prompt down.
    ///
    /// - Returns: Why it ended early, or `nil` if it was saved or the task was cancelled.
    public func waitUntilEnded() async -> SessionError? { await stream.waitUntilEnded() }

    private func takeAnswer() -> Bool {
        loop.withLock {
            if exchange(&hasReservation, with: false) { budget.release(for: summary) }
            return !exchange(&isAnswered, with: true)
        }
    }

    private func reserveList() throws(SessionError) {
        loop.assertLocked()
        guard !isAnswered, !hasReservation else { return }
        guard budget.reserve(for: summary) else {
            throw SessionError(.limitExceeded, "too many unanswered offers have been listed; answer some first")
        }
        hasReservation = true
    }

    /// A task of its own reads the list, so that any caller can be cancelled without losing a part of it.
    private func readOpening() async throws -> OfferOpening {
        while true {
            if let opening = loop.withLock({ opening }) { return try opening.get() }
            try await loop.wait { (waiter: Waiter<Void>) in
                guard opening == nil else { return waiter.resume(returning: ()) }
                waiters.enlist(waiter)
                if !isReadingItems { Task { await readItems() } }
                isReadingItems = true
            }
        }
    }

    private func readItems() async {
        let result: Result<OfferOpening, any Error>
        do {
            result = .success(try await OfferOpening(summary, over: TransferChannel(stream, timeout: timeout)))
        } catch {
            stream.reset(after: error)
            result = .failure(error)
        }
        loop.withLock {
            opening = result
            waiters.resumeAll()
        }
    }
}
