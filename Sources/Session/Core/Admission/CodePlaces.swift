/// Lets only a few invitations in one direction have a comparison code that nobody has judged yet.
///
/// A party in the middle wins if any code that it holds on one side equals one on the other, so each held code multiplies its odds.
struct CodePlaces {
    private static let atOnce: Int = 4
    private static let atOnceForOneHost: Int = 2
    /// How long a holder may keep another waiting: until the receiver has revealed its nonce, and until a person has answered.
    private static let revealPatience: TimeSpan = .seconds(3)
    private static let verdictPatience: TimeSpan = .seconds(20)

    private let holders: [Candidate]
    private let queued: [Candidate]

    init(_ candidates: [Candidate]) {
        holders = candidates.filter { $0.placeTakenAt != nil && $0.state != .over }
        queued = candidates.filter { $0.state == .queued }
    }

    /// Who gets a free place. The host that asks least goes first, so that it need not wait behind a flood.
    var next: Candidate? {
        guard holders.count < Self.atOnce else { return nil }
        let demand = Dictionary((holders + queued).map { ($0.host, 1) }, uniquingKeysWith: +)
        return queued.filter { hasRoom($0.host) }.min { demand[$0.host, default: 0] < demand[$1.host, default: 0] }
    }

    /// Of the holders whose place a queued invitation could take over, the one whose time runs out first.
    var slowest: (holder: Candidate, deadline: Instant)? {
        let waiting = Set(queued.map(\.host))
        let isAnyWanted = waiting.contains(where: hasRoom)
        let ends = holders.compactMap { holder -> (holder: Candidate, deadline: Instant)? in
            guard let start = holder.placeTakenAt, isAnyWanted || waiting.contains(holder.host) else { return nil }
            return (holder, start + (holder.connection.credentials == nil ? Self.revealPatience : Self.verdictPatience))
        }
        return ends.min { $0.deadline < $1.deadline }
    }

    private func hasRoom(_ host: Route.Host?) -> Bool { holders.count { $0.host == host } < Self.atOnceForOneHost }
}
