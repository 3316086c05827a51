import Testing

@testable import Session

@Suite(.timeLimit(.minutes(5)))
struct MessagingTests {
    @Test func aBurstArrivesInOrderBeforeTheGoodbye() async throws {
        try await Node.withConnectedPair { bob, alice in
            let sending = Task {
                for number in 0..<20_000 { try await bob.session.send(Array("\(number)".utf8), to: alice.id) }
                try await bob.session.flush()
                await bob.session.close()
            }
            var texts: [String?] = []
            for await event in alice.session.events {
                if case .message(let message) = event { texts.append(message.text) }
                if case .state(_, .notConnected) = event { break }
            }
            try await sending.value
            #expect(texts == (0..<20_000).map { "\($0)" })
        }
    }

    @available(macOS 15, iOS 18, tvOS 18, visionOS 2, *)
    @Test func bothEndsCanRunOnTheNetworkThread() async throws {
        try await Node.withConnectedPair { bob, alice in
            let echoing = Task(executorPreference: PeerSession.networkExecutor) {
                while true { try await alice.session.send(alice.nextMessage().bytes, to: bob.id) }
            }
            try await withTaskExecutorPreference(PeerSession.networkExecutor) {
                for size in [1, 3 << 20, 2] {
                    try await bob.session.send(patternedBytes(size), to: alice.id)
                    #expect(try await bob.nextMessage().bytes.count == size)
                }
            }
            echoing.cancel()
            #expect(await echoing.wasCancelled)
        }
    }

    @Test func codableValuesTravelAsJSON() async throws {
        try await Node.withConnectedPair { bob, alice in
            try await bob.session.broadcast(encoding: ["x": 1])
            let message = try await alice.nextMessage()
            #expect(message.text == #"{"x":1}"# && message.sender == bob.id)
            #expect(try message.decode([String: Int].self) == ["x": 1])
            try await bob.session.send(encoding: [2], to: alice.id)
            #expect(try await alice.nextMessage().text == "[2]")
        }
    }

    @Test func aMessageAboveEitherLimitOrToAStrangerIsRefusedUnsent() async throws {
        try await Node.with([Node("bob"), Node("alice") { $0.maximumMessageSize = 10 }, Node("stranger")]) { nodes in
            let (bob, alice) = (nodes[0], nodes[1])
            try await bob.join(alice)
            #expect(
                await failureCode { try await bob.session.send(patternedBytes(11), to: alice.id) } == .messageTooLarge)
            #expect(
                await failureCode { try await bob.session.send([1], to: [alice.id, nodes[2].id]) } == .notConnected)
            try await bob.session.send(patternedBytes(10), to: [alice.id, alice.id])
            try await bob.session.send([2], to: alice.id)
            #expect(try await [alice.nextMessage().bytes, alice.nextMessage().bytes] == [patternedBytes(10), [2]])
        }
    }

    @Test func aSlowPeerSuspendsItsSenderButNotOthers() async throws {
        try await Node.with([Node("host") { $0.topology = .hostAndClients }, Node("slow"), Node("quick")]) { nodes in
            let (host, slow, quick) = (nodes[0], nodes[1], nodes[2])
            for node in [slow, quick] { try await node.join(host) }
            let large = patternedBytes(1 << 20)
            for _ in 0..<2 { try await host.session.send(large, to: slow.id) }
            let held = Task { try await host.session.broadcast([1]) }
            #expect(try await quick.nextMessage().bytes == [1])
            held.cancel()
            #expect(await held.wasCancelled)

            let last = Task { try await host.session.send([2], to: slow.id) }
            var sizes: [Int] = []
            for _ in 0..<2 { sizes.append(try await slow.nextMessage().bytes.count) }
            #expect(try await slow.nextMessage().bytes == [2] && sizes == [1 << 20, 1 << 20])
            try await last.value
        }
    }

    @Test func aBroadcastOutlivesAPeerThatNeverReadsAndOneWithASmallLimit() async throws {
        let host = try Node("host") { ($0.topology, $0.stallTimeout) = (.hostAndClients, .zero) }
        try await Node.with([host, Node("stalled"), Node("small") { $0.maximumMessageSize = 1 }]) { nodes in
            for node in nodes.dropFirst() { try await node.join(host) }
            #expect(await failureCode { try await host.session.broadcast([1, 2]) } == .messageTooLarge)
            #expect(try await nodes[1].nextMessage().bytes == [1, 2])
            for _ in 0..<2 { try await host.session.send(patternedBytes(1 << 20), to: nodes[1].id) }
            try await host.session.broadcast([3])
            #expect(try await nodes[2].nextMessage().bytes == [3])
            #expect(await host.statesUntilEnd().last == "tooSlow" && host.session.connectedPeers == [nodes[2].id])
        }
    }

    @Test func unreliableMessagesUseUDPUnlessTooLarge() async throws {
        try await Node.withConnectedPair { bob, alice in
            // They travel by TCP until the first probe has got through.
            repeat {
                try await bob.session.send(patternedBytes(1200), to: alice.id, delivery: .unreliable)
            } while try await !alice.nextMessage().isDatagram
            try await bob.session.send(patternedBytes(1201), to: alice.id, delivery: .unreliable)
            let message = try await alice.nextMessage()
            #expect(!message.isDatagram && message.bytes == patternedBytes(1201))
        }
    }

    @Test func aStreamCarriesMoreThanItsWindowAndAnswersAfterHalfClose() async throws {
        try await Node.withConnectedPair { bob, alice in
            let outgoing = try bob.session.openStream(named: "pipe", to: alice.id)
            let chunk = patternedBytes(251 * 1000)
            let writing = Task {
                for _ in 0..<20 { try await outgoing.write(chunk) }
                try await outgoing.finishAndFlush()
            }
            let incoming = try await alice.nextStream()
            let received = try await incoming.reduce(into: []) { $0 += $1 }
            #expect(try SHA256Hasher.hash(received) == SHA256Hasher.hash(patternedBytes(251 * 20_000)))
            try await writing.value
            try await incoming.write([1])
            incoming.finish()
            #expect(try await outgoing.reduce([], +) == [1] && incoming.name == "pipe")
            #expect(await failureCode { try await outgoing.write([1]) } == .closed)
        }
    }

    @Test func cancellingAStreamWakesTheOtherSideAndSparesTheSession() async throws {
        try await Node.withConnectedPair { bob, alice in
            let outgoing = try bob.session.openStream(named: "pipe", to: alice.id)
            let writing = Task { for _ in 0..<10 { try await outgoing.write(patternedBytes(1 << 20)) } }
            let reading = Task { try await outgoing.read() }
            try await alice.nextStream().cancel()
            #expect(await [writing.sessionError?.code, reading.sessionError?.code] == [.cancelled, .cancelled])
            try await bob.session.send([1], to: alice.id)
            #expect(try await alice.nextMessage().bytes == [1])
        }
    }

    @Test func aWriterLearnsWhetherTheEndOfItsStreamArrived() async throws {
        try await Node.withConnectedPair { bob, alice in
            let (short, long) = try (
                bob.session.openStream(named: "short", to: alice.id),
                bob.session.openStream(named: "long", to: alice.id)
            )
            try await short.write([1])
            try await long.write(patternedBytes(100_000))
            for stream in [short, long] { stream.finish() }
            #expect(try await alice.nextStream().reduce([], +) == [1])
            await alice.session.close()
            try await short.finishAndFlush()
            #expect(await failureCode { try await long.finishAndFlush() } == .peerLeft)
        }
    }

    @Test func anUnfinishedStreamGivesWhatArrivedAndThenThrows() async throws {
        try await Node.withConnectedPair { bob, alice in
            let outgoing = try bob.session.openStream(named: "pipe", to: alice.id)
            defer { withExtendedLifetime(outgoing) {} }
            try await outgoing.write([1, 2])
            let incoming = try await alice.nextStream()
            await bob.session.close()
            #expect(try await incoming.read() == [1, 2])
            #expect(await failureCode { _ = try await incoming.read() } == .peerLeft)
        }
    }
}
