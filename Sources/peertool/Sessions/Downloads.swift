import Session

/// Decides about the files and offers that peers send.
struct Downloads: Sendable {
    private static let shownNames: Int = 8
    /// Other offers wait meanwhile, with no question on the screen.
    private static let timeForList: Duration = .seconds(10)
    /// A list of names is fetched only when its question is next, so that strangers cannot make many of them wait here.
    private static let questions: AsyncSemaphore = AsyncSemaphore(limit: 1)

    /// Without one, everything is declined.
    let folder: String?
    /// Set if a person is asked: the time for which an offer waits.
    var timeToAnswer: Duration?
    /// Where the senders of accepted offers are remembered.
    var senders: KnownPeersFile?
    var history: FolderHistory?
    var updates: Bool = false

    var asks: Bool { timeToAnswer != nil }

    /// Where to save it, or `nil` if it has been declined or has ended.
    func folder(for download: IncomingOffer, in session: PeerSession) async -> String? {
        let (peer, subject) = (download.peer, "\(download.title) from \(download.peer.displayName)")
        guard let folder else {
            download.decline()
            Console.warn("declined \(subject); --save-to DIR accepts files")
            return nil
        }
        guard let deadline = timeToAnswer.map({ ContinuousClock.now + $0 }) else {
            // Nobody has judged this key, so it does not take the place of another.
            if case .changed = await senders?.remember(peer, as: .sender) {
                Console.warn("\(peer.displayName) has another key than the sender that was known by that name")
            }
            return folder
        }
        do {
            let isWanted = try await race(
                {
                    try await Self.questions.withPermit { try await ask(about: download, in: session, until: deadline) }
                },
                { throw await download.waitUntilEnded() ?? CancellationError() })
            if isWanted { return folder }
            Console.reportProgress(peer.event("declined"), "Declined \(subject)")
        } catch let error as SessionError {
            guard !Lifetime.isStopping else { return nil }
            Console.reportProgress(
                peer.event("expired", ["reason": .string(error.code.rawValue)]),
                "The offer of \(subject) has ended: \(error)")
        } catch {
            if !(error is CancellationError) { Console.warn(Failure(error).message) }
        }
        download.decline()
        return nil
    }

    private func ask(about download: IncomingOffer, in session: PeerSession, until deadline: ContinuousClock.Instant)
        async throws -> Bool
    {
        guard let items = try await withTimeLimit(Self.timeForList, download.items) else {
            throw SessionError(.timedOut, "its list of names did not arrive within \(Self.timeForList.secondsText)")
        }
        let names = items.map { $0.isFolder ? $0.name + "/" : $0.name }
        let standing = try await senders?.read().standing(of: download.peer, as: .sender) ?? .new
        if Console.printsJSON {
            let details: JSON = [
                "names": .array(names.map(JSON.string)), "files": JSON(download.fileCount),
                "folders": JSON(download.folderCount), "bytes": download.isSizeKnown ? JSON(download.size) : .null,
                "sender": .string(standing.word),
            ]
            Console.print(json: download.peer.event("offer", details))
        }
        var rows: [StyledText] = ["Offer from \(download.peer.styledName)"]
        rows += session.credentials(of: download.peer)?.rows ?? []
        rows += names.prefix(Self.shownNames).enumerated().map {
            "  \($0 == 0 ? "names" : "     ")        \($1, .bold)"
        }
        if names.count > Self.shownNames { rows.append("               and \(names.count - Self.shownNames) more") }
        let folders = download.folderCount > 0 ? " and \(counted(download.folderCount, "folder"))" : ""
        let files = counted(download.fileCount, "file")
        let size = download.isSizeKnown ? Units.bytes(Double(download.size)) : "unknown (a pipe)"
        rows.append("  size         \(size, .bold) in \(files)\(folders)")
        if updates, download.folderCount > 0 {
            rows.append("  update       a folder that this key has delivered before is brought up to date")
        }
        rows.append("  sender       \(Self.text(for: standing))")
        guard try await Question(rows: rows, prompt: "Accept?", deadline: deadline).ask() else { return false }
        await senders?.remember(download.peer, as: .sender, replacing: true)
        return true
    }

    private static func text(for standing: KnownPeers.Standing) -> StyledText {
        switch standing {
        case .known: "\(standing.word, .green): this key has sent under this name before"
        case .new: "\(standing.word, .yellow): accept only if it shows the same code"
        case .changed: "\(standing.word, .red): this name had another key, so this may be an impostor"
        }
    }
}
