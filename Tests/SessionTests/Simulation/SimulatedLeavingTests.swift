import Testing

@testable import Session

/// What a disconnect delivers, and what both sides learn when it cannot.
struct SimulatedLeavingTests {
    private let network = SimulatedNetwork()

    /// Bob has more to send than Alice's session takes while her app is busy.
    private func pairWithBusyReader() throws -> (bob: SimulatedPeer, alice: SimulatedPeer) {
        let (bob, alice) = try network.connectedPair()
        alice.isReading = false
        for _ in 0..<1800 { bob.enqueue([UInt8](repeating: 0, count: 1000), to: .one(alice.id)) }
        return (bob, alice)
    }

    @Test func leavingWaitsForAReaderThatIsBusyForAlmostTheTimeout() throws {
        let (bob, alice) = try pairWithBusyReader()
        let closing = bob.call { .close($0) }
        network.run(for: .seconds(29))
        #expect(closing.result == nil)
        alice.isReading = true
        network.run(for: .seconds(2))
        #expect(closing.hasSucceeded)
        #expect(alice.messages.count == 1800)
        #expect([bob.states(of: alice).last, alice.states(of: bob).last] == ["disconnected", "peerLeft"])
    }

    @Test(arguments: [false, true])
    func givingUpIsAnOrderlyEndForNeitherSide(isCancelled: Bool) throws {
        let (bob, alice) = try pairWithBusyReader()
        let leaving = bob.call { .disconnect(alice.id, $0) }
        if isCancelled { bob.handle(.hurry(leaving.id)) }
        network.run(for: .seconds(isCancelled ? 1 : 32))
        alice.isReading = true
        #expect(leaving.error?.code == .tooSlow)
        #expect([bob.states(of: alice).last, alice.states(of: bob).last] == ["tooSlow", "tooSlow"])
        #expect(try #require(bob.reason(for: alice)).unconfirmedMessageCount >= 1800 - alice.messages.count)
    }

    @Test func aCancelledTaskDoesNotTakeWhatIsMerelyWrittenForDelivered() throws {
        let (bob, alice) = try network.connectedPair()
        alice.machine.setOnline(false)
        bob.send([1], to: .one(alice.id))
        let closing = bob.call { .close($0) }
        bob.handle(.hurry(closing.id))
        network.run(for: .seconds(1))
        #expect(closing.error?.code == .tooSlow)
    }

    @Test func closingReportsAnEarlierDisconnectThatGaveUp() throws {
        let (bob, alice) = try pairWithBusyReader()
        bob.call { .disconnect(alice.id, $0) }
        network.run(for: .seconds(40))
        #expect(bob.call { .close($0) }.error?.code == .tooSlow)
    }

    @Test(arguments: [false, true])
    func closingReportsALostPeerOnlyToAnAppThatHasNotReadOfIt(reads: Bool) throws {
        let (bob, alice) = try pairWithBusyReader()
        bob.isReading = reads
        alice.restart()
        network.run(for: .seconds(1))
        #expect(bob.call { .close($0) }.error?.code == (reads ? nil : .connectionLost))
    }

    @Test func aStreamThatIsNotReadCountsAsALossToo() throws {
        let (bob, alice) = try network.connectedPair()
        bob.write(patternedBytes(100_000), to: try bob.openStream(to: alice))
        let closing = bob.call { .close($0) }
        network.run(for: .seconds(32))
        #expect(closing.error?.code == .tooSlow)
    }

    @Test func aReaderThatDiesMeanwhileIsReported() throws {
        let (bob, alice) = try pairWithBusyReader()
        let closing = bob.call { .close($0) }
        network.run(for: .seconds(1))
        alice.restart()
        network.run(for: .seconds(1))
        #expect(closing.error?.code == .connectionLost)
        #expect(bob.states(of: alice).last == "connectionLost")
    }

    @Test func twoThatLeaveWithoutReadingDoNotWaitForEachOther() throws {
        let (bob, alice) = try pairWithBusyReader()
        bob.isReading = false
        for _ in 0..<1800 { alice.enqueue([UInt8](repeating: 0, count: 1000), to: .one(bob.id)) }
        network.run(for: .seconds(1))
        let calls = [bob, alice].map { $0.call { .close($0) } }
        #expect(network.run(for: .seconds(2)) { calls.allSatisfy { $0.result != nil } })
    }

    @Test func aPeerThatIsOutOfReachAndOwedNothingIsNotWaitedForLong() throws {
        let (bob, alice) = try network.connectedPair()
        alice.machine.setOnline(false)
        let closing = bob.call { .close($0) }
        #expect(network.run(for: .seconds(6)) { closing.hasSucceeded })
    }

    @Test func aCancelledTaskStillDeliversWhatCanGoAtOnce() throws {
        let (bob, alice) = try network.connectedPair()
        bob.enqueue(patternedBytes(900_000), to: .one(alice.id))
        let closing = bob.call { .close($0) }
        bob.handle(.hurry(closing.id))
        network.run(for: .milliseconds(500))
        #expect(closing.hasSucceeded)
        #expect(alice.messages.count == 1)
    }
}
