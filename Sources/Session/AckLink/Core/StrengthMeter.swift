import MDNS

/// Works out which messages were acknowledged, and from that the share of the latest ones.
struct StrengthMeter {
    /// Below this percentage a link is given up.
    static let weakest: Int = 5

    private struct Message {
        let sentAt: Instant
        let number: Int
        var isAcknowledged: Bool = false
    }

    /// The outcomes of the latest messages, oldest first.
    private var outcomes: [Bool]
    /// In the order sent, from the oldest that still waits for its ack. Outcomes count in this order too.
    private var open: ArraySlice<Message> = []
    private var roundTrip: TimeSpan
    private(set) var sentCount: Int = 0

    /// A new link counts as a full window of acks, so that one early loss does not end it.
    init(window: Int, roundTrip: TimeSpan) {
        outcomes = Array(repeating: true, count: window)
        self.roundTrip = roundTrip
    }

    var percent: Int {
        let share: Int = outcomes.count { $0 } * 100 / outcomes.count
        // An outage is over once a later message has got through, even if its misses are only now falling due.
        guard share < Self.weakest, open.contains(where: \.isAcknowledged) else { return share }
        return max(Self.weakest, 100 / outcomes.count)
    }

    var nextMiss: Instant? { open.first.map { $0.sentAt + AckLinkTiming.ackTimeout } }

    /// When the newest message was sent, if it still waits for its ack.
    var newestUnacknowledged: Instant? { open.last.flatMap { $0.isAcknowledged ? nil : $0.sentAt } }

    mutating func noteSent(at now: Instant) {
        sentCount += 1
        open.append(Message(sentAt: now, number: sentCount))
    }

    /// Gives the number of the message that the ack is for, from 1, or `nil` if none is waiting for one.
    ///
    /// An ack does not say which message it is for. Always crediting the oldest would push every loss to the end of
    /// a stream, where five of them would end a healthy link. So an ack that comes about one round trip after some
    /// message goes to that one, and only any other goes to the oldest of the latest unanswered run.
    mutating func noteAck(at now: Instant) -> Int? {
        guard let newest = open.lastIndex(where: { !$0.isAcknowledged }) else { return nil }
        let oldest: Int = open[..<newest].lastIndex(where: \.isAcknowledged).map { $0 + 1 } ?? open.startIndex
        func age(_ index: Int) -> TimeSpan { now - open[index].sentAt }
        let prompt: Int? = (oldest...newest).filter { age($0) <= roundTrip * 2 + AckLinkTiming.ackJitter }
            .min { abs((age($0) - roundTrip).nanoseconds) < abs((age($1) - roundTrip).nanoseconds) }
        let credited: Int = prompt ?? oldest
        roundTrip += (age(credited) - roundTrip) / (prompt == nil ? 1 : 4)
        open[credited].isAcknowledged = true
        defer { countAcknowledged() }
        return open[credited].number
    }

    /// Counts the oldest open message as missed, and returns each strength that this leads to.
    mutating func noteMiss() -> [Int] {
        countOldest()
        let atMiss: Int = percent
        countAcknowledged()
        return percent == atMiss ? [atMiss] : [atMiss, percent]
    }

    private mutating func countAcknowledged() {
        while open.first?.isAcknowledged == true { countOldest() }
    }

    private mutating func countOldest() {
        outcomes.removeFirst()
        outcomes.append(open.removeFirst().isAcknowledged)
        // A slice keeps the storage of what it has dropped.
        if open.startIndex > max(64, open.count) { open = Array(open)[...] }
    }
}
