import Testing

@testable import Session

/// Sends that wait: which of them go on, and which end in an error.
struct SimulatedWaitingTests {
    private let network = SimulatedNetwork()
    private let mebibyte = [UInt8](repeating: 0, count: 1 << 20)

    private func block(_ reader: SimulatedPeer, from sender: SimulatedPeer) {
        reader.isReading = false
        for _ in 0..<2 { sender.send(mebibyte, to: .one(reader.id)) }
        network.run(for: .seconds(1))
    }

    @Test func anOutageIsNoStall() throws {
        let host = try network.add("host") { $0.topology = .hostAndClients }
        let (away, other) = try (network.add("away"), network.add("other"))
        for client in [away, other] { try client.join(host) }
        away.machine.setOnline(false)
        let broadcasts = (0..<4).map { _ in host.send(mebibyte, to: .everyone) }
        network.run(for: .seconds(25))
        #expect(broadcasts[3].result == nil)
        away.machine.setOnline(true)
        network.run(for: .seconds(3))
        #expect(away.messages.count == 4)
        #expect(host.states(of: away) == ["connecting", "connected"])
    }

    @Test func aLoopOverEventsGoesOnOnceItHoldsUpThePeerAndAProducerStillWaits() throws {
        let (bob, alice) = try network.connectedPair()
        block(alice, from: bob)
        let producing = bob.send([1], to: .one(alice.id))
        let answering = bob.send([2], to: .one(alice.id), isFromEventLoop: true)
        #expect(answering.result == nil)
        block(bob, from: alice)
        #expect(answering.hasSucceeded)
        #expect(producing.result == nil)
    }

    @Test func twoAppsThatWaitForEachOtherGetAnError() throws {
        let (bob, alice) = try network.connectedPair()
        block(alice, from: bob)
        block(bob, from: alice)
        let calls = [bob.send([1], to: .one(alice.id)), alice.send([1], to: .everyone), bob.call { .flush(nil, $0) }]
        network.run(for: .seconds(29))
        #expect(calls.allSatisfy { $0.result == nil })
        network.run(for: .seconds(3))
        #expect(calls.map(\.error?.code) == [.deadlock, .deadlock, .deadlock])
        #expect(bob.isConnected(to: alice))
    }

    @Test func aRelayThatWaitsForASlowReaderIsNoDeadlock() throws {
        let host = try network.add("host") { $0.topology = .hostAndClients }
        let (source, slow) = try (network.add("source"), network.add("slow"))
        for client in [source, slow] { try client.join(host) }
        block(slow, from: host)
        block(host, from: source)
        let relaying = host.send([1], to: .one(slow.id))
        network.run(for: .seconds(120))
        #expect(relaying.result == nil)
    }

    @Test func aProducerThatReadsItsOwnEventsWaitsForAsLongAsItTakes() throws {
        let (bob, alice) = try network.connectedPair()
        block(alice, from: bob)
        let sending = bob.send([1], to: .one(alice.id))
        network.run(for: .seconds(300))
        alice.isReading = true
        network.run(for: .seconds(1))
        #expect(sending.hasSucceeded)
    }
}
