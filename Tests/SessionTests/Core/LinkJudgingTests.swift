import Testing

@testable import MDNS
@testable import Session
@testable import VicinityPlatform

struct LinkJudgingTests {
    private func status(acknowledged: UInt64, deliveries: UInt64) -> TCPStatus {
        TCPStatus(
            roundTripTime: .milliseconds(30), window: 0, acknowledgedBytes: acknowledged, unsentBytes: 0,
            deliveries: deliveries, outOfOrderArrivals: 0)
    }

    @Test func acknowledgementsCountOnlyWhileABacklogStands() {
        let earlier = status(acknowledged: 100, deliveries: 1)
        #expect(status(acknowledged: 200, deliveries: 2).isMovingBacklog(since: earlier, whenWritten: 5000))
        #expect(!status(acknowledged: 4700, deliveries: 2).isMovingBacklog(since: earlier, whenWritten: 5000))
        #expect(!earlier.isMovingBacklog(since: earlier, whenWritten: 5000))
    }
}
