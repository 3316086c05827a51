import Session

/// The bar of a file or an offer while it is on its way, and its figures afterwards.
final class TransferMeter: Sendable {
    private struct State {
        var bar: ProgressBar?
        var start: ContinuousClock.Instant?
        var nextDraw: Duration = .zero
    }

    private static let active: Guarded<[TransferMeter]> = Guarded([])
    private static let drawInterval: Duration = .milliseconds(100)

    /// It is `nil` until the receiver has accepted.
    let progress: Watched<TransferProgress?> = Watched(nil)
    private let name: String
    private let waitingNote: String?
    private let state: Guarded<State> = Guarded(State())

    /// `waitingNote` stands in for the bar until the receiver has accepted.
    init(name: String, waitingNote: String? = nil) {
        self.name = name
        self.waitingNote = waitingNote
    }

    /// "1.50 MB in 120 ms", with the number of files if it is wanted.
    func summary(of report: TransferReport, countingFiles: Bool) -> String {
        let items = report.items
        let (size, resumed) = (items.reduce(0) { $0 + $1.size }, items.reduce(0) { $0 + $1.resumedBytes })
        let files = countingFiles ? "\(counted(items.reduce(0) { $0 + $1.fileCount }, "file")), " : ""
        let spared =
            report.unchangedCount > 0
            ? ", \(report.unchangedCount) unchanged" : resumed > 0 ? ", resumed at \(Units.bytes(Double(resumed)))" : ""
        let time = Units.time(.now - (state.withLock { $0.start } ?? .now))
        return "\(files)\(Units.bytes(Double(size))) in \(time)\(spared)"
    }

    func showing<Value>(_ body: () async throws -> Value) async rethrows -> Value {
        Self.active.withLock { $0.append(self) }
        Console.show(.meter) { size in Self.active.withLock { $0 }.compactMap { $0.row(width: size.columns) } }
        defer {
            Self.active.withLock { $0.removeAll { $0 === self } }
            Console.redraw()
        }
        return try await body()
    }

    @Sendable func update(_ report: TransferProgress) {
        progress.update { $0 = report }
        let isDue = state.withLock { state in
            let start = state.start ?? .now
            let elapsed = .now - start
            state.start = start
            guard elapsed >= state.nextDraw || report.completedFiles == report.totalFiles else { return false }
            state.nextDraw = elapsed + Self.drawInterval
            state.bar =
                state.bar ?? ProgressBar(title: name, total: report.totalBytes == .max ? nil : report.totalBytes)
            if report.totalFiles > 1 { state.bar?.title = "\(report.completedFiles)/\(report.totalFiles) \(name)" }
            state.bar?.record(report.completedBytes, resumed: report.resumedBytes, at: elapsed)
            return true
        }
        if isDue { Console.redraw() }
    }

    private func row(width: Int) -> StyledText? {
        state.withLock { $0.bar?.row(width: width) } ?? waitingNote.map { "\($0, .dim)" }
    }
}
