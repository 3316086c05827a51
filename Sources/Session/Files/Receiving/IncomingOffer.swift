/// Files and folders that a peer offers together. No content is transferred until the app saves them.
///
/// Letting go of it without an answer declines it, except that an offer of one file then comes again as `Event.file`.
/// One that is kept expires after the session's `offerTimeout`.
public final class IncomingOffer: Identifiable, Sendable {
    /// One of the files and folders that the sender has named.
    public struct Item: Hashable, Sendable {
        /// The sender's name for it, made safe: it has no path, leading dot or control character.
        public let name: String
        /// Whether it is a folder.
        public let isFolder: Bool
    }

    private struct State {
        var isAnswered: Bool = false
        var hasReservation: Bool = false
        /// A task of its own reads the list, so that any caller can be cancelled without losing a part of it.
        var isReadingItems: Bool = false
        var opening: Result<OfferOpening, any Error>?
        /// They are touched only under the loop's lock too.
        var waiters: [Waiter<Void>] = []
    }

    /// The sender.
    public let peer: PeerID

    let stream: PeerStream
    private let summary: OfferSummary
    private let timeout: TimeSpan
    private let budget: ListBudget
    private let state: Guarded<State> = Guarded(State())

    init(stream: PeerStream, summary: OfferSummary, timeout: TimeSpan, budget: ListBudget) {
        self.stream = stream
        self.summary = summary
        self.timeout = timeout
        self.budget = budget
        peer = stream.peer
    }

    deinit {
        guard takeAnswer() else { return }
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
    /// How many files and links there are, at any depth. The sender may exceed each count by a tenth and 16.
    public var fileCount: Int { summary.totals.fileCount + summary.totals.linkCount }
    /// How many folders there are, at any depth.
    public var folderCount: Int { summary.totals.folderCount }
    /// The size of all files in bytes, or `UInt64.max` if it is not known. Since files can grow meanwhile, the sender
    /// may exceed it by a tenth and 1 MiB.
    public var size: UInt64 { isSizeKnown ? summary.totals.size : .max }
    /// It is `false` if the sender reads an item from a pipe.
    public var isSizeKnown: Bool { summary.isSizeKnown }

    /// All that would appear in the folder, in the sender's order. It waits for the list, and does not answer the
    /// offer. It throws `limitExceeded` while the lists of the session's other unanswered offers take 64 MiB.
    public func items() async throws -> [Item] {
        guard summary.itemCount != 1 else { return [Item(name: name, isFolder: folderCount > 0)] }
        try reserveList()
        return try await readOpening().items.map { Item(name: FileName(offered: $0.name).text, isFolder: $0.isFolder) }
    }

    /// Receives everything, and returns once it is verified and on disk. Cancel the task to cancel.
    ///
    /// The items appear together at the end. Nothing is replaced or merged, unless `history` updates a folder: an item
    /// whose name is taken gets one such as `photos (2)`. What has arrived of an interrupted offer waits in a hidden
    /// subfolder, and the next attempt resumes from it. A sender that sends nothing for the session's `transferTimeout`
    /// makes it throw `timedOut`. The report's `isComplete` tells whether anything was left out.
    ///
    /// - Parameters:
    ///   - folder: Where the items go. It is made if it is missing.
    ///   - history: Remembers the folders that arrive, so that a later offer can update them.
    ///   - progress: Called when the data starts, and after each piece, with the figures for the whole.
    @discardableResult
    public func save(
        in folder: String, history: FolderHistory? = nil, progress: (@Sendable (TransferProgress) -> Void)? = nil
    ) async throws -> TransferReport {
        guard takeAnswer() else {
            throw SessionError(.invalidArgument, "the offer of \(name) has already been saved or declined")
        }
        do {
            let signal: OfferSignal = summary.revision == .first ? .acceptedInFirstRevision : .accepted
            try await stream.write([signal.rawValue])
            let opening = try await readOpening()
            let offer = AcceptedOffer(
                summary: summary, items: opening.items, sender: peer.fingerprint, path: folder, history: history)
            var reception = OfferReception(offer, opening, timeout: timeout, progress: progress)
            return try await reception.save()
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
        state.withLock { state in
            if exchange(&state.hasReservation, with: false) { budget.release(for: summary) }
            return !exchange(&state.isAnswered, with: true)
        }
    }

    private func reserveList() throws {
        try state.withLock { state in
            guard !state.isAnswered, !state.hasReservation else { return }
            guard budget.reserve(for: summary) else {
                throw SessionError(.limitExceeded, "too many unanswered offers have been listed; answer some first")
            }
            state.hasReservation = true
        }
    }

    private func readOpening() async throws -> OfferOpening {
        while true {
            if let opening = state.withLock({ $0.opening }) { return try opening.get() }
            try await stream.loop.wait { (waiter: Waiter<Void>) in
                state.withLock { state in
                    guard state.opening == nil else { return waiter.resume(returning: ()) }
                    state.waiters.enlist(waiter)
                    if !exchange(&state.isReadingItems, with: true) { Task { await readItems() } }
                }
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
        stream.loop.withLock {
            state.withLock { state in
                state.opening = result
                state.waiters.resumeAll()
            }
        }
    }
}
