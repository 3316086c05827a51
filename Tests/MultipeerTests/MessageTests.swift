import Testing

@testable import VicinityMultipeer

@Suite(.timeLimit(.minutes(5)))
struct MessageTests {
    @Test func burstsFromManyThreadsKeepEachThreadsOrder() async throws {
        let (bob, alice) = try await App.connectedPair()
        DispatchQueue.concurrentPerform(iterations: 4) { thread in
            for number in 0..<1000 {
                try? bob.session.send(Data("\(thread) \(number)".utf8), toPeers: [alice.me], with: .reliable)
            }
        }
        let texts = try await alice.messages.wait(count: 4000).map { String(decoding: $0, as: UTF8.self) }
        for thread in 0..<4 {
            #expect(texts.filter { $0.hasPrefix("\(thread) ") } == (0..<1000).map { "\(thread) \($0)" })
        }
    }

    @Test(arguments: [0, 100, 100_000])
    func anUnreliableMessageArrivesOnAnIdleLink(size: Int) async throws {
        let (bob, alice) = try await App.connectedPair()
        try bob.session.send(pattern(size), toPeers: bob.session.connectedPeers, with: .unreliable)
        #expect(try await alice.messages.first() == pattern(size))
    }

    @Test func sendThrowsPastTheLimitOnQueuedBytes() async throws {
        let (bob, alice) = try await App.connectedPair()
        let gate = DispatchSemaphore(value: 0)
        alice.onMessage = { gate.wait() }
        defer { for _ in 0..<64 { gate.signal() } }
        let block = Data(count: 16 << 20)
        var count = 0
        let error = #expect(throws: MCError.self) {
            while count < 64 {
                try bob.session.send(block, toPeers: [alice.me], with: .reliable)
                count += 1
            }
        }
        #expect(error?.code == .unavailable)
        #expect((16...19).contains(count))
        alice.session.disconnect()
    }

    @Test func sendingToNobodyOrAStrangerThrowsAndSendsNothing() async throws {
        let (bob, alice) = try await App.connectedPair()
        let stranger = Sandbox.peer("stranger")
        for (peers, expected) in [([], MCError.invalidParameter), ([alice.me, stranger], .notConnected)] {
            let error = #expect(throws: MCError.self) {
                try bob.session.send(Data([1]), toPeers: peers, with: .reliable)
            }
            #expect(error?.code == expected)
        }
        try bob.session.send(Data([2]), toPeers: [alice.me], with: .reliable)
        #expect(try await alice.messages.first() == Data([2]))
    }

    @Test func aPeerThatHasLeftUnreportedDoesNotCostTheOthersAMessage() async throws {
        let (bob, alice) = try await App.connectedPair()
        let carol = App(Sandbox.peer("carol"), type: bob.browser.serviceType)
        try await bob.connect(to: carol)
        let gate = DispatchSemaphore(value: 0)
        defer { gate.signal() }
        bob.onMessage = { gate.wait() }
        try carol.session.send(Data(), toPeers: [bob.me], with: .reliable)
        try await bob.messages.wait(count: 1)
        await bob.session.peerSession?.disconnect(carol.me.peerID)
        #expect(bob.session.connectedPeers.count == 2)
        try bob.session.send(Data([1]), toPeers: bob.session.connectedPeers, with: .reliable)
        #expect(try await alice.messages.first() == Data([1]))
    }

    @Test func messagesBeforeADisconnectArriveBeforeItsState() async throws {
        let (bob, alice) = try await App.connectedPair()
        for _ in 0..<100 { try bob.session.send(Data(count: 50_000), toPeers: [alice.me], with: .reliable) }
        bob.session.disconnect()
        try await alice.log.wait(for: "notConnected bob")
        #expect(alice.messages.all.count == 100)
    }
}
