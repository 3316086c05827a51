import Session
import Synchronization

/// A file on its way in or out: a bar while it lasts, and an event when it is done.
final class Transfer: Sendable {
    private struct State {
        var bar: ProgressBar?
        var progress: TransferProgress?
        var nextDraw: Duration = .zero
    }

    private static let active: Mutex<[Transfer]> = Mutex([])
    private static let drawInterval: Duration = .milliseconds(100)

    private let name: String
    private let start: ContinuousClock.Instant = .now
    private let state: Mutex<State> = Mutex(State())

    private init(name: String) { self.name = name }

    static func send(_ path: String, to peer: PeerID, in session: PeerSession) async throws {
        let transfer: Transfer = Transfer(name: path.split(separator: "/").last.map(String.init) ?? path)
        try await transfer.showingBar { try await session.sendFile(at: path, to: peer, progress: transfer.update) }
        Console.reportProgress(
            peer.event("sent", transfer.json(path: path)),
            "Sent \(path, .bold) to \(peer.styledName) (\(transfer.summary))")
    }

    static func receive(_ file: IncomingFile, in folder: String) async throws {
        let transfer: Transfer = Transfer(name: file.name)
        let path: String = try await transfer.showingBar { try await file.save(in: folder, progress: transfer.update) }
        Console.report(
            file.peer.event("file", transfer.json(path: path)),
            "Saved \(path, .bold) from \(file.peer.styledName) (\(transfer.summary))")
    }

    private var totals: (bytes: UInt64, resumed: UInt64) {
        state.withLock { ($0.progress?.totalBytes ?? 0, $0.progress?.resumedBytes ?? 0) }
    }

    private func json(path: String) -> JSON {
        ["path": .string(path), "bytes": JSON(totals.bytes), "resumedBytes": JSON(totals.resumed)]
    }

    private var summary: String {
        let resumed: String = totals.resumed > 0 ? ", resumed at \(Units.bytes(Double(totals.resumed)))" : ""
        return "\(Units.bytes(Double(totals.bytes))) in \(Units.time(.now - start))\(resumed)"
    }

    private func showingBar<Value>(_ body: () async throws -> Value) async rethrows -> Value {
        Self.active.withLock { $0.append(self) }
        Console.show(.meter) { size in
            Self.active.withLock { $0 }.compactMap { transfer in
                transfer.state.withLock { $0.bar?.row(width: size.columns) }
            }
        }
        defer {
            Self.active.withLock { $0.removeAll { $0 === self } }
            Console.redraw()
        }
        return try await body()
    }

    @Sendable private func update(_ progress: TransferProgress) {
        let elapsed: Duration = .now - start
        let isDue: Bool = state.withLock { state in
            state.progress = progress
            guard elapsed >= state.nextDraw else { return false }
            state.nextDraw = elapsed + Self.drawInterval
            state.bar = state.bar ?? ProgressBar(title: name, total: progress.totalBytes)
            state.bar?.record(progress.completedBytes, at: elapsed)
            return true
        }
        if isDue { Console.redraw() }
    }
}
