import Testing

@testable import Session

struct RallyTests {
    /// Whether the loop stays awake after each answer.
    private func stays(waitingMicroseconds waits: [Int], writing written: Int? = 64, reading read: Int = 64) -> [Bool] {
        var (rally, now) = (Rally(), Instant.zero)
        return waits.map { wait in
            if let written { rally.noteWrite(of: written, at: now) }
            now = now + .microseconds(wait)
            rally.noteRead(of: read, at: now)
            return rally.isUnderWay
        }
    }

    @Test func itStartsAfterThreeQuickAnswersAndStopsAfterOneSlowOne() {
        #expect(
            stays(waitingMicroseconds: [100, 100, 100, 100, 500, 100]) == [false, false, true, true, false, false])
    }

    @Test func aRoundTripOfAMillisecondIsNone() {
        #expect(!stays(waitingMicroseconds: Array(repeating: 1000, count: 20)).contains(true))
    }

    @Test func aSideThatOnlyReadsIsInNone() {
        #expect(!stays(waitingMicroseconds: Array(repeating: 10, count: 20), writing: nil).contains(true))
    }

    @Test(arguments: [(65_536, 64), (64, 65_536)])
    func aBulkTransferIsNone(written: Int, read: Int) {
        let waits = Array(repeating: 10, count: 20)
        #expect(!stays(waitingMicroseconds: waits, writing: written, reading: read).contains(true))
    }
}
