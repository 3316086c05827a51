import Session

/// Files on their way out: a bar while they last, and events when they have arrived.
struct Upload: Sendable {
    static let name: Option = Option("--as", value: "NAME", "The name for the one PATH; standard input needs it")

    private let selection: FileSelection

    /// Checks the paths before anyone is invited. `-` is standard input. It is `nil` if there are none.
    init?(_ paths: [String], named name: String?) async throws {
        let sources = try Self.sources(for: paths, named: name)
        if sources.isEmpty { return nil }
        do { selection = try await FileSelection(sources) } catch let error as SessionError {
            throw error.code == .cryptographyUnavailable ? error.failure : Failure.usage(error.message)
        }
    }

    static func sources(for paths: [String], named name: String?) throws(Failure) -> [FileSource] {
        guard name == nil || paths.count == 1 else { throw .usage("--as names one PATH, and there are \(paths.count)") }
        if let name, name.contains("/") || [".", ".."].contains(name) {
            throw .usage("--as takes a name, and '\(name)' is a path; the receiver chooses the folder")
        }
        guard paths.contains("-") else { return paths.map { .path($0.rawBytes, named: name) } }
        guard let name else { throw .usage("standard input is sent by itself, and needs a name: - --as NAME") }
        return [.standardInput(named: name)]
    }

    /// Gives the failure with which the command must end if something was left out.
    func send(
        to peer: PeerID, in session: PeerSession, answerWithin limit: Duration?,
        whenAccepted: @escaping @Sendable () async -> Void = {}
    ) async throws -> Failure? {
        let meter = TransferMeter(
            name: offerTitle(selection.names[0], itemCount: selection.names.count),
            waitingNote: "Waiting for \(peer.displayName) to accept")
        let report = try await meter.showing {
            try await race(
                { try await session.send(selection, to: peer, progress: meter.update) },
                {
                    guard try await withTimeLimit(limit, { try await meter.progress.first { $0 } }) != nil else {
                        throw Failure(.notFound, "\(peer.displayName) did not answer the offer in time")
                    }
                    await whenAccepted()
                    try await waitUntilCancelled()
                })
        }
        Console.reportExceptions(in: report, with: peer)
        if report.isPeerOutdated {
            Console.warn(
                "\(peer.displayName) runs an older version, which keeps no modes and does not tell of changed names")
        }
        if Console.printsJSON {
            for item in report.items { Console.print(json: peer.event("sent", JSON(item))) }
        } else if let first = report.items.first {
            let summary = meter.summary(of: report, countingFiles: report.items.count > 1 || first.isFolder)
            let title = offerTitle(first.path == "-" ? selection.names[0] : first.path, itemCount: report.items.count)
            Console.note("Sent \(title, .bold) to \(peer.styledName) (\(summary))")
        }
        guard !report.isComplete else { return nil }
        return Failure(.incomplete, "left out \(counted(report.skippedCount, "item")); the rest has arrived")
    }
}
