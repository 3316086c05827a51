import Testing

@testable import MDNS
@testable import Session
@testable import VicinityPlatform

struct RationSizerTests {
    /// A sender on a link that carries only what it is handed, in steps of 50 µs.
    private struct Link {
        var megabits = 1000
        var windowMegabits: UInt64 = 3000
        var roundTrip = TimeSpan.milliseconds(1)
        /// How often the sender's thread looks at the socket.
        var stepsBetweenPolls = 1
        var sizer = RationSizer()
        var now = Instant.zero + .seconds(100)
        private(set) var rationSize = 0
        private var written = 0
        private var sent = 0
        private var sentByStep: [Int] = []

        init(megabits: Int = 1000, roundTrip: TimeSpan = .milliseconds(1)) {
            (self.megabits, self.roundTrip) = (megabits, roundTrip)
        }

        /// Gives the megabits that it has carried in a second.
        @discardableResult
        mutating func run(milliseconds: Int) -> Int {
            let before = sent
            for _ in 0..<milliseconds * 20 {
                now = now + .microseconds(50)
                sent = min(written, sent + megabits * 50 / 8)
                sentByStep.append(sent)
                if sentByStep.count % stepsBetweenPolls == 0, written - sent <= rationSize / 2 { takeRation() }
            }
            return (sent - before) * 8 / milliseconds / 1000
        }

        mutating func sendMessage() { sizer.noteMessageBesideBulk(at: now) }

        private mutating func takeRation() {
            let acknowledged = sentByStep.dropLast(Int(roundTrip.nanoseconds) / 50_000).last ?? 0
            let status = TCPStatus(
                roundTripTime: roundTrip, window: windowMegabits * UInt64(roundTrip.nanoseconds) / 8000,
                acknowledgedBytes: UInt64(acknowledged), unsentBytes: UInt64(written - sent), deliveries: 0,
                outOfOrderArrivals: 0)
            rationSize = sizer.size(for: status, writtenBytes: UInt64(written), at: now)
            // An idle interface takes a millisecond's worth into its own queue.
            if written > sent || rationSize > megabits * 125 { sizer.pace?.noteBacklog() }
            written += rationSize
        }
    }

    /// At 40 ms a window is what the link carries in that time, and a ration is an eighth of it.
    @Test(arguments: [(1, 2048), (100, 62_500), (10_000, 1 << 20)] as [(UInt64, Int)])
    func aRationFollowsTheWindow(megabits: UInt64, size: Int) {
        var link = Link(roundTrip: .milliseconds(40))
        link.windowMegabits = megabits
        link.run(milliseconds: 1)
        #expect(link.rationSize == size)
    }

    /// A gigabit is 31,250 bytes in 250 µs, and the window is three times a millisecond of it.
    @Test func turnsAreShortOnlyForTenSecondsAfterAMessage() {
        var link = Link()
        link.run(milliseconds: 20)
        #expect(link.rationSize == 375_000)
        link.sendMessage()
        link.now = link.now + .milliseconds(9700)
        #expect(link.run(milliseconds: 290) == 1000)
        #expect(link.rationSize == 31_250)
        link.run(milliseconds: 20)
        #expect(link.rationSize == 375_000)
    }

    @Test(arguments: [(100, 1000), (1000, 100)])
    func turnsFollowALinkThatChangesItsRate(from: Int, to: Int) {
        var link = Link(megabits: from)
        link.sendMessage()
        link.run(milliseconds: 200)
        link.megabits = to
        link.run(milliseconds: 200)
        #expect(link.run(milliseconds: 100) == to)
        #expect(abs(link.rationSize - to * 250 / 8) < to)
    }

    /// Up to a millisecond late it loses under a tenth. Later than that it loses more, but rations must not shrink for ever.
    @Test(arguments: [100, 1000, 4000], [8, 20, 40])
    func aThreadThatIsAlwaysLateStillKeepsTheLinkBusy(roundTripMicroseconds: Int, stepsBetweenPolls: Int) {
        var plain = Link(roundTrip: .microseconds(roundTripMicroseconds))
        plain.stepsBetweenPolls = stepsBetweenPolls
        var besideMessages = plain
        besideMessages.sendMessage()
        let tenths = stepsBetweenPolls <= 20 ? 9 : 5
        besideMessages.run(milliseconds: 300)
        #expect(besideMessages.run(milliseconds: 100) >= plain.run(milliseconds: 100) * tenths / 10)
    }

    @Test func anAppThatPausesDoesNotLookLikeASlowLink() {
        var link = Link()
        link.sendMessage()
        link.run(milliseconds: 300)
        for _ in 0..<20 {
            link.sizer.pace?.noteIdle()
            link.now = link.now + .milliseconds(30)
            link.run(milliseconds: 2)
        }
        #expect(link.rationSize == 31_250)
    }
}
