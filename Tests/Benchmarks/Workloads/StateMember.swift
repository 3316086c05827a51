import VicinityState

private struct Board: SharedModel {
    /// It takes 64 bytes.
    struct Row: Codable {
        var number: Int
        var title: String
    }

    static let name: String = "board"
    var score: Int = 0
    var rows: [Row] = []
}

private struct Score: SharedAction {
    static let name: String = "score"

    func apply(to board: inout Board, from sender: PeerID) -> Int {
        board.score += 1
        if !board.rows.isEmpty { board.rows[board.rows.count / 2].number = board.score }
        return board.score
    }
}

/// One member of a group that shares a board. It prints an empty object once it is current.
struct StateMember: Sendable {
    private let group: PeerGroup
    private let board: SharedState<Board>

    init() throws {
        group = try PeerGroup(
            LocalPeer(displayName: "member"), type: ServiceType("bench"),
            configuration: PeerGroup.Configuration(inviting: .everyone, accepting: .everyone))
        board = try group.share(Board.self, actions: [Score.self])
        try group.start()
    }

    /// Stays a member until the process is stopped.
    func hold(creatingKiB size: Int?) async throws -> KeyValuePairs<String, Double> {
        if let size {
            let rows = (0..<size * 16).map { Board.Row(number: 20_000 + $0, title: String(repeating: "x", count: 43)) }
            try await board.create(Board(rows: rows))
        }
        await reportWhenCurrent()
        for await _ in group.session.events {}
        return [:]
    }

    /// Takes the commands `actions IN-FLIGHT SECONDS` and `gap` from standard input, and prints the figures of each.
    func play() async throws -> KeyValuePairs<String, Double> {
        await reportWhenCurrent()
        while let words = readLine()?.split(separator: " ") {
            if words.count == 3, let inFlight = Int(words[1]), let seconds = Double(words[2]) {
                report(try await measureActions(inFlight: inFlight, for: .seconds(seconds)))
            } else {
                report(try await measureGap())
            }
        }
        await group.close()
        return [:]
    }

    private func reportWhenCurrent() async {
        for await change in board.changes where change.status == .current { break }
        report([:])
    }

    /// The calls come from the main actor, as an app's do.
    @MainActor private func measureActions(inFlight: Int, for duration: Duration) async throws
        -> KeyValuePairs<String, Double>
    {
        let (before, start) = (board.value.score, ContinuousClock.now)
        let callers = (0..<inFlight).map { _ in Task { try await callTimes(until: start + duration) } }
        var times: [Double] = []
        for caller in callers { times += try await caller.value }
        let rate: Double = Double(times.count) / (.now - start).seconds
        guard board.value.score == before + times.count else { throw Failure("not every action was applied once") }
        return ["median": times.sorted()[times.count / 2], "rate": rate, "count": Double(times.count)]
    }

    @MainActor private func callTimes(until end: ContinuousClock.Instant) async throws -> [Double] {
        var times: [Double] = []
        var start: ContinuousClock.Instant = .now
        repeat {
            try await board.call(Score())
            times.append((.now - start).seconds)
            start = .now
        } while start < end
        return times
    }

    /// The longest time between two answers, until one has come from another host.
    @MainActor private func measureGap() async throws -> KeyValuePairs<String, Double> {
        let (host, end) = (board.host, ContinuousClock.now + .seconds(60))
        var gap: Double = 0
        while board.host == host {
            guard .now < end else { throw Failure("the host has not changed") }
            gap = max(gap, try await callTimes(until: .now).reduce(0, max))
        }
        return ["gap": gap]
    }
}
