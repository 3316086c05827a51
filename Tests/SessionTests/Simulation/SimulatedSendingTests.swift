import Testing

@testable import Session

struct SimulatedSendingTests {
    private let network = SimulatedNetwork()
    private let mebibyte = [UInt8](repeating: 0, count: 1 << 20)

    /// The first peer's queue for the second is full, and stays so until the second reads.
    private func blockedPair() throws -> (bob: SimulatedPeer, alice: SimulatedPeer) {
        let (bob, alice) = try network.connectedPair()
        block(alice, from: bob)
        return (bob, alice)
    }

    private func block(_ slow: SimulatedPeer, from sender: SimulatedPeer) {
        slow.isReading = false
        for _ in 0..<2 { sender.send(mebibyte, to: .one(slow.id)) }
        network.run(for: .seconds(1))
    }

    private func hostWithClients(configure: (inout PeerSession.Configuration) -> Void = { _ in }) throws
        -> (host: SimulatedPeer, slow: SimulatedPeer, quick: SimulatedPeer)
    {
        let host = try network.add("host") {
            $0.topology = .hostAndClients
            configure(&$0)
        }
        let (slow, quick) = try (network.add("slow"), network.add("quick"))
        for client in [slow, quick] { try client.join(host) }
        return (host, slow, quick)
    }

    @Test func theTransportIsToldOnlyOfMessagesThatShareTheWireWithAStream() throws {
        let (bob, alice) = try network.connectedPair()
        let stream = try bob.openStream(to: alice)
        bob.send(mebibyte, to: .one(alice.id))
        network.run(for: .seconds(1))
        bob.write(mebibyte, to: stream)
        network.run(for: .seconds(1))
        #expect(bob.machine.overtakingCount == 0)

        alice.machine.setOnline(false)
        let second = try bob.openStream(to: alice)
        bob.send(mebibyte, to: .one(alice.id))
        bob.write(mebibyte, to: second)
        alice.machine.setOnline(true)
        network.run(for: .seconds(1))
        #expect(bob.machine.overtakingCount > 0)
        #expect(alice.machine.overtakingCount == 0)
    }

    @Test func aFlushAfterALossThrowsOnceAndNamesThePeer() throws {
        let (bob, alice) = try network.connectedPair()
        alice.machine.setOnline(false)
        bob.send([1], to: .one(alice.id))
        network.run(for: .seconds(32))
        let error = bob.call { .flush(nil, $0) }.error
        #expect(error?.code == .connectionLost)
        #expect(error?.message.contains("alice") == true)
        #expect(bob.call { .flush(nil, $0) }.hasSucceeded)
    }

    @Test func aFlushIsSilentAboutAPeerThatConfirmedEverythingBeforeItLeft() throws {
        let (bob, alice) = try network.connectedPair()
        bob.send([1], to: .one(alice.id))
        try #require(network.run { alice.messages.count == 1 })
        alice.handle(.disconnectAll(nil))
        try #require(network.run { bob.members.isEmpty })
        #expect(bob.call { .flush(nil, $0) }.hasSucceeded)
    }

    @Test func aFlushAfterOurOwnDisconnectSaysWhatWasDropped() throws {
        let (bob, alice) = try blockedPair()
        bob.handle(.disconnect(alice.id, nil))
        let flushing = bob.call { .flush(nil, $0) }
        network.run(for: .seconds(32))
        #expect(flushing.error?.message.contains("alice") == true)
    }

    @Test func aMessageThatDoesNotWaitStaysBehindOneThatDoes() throws {
        let (bob, alice) = try blockedPair()
        let waiting = bob.send([1], to: .one(alice.id))
        bob.enqueue([2], to: .one(alice.id))
        #expect(waiting.hasSucceeded)
        alice.isReading = true
        network.run(for: .seconds(2))
        #expect(alice.messages.dropFirst(2).map(\.bytes) == [[1], [2]])
    }

    @Test func aPeerThatReadsItsWayTowardsALargeMessageIsNotCutOff() throws {
        let (bob, alice) = try network.connectedPair()
        alice.isReading = false
        for size in Array(repeating: 100, count: 10) + [4 << 20, 1] {
            bob.enqueue([UInt8](repeating: 0, count: size), to: .one(alice.id))
        }
        bob.handle(.disconnectAll(nil))
        for _ in 0..<11 {
            network.run(for: .seconds(3))
            alice.readOneEvent()
        }
        network.run(for: .seconds(2))
        alice.isReading = true
        #expect(alice.messages.count == 12)
    }

    @Test func aFlushToOnePeerDoesNotWaitForAnother() throws {
        let (host, slow, quick) = try hostWithClients()
        block(slow, from: host)
        host.send([1], to: .one(quick.id))
        let (one, all) = (host.call { .flush(quick.id, $0) }, host.call { .flush(nil, $0) })
        network.run(for: .seconds(1))
        #expect(one.hasSucceeded)
        #expect(all.result == nil)
    }

    @Test func aWaitingSendAndAFlushFailWhenThePeerLeaves() throws {
        let (bob, alice) = try blockedPair()
        let calls = [bob.send([1], to: .one(alice.id)), bob.call { .flush(nil, $0) }]
        alice.call { .close($0) }
        network.run(for: .seconds(1))
        #expect(calls.map(\.error?.code) == [.peerLeft, .peerLeft])
    }

    @Test func aSendThatIsCancelledOrTimesOutNeverGoesOut() throws {
        let (bob, alice) = try blockedPair()
        let (cancelled, timed) = (
            bob.send([1], to: .one(alice.id)), bob.send([2], to: .one(alice.id), timeout: .seconds(2))
        )
        bob.send([3], to: .one(alice.id))
        bob.handle(.cancel(cancelled.id))
        network.run(for: .milliseconds(1999))
        #expect(timed.result == nil)
        network.run(for: .milliseconds(1))
        #expect(timed.error?.code == .timedOut)
        alice.isReading = true
        network.run(for: .seconds(2))
        #expect(alice.messages.dropFirst(2).map(\.bytes) == [[3]])
    }

    @Test func aHostThatAnswersWithoutWaitingServesOthersWhileOneClientReadsNothing() throws {
        let (host, slow, quick) = try hostWithClients { $0.maximumQueuedBytes = 3 << 20 }
        var refusals: [SessionError] = []
        host.onMessage = { [unowned host, mebibyte] in
            if let refusal = host.enqueue(mebibyte, to: .one($0.sender)) { refusals.append(refusal) }
        }
        slow.isReading = false
        for _ in 0..<6 {
            for client in [slow, quick] { client.send([1], to: .one(host.id)) }
            network.run(for: .seconds(1))
        }
        #expect(quick.messages.count == 6)
        // One answer has left on the first credit, and three fill the queue.
        #expect(refusals.map(\.code) == [.tooFarBehind, .tooFarBehind])
        #expect(refusals.allSatisfy { $0.message.contains("slow") })
        slow.isReading = true
        network.run(for: .seconds(5))
        #expect(slow.messages.count == 4)
    }

    @Test func aMessageForSeveralThatCannotWaitReachesAllOrNoneAndABroadcastWhomItCan() throws {
        let (host, slow, quick) = try hostWithClients { $0.maximumQueuedBytes = 0 }
        block(slow, from: host)
        #expect(host.enqueue([1], to: .several([slow.id, quick.id]))?.code == .tooFarBehind)
        #expect(host.enqueue([2], to: .everyone)?.code == .tooFarBehind)
        network.run(for: .seconds(1))
        #expect(quick.messages.map(\.bytes) == [[2]])
    }

    @Test func largeBestEffortFramesNeverWaitForAStoppedPeer() throws {
        let (host, slow, quick) = try hostWithClients()
        slow.machine.freeze(for: .seconds(3))
        for _ in 0..<90 {
            #expect(host.send(Array(mebibyte[..<60_000]), to: .everyone, as: .bestEffort).hasSucceeded)
            network.run(for: .milliseconds(33))
        }
        network.run(for: .seconds(1))
        #expect(quick.messages.count == 90)
        #expect((1..<45).contains(slow.messages.count))
        #expect(host.members.count == 2)
    }

    @Test func aPeerThatReadsSlowlyHoldsUpABroadcastWithoutBeingDropped() throws {
        let (host, slow, _) = try hostWithClients()
        slow.isReading = false
        for _ in 0..<2060 { host.enqueue(Array(mebibyte[..<960]), to: .one(slow.id)) }
        let broadcast = host.send([1], to: .everyone)
        for _ in 0..<8 {
            network.run(for: .seconds(4))
            slow.readOneEvent()
        }
        #expect(broadcast.result == nil)
        #expect(host.members.count == 2)
        network.run(for: .seconds(12))
        #expect(host.states(of: slow).last == "tooSlow")
        #expect(broadcast.hasSucceeded)
    }

    @Test func leavingTakesAWaitingBroadcastAlong() throws {
        let (bob, alice) = try network.connectedPair()
        alice.isReading = false
        for _ in 0..<3 { bob.enqueue(mebibyte, to: .one(alice.id)) }
        let broadcast = bob.send([1], to: .everyone)
        network.run(for: .seconds(1))
        #expect(broadcast.result == nil)
        bob.call { .close($0) }
        for _ in 0..<8 {
            alice.readOneEvent()
            network.run(for: .seconds(2))
        }
        #expect(broadcast.hasSucceeded)
        #expect(alice.messages.count == 4)
        #expect(alice.states(of: bob).last == "peerLeft")
    }

    @Test func aCancelledDisconnectDoesNotWaitForAPeerThatIgnoresTheGoodbye() throws {
        let (bob, alice) = try network.connectedPair()
        alice.machine.freeze(for: .seconds(100))
        let closing = bob.call { .close($0) }
        network.run(for: .seconds(1))
        #expect(closing.result == nil)
        bob.handle(.hurry(closing.id))
        network.run(for: .milliseconds(500))
        #expect(closing.hasSucceeded)
        #expect(bob.machine.socketCount == 0)
    }

    @Test func aStreamThatIsExpectedToFlowIsResetByAPeerThatOnlyPings() throws {
        let (bob, alice) = try network.connectedPair()
        let stream = try bob.openStream(to: alice)
        try #require(network.run { alice.streams.count == 1 })
        alice.handle(.stream(alice.streams[0], .consume(byteCount: 0)))
        alice.handle(.stream(alice.streams[0], .expectData(within: .seconds(60))))
        network.run(for: .seconds(59))
        #expect(bob.streamEvents[stream] == nil)
        network.run(for: .seconds(2))
        #expect(bob.streamEvents[stream] == [.reset(.timedOut, text: "the sender sent no more data", byPeer: true)])
        #expect(bob.isConnected(to: alice))
    }
}
