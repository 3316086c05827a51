import Session

/// Files on their way out: a bar while they last, and events when they have arrived.
enum Upload {
    private static let shownSkips: Int = 10

    /// Checks the paths before anyone is invited, and says what will be left out.
    static func select(_ paths: [String]) async throws -> FileSelection {
        let selection: FileSelection
        do { selection = try await FileSelection(paths: paths) } catch let error as SessionError {
            throw error.code == .cryptographyUnavailable ? error.failure : Failure.usage(error.message)
        }
        let report = selection.report
        for skipped in report.skipped where Console.printsJSON {
            let reason = JSON.string(skipped.reason.rawValue)
            Console.print(json: ["event": "skipped", "path": .string(skipped.path), "reason": reason])
        }
        for skipped in report.skipped.prefix(shownSkips) {
            let kind = skipped.reason == .symbolicLink ? "a symbolic link" : "a special file"
            Console.warn("skipping '\(skipped.path)', which is \(kind)")
        }
        if report.skippedCount > shownSkips {
            Console.warn("skipping \(report.skippedCount - shownSkips) more links and special files")
        }
        return selection
    }

    static func send(
        _ selection: FileSelection, to peer: PeerID, in session: PeerSession, answerWithin limit: Duration? = nil,
        whenAccepted: @escaping @Sendable () async -> Void = {}
    ) async throws {
        let items = selection.report.items
        let meter = makeMeter(offerTitle(selection.names[0], itemCount: items.count), to: peer)
        try await meter.showing {
            try await race(
                {
                    for item in try await session.send(selection, to: peer, progress: meter.update).items {
                        if Console.printsJSON { Console.print(json: peer.event("sent", JSON(item))) }
                    }
                },
                {
                    guard try await withTimeLimit(limit, { try await meter.progress.first { $0 } }) != nil else {
                        throw Failure(.notFound, "\(peer.displayName) did not answer the offer in time")
                    }
                    await whenAccepted()
                    try await waitUntilCancelled()
                })
        }
        guard !Console.printsJSON else { return }
        let summary = meter.summary(countingFiles: items.count > 1 || items[0].isFolder)
        let title = offerTitle(items[0].path, itemCount: items.count)
        Console.note("Sent \(title, .bold) to \(peer.styledName) (\(summary))")
    }

    /// Sends one file, which the receiver's app gets as `.file`.
    static func sendFile(at path: String, to peer: PeerID, in session: PeerSession) async throws {
        let meter = makeMeter(path.split(separator: "/").last.map(String.init) ?? path, to: peer)
        try await meter.showing { try await session.sendFile(at: path, to: peer, progress: meter.update) }
        Console.reportProgress(
            peer.event("sent", JSON(path: path, meter.progress.value)),
            "Sent \(path, .bold) to \(peer.styledName) (\(meter.summary(countingFiles: false)))")
    }

    private static func makeMeter(_ name: String, to peer: PeerID) -> TransferMeter {
        TransferMeter(name: name, waitingNote: "Waiting for \(peer.displayName) to accept")
    }
}
