import Testing

@testable import MDNS
@testable import VicinityPlatform

struct MailboxTests {
    private let loop = EventLoop()

    @Test func cancelledReaderLosesNothingForTheNext() async {
        let mailbox = Mailbox<Int, Int>(on: loop)
        let reader = Task { await mailbox.next() }
        reader.cancel()
        #expect(await reader.value == nil)
        loop.withLock { mailbox.post(7, key: 0) { _, new in new } }
        #expect(await mailbox.next() == 7)
    }
}
