import Testing

@testable import Session

/// An app's loops over `events`.
@Suite(.timeLimit(.minutes(5)))
struct EventLoopsTests {
    private func numbers(_ count: Int, from iterator: inout EventSequence<PeerSession.Event>.AsyncIterator) async
        -> [UInt8]
    {
        var numbers: [UInt8] = []
        while numbers.count < count, let event = await iterator.next() {
            if case .message(let message) = event { numbers.append(message.bytes[0]) }
        }
        return numbers
    }

    @Test func eachLoopGetsEveryEventAndThoseFromBeforeTheFirst() async throws {
        try await Node.withConnectedPair { bob, alice in
            try await bob.session.send([1], to: alice.id)
            try await bob.session.flush()
            var (one, other) = (alice.session.events.makeAsyncIterator(), alice.session.events.makeAsyncIterator())
            try await bob.session.send([2], to: alice.id)
            #expect(await numbers(2, from: &one) == [1, 2])
            #expect(await numbers(2, from: &other) == [1, 2])
        }
    }

    @Test func aLoopThatStopsReadingHoldsUpTheSenderUntilItEnds() async throws {
        try await Node.withConnectedPair { bob, alice in
            var quick = alice.session.events.makeAsyncIterator()
            var stuck = Optional(alice.session.events.makeAsyncIterator())
            for number in 1...2 as ClosedRange<UInt8> {
                try await bob.session.send([UInt8](repeating: number, count: 1 << 20), to: alice.id)
            }
            #expect(await numbers(1, from: &quick) == [1])
            let code = await failureCode { try await bob.session.send([3], to: alice.id, timeout: .milliseconds(200)) }
            #expect(code == .timedOut)
            _ = stuck.take()
            #expect(await numbers(1, from: &quick) == [2])
        }
    }

    @Test func eachLoopOverABrowserHasItsOwnChangesMerged() async throws {
        let (discovery, type) = (InProcessDiscovery(), try ServiceType("test"))
        let peers = try ["bob", "alice"].map {
            LocalPeer(identity: try PeerIdentity(displayName: $0), discovery: discovery)
        }
        let (browser, advertiser) = (PeerBrowser(peers[0], type: type), try PeerAdvertiser(peers[1], type: type))
        var (quick, slow) = (browser.events.makeAsyncIterator(), browser.events.makeAsyncIterator())
        try advertiser.start()
        try browser.start()
        guard case .found = await quick.next() else { throw CancellationError() }
        await advertiser.close()
        guard case .lost = await quick.next() else { throw CancellationError() }
        await browser.close()
        #expect(await slow.next() == nil)
    }

    @Test func twoAppsThatAnswerInsideTheirLoopsBothComplete() async throws {
        let (count, filling) = (400, [UInt8](repeating: 0, count: 16_000))
        try await Node.withConnectedPair { bob, alice in
            try await withThrowingTaskGroup(of: Int.self) { tasks in
                for (node, peer) in [(bob, alice.id), (alice, bob.id)] {
                    tasks.addTask {
                        for _ in 0..<count { try await node.session.send([0] + filling, to: peer) }
                        return 0
                    }
                    tasks.addTask {
                        var counts = [0, 0]
                        for await case .message(let message) in node.session.events {
                            counts[Int(message.bytes[0])] += 1
                            if message.bytes[0] == 0 { try await node.session.send([1] + filling, to: peer) }
                            if counts == [count, count] { break }
                        }
                        return counts[1]
                    }
                }
                let answers = try await tasks.reduce(0, +)
                #expect(answers == 2 * count)
            }
        }
    }

    @Test func withSessionThrowsWhenItHasToLeaveMessagesBehind() async throws {
        try await Node.withPair { _, alice in
            let code = await Task {
                await failureCode {
                    try await PeerSession.withSession(MemoryDiscovery().peer("carol"), configuration: Node.patient) {
                        let accepting = Task { try await alice.nextInvitation().accept(into: alice.session) }
                        try await $0.invite(at: [alice.endpoint], timeout: .seconds(240))
                        try await accepting.value
                        for _ in 0..<2 { try $0.enqueue([UInt8](repeating: 0, count: 1 << 20), to: alice.id) }
                        withUnsafeCurrentTask { $0?.cancel() }
                    }
                }
            }.value
            #expect(code == .tooSlow)
        }
    }
}
