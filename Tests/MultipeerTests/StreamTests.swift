import Session
import Testing

@testable import VicinityMultipeer

/// A stream's delegate on a run loop of its own thread. It reads only while there are bytes, and writes only when told
/// to.
private final class Worker: NSObject, StreamDelegate, @unchecked Sendable {
    let events = Inbox<Stream.Event>()
    let results = Inbox<Data>()
    private var data: Data

    init(writing data: Data = Data()) { self.data = data }

    /// The result comes when the run loop has nothing left to wait for.
    func run(_ stream: Stream) {
        nonisolated(unsafe) let stream = stream
        Thread.detachNewThread { [self] in
            stream.delegate = self
            stream.schedule(in: .current, forMode: .default)
            stream.open()
            RunLoop.current.run()
            results.add(data)
        }
    }

    func stream(_ aStream: Stream, handle eventCode: Stream.Event) {
        events.add(eventCode)
        if eventCode == .hasBytesAvailable, let input = aStream as? InputStream { data += input.readAvailable() }
        guard eventCode == .hasSpaceAvailable, let output = aStream as? OutputStream, !data.isEmpty else { return }
        data = data.dropFirst(output.write(data.prefix(30_000)))
        if data.isEmpty { output.close() }
    }
}

extension InputStream {
    fileprivate func readAvailable() -> Data {
        var (data, buffer) = (Data(), [UInt8](repeating: 0, count: 4096))
        while hasBytesAvailable {
            let count = read(&buffer, maxLength: buffer.count)
            data += buffer.prefix(count)
        }
        return data
    }

    /// Gives the last result of `read` too.
    fileprivate func readToEnd() -> (Data, Int) {
        var (data, buffer) = (Data(), [UInt8](repeating: 0, count: 4096))
        while true {
            let count = read(&buffer, maxLength: buffer.count)
            guard count > 0 else { return (data, count) }
            data += buffer.prefix(count)
        }
    }
}

extension OutputStream {
    @discardableResult
    fileprivate func write(_ data: Data) -> Int { write([UInt8](data), maxLength: data.count) }
}

extension App {
    fileprivate func writeOnce(_ data: Data, to peer: MCPeerID, name: String = "s") throws {
        let stream = try session.startStream(withName: name, toPeer: peer)
        stream.open()
        #expect(stream.write(data) == data.count)
        stream.close()
    }
}

@Suite(.timeLimit(.minutes(5)))
struct StreamTests {
    @Test func bothEndsWorkOnRunLoopsAndLetThemEnd() async throws {
        let (bob, alice) = try await App.connectedPair()
        let content = pattern(3 << 20)
        let (writer, reader) = (Worker(writing: content), Worker())
        alice.onStream = reader.run
        writer.run(try bob.session.startStream(withName: "s", toPeer: alice.me))
        #expect(try await reader.results.first() == content)
        #expect(try await writer.results.first().isEmpty)
        #expect(reader.events.all.first == .openCompleted)
        #expect(reader.events.all.drop { $0 != .endEncountered } == [.endEncountered])
    }

    @Test func aStreamForEachMessageArrivesWholeAndInOrderBeyondAnyLimitOnChannels() async throws {
        let (bob, alice) = try await App.connectedPair()
        let received = Inbox<Data>()
        alice.onStream = { stream in
            stream.open()
            received.add(stream.readToEnd().0)
        }
        let contents = (0..<1200).map { Data("\($0)".utf8) } + [pattern(3 << 20)]
        for content in contents { try bob.writeOnce(content, to: alice.me) }
        #expect(try await received.wait(count: contents.count) == contents)
    }

    @Test func aPeerWithTheDefaultLimitGetsABurstToo() async throws {
        let (bob, _) = App.pair()
        let alice = LocalPeer(identity: try PeerIdentity(displayName: "alice"), discovery: Sandbox.discovery)
        let group = try PeerGroup(
            alice, type: ServiceType(bob.browser.serviceType),
            configuration: .init(inviting: .everyone, accepting: .everyone))
        try group.start()
        bob.advertiser.startAdvertisingPeer()
        try await bob.log.wait(for: "connected alice")
        for number in 0..<200 { try bob.writeOnce(Data([UInt8(number)]), to: MCPeerID(peerID: alice.id)) }
        var bytes: [UInt8] = []
        for await case .stream(let stream) in group.session.events {
            for try await piece in stream { bytes += piece }
            stream.finish()
            if bytes.count == 200 { break }
        }
        #expect(bytes == Array(0..<200))
        await group.close()
    }

    @Test func smallWritesGatherInOrderBehindAReaderThatTakesLittle() async throws {
        let (bob, alice) = try await App.connectedPair()
        let output = try bob.session.startStream(withName: "s", toPeer: alice.me)
        let input = try await alice.streams.first().stream
        var (received, byte) = (Data(), UInt8(0))
        for seed in stride(from: 0, to: 3000, by: 10) {
            output.write(pattern(10, seed: seed))
            if input.read(&byte, maxLength: 1) == 1 { received.append(byte) }
        }
        output.close()
        #expect(received + input.readToEnd().0 == pattern(3000))
    }

    @Test func manyStreamsCanStayOpen() async throws {
        let (bob, alice) = try await App.connectedPair()
        let streams = try (0..<100).map {
            try bob.session.startStream(withName: $0 == 0 ? "" : "\($0)", toPeer: alice.me)
        }
        try await alice.streams.wait(count: streams.count)
        #expect(alice.streams.all.map(\.name) == [""] + (1..<100).map { "\($0)" })
        #expect(streams.allSatisfy { $0.streamStatus == .notOpen })
    }

    @Test func aScheduledStreamNeedsNoOwnerAndTheMainQueueStandsInForItsRunLoop() async throws {
        let (bob, alice) = try await App.connectedPair()
        let reader = Worker()
        alice.onStream = { stream in
            stream.schedule(in: .main, forMode: .default)
            stream.open()
            stream.delegate = reader
        }
        try bob.writeOnce(pattern(10), to: alice.me)
        #expect(try await reader.events.wait(count: 3) == [.openCompleted, .hasBytesAvailable, .endEncountered])
    }

    @Test func aDisconnectIsAnErrorAtBothEndsAfterWhatHadArrived() async throws {
        let (bob, alice) = try await App.connectedPair()
        let (writer, reader) = (Worker(), Worker())
        alice.onStream = reader.run
        let output = try bob.session.startStream(withName: "s", toPeer: alice.me)
        output.write(pattern(10))
        writer.run(output)
        try await reader.events.wait { $0.contains(.hasBytesAvailable) }
        alice.session.disconnect()
        #expect(try await reader.results.first() == pattern(10))
        try await writer.results.wait(count: 1)
        #expect([reader.events.all.last, writer.events.all.last] == [.errorOccurred, .errorOccurred])
        #expect(output.streamStatus == .error)
        #expect(code(of: output.streamError) == .notConnected)
        #expect(output.write(pattern(1)) == -1)
    }

    @Test func aReaderThatClosesUnblocksTheWriter() async throws {
        let (bob, alice) = try await App.connectedPair()
        nonisolated(unsafe) let output = try bob.session.startStream(withName: "s", toPeer: alice.me)
        let totals = Inbox<Int>()
        output.open()
        Thread.detachNewThread {
            var total = 0
            while total < 64 << 20, case let count = output.write(Data(count: 1 << 16)), count > 0 { total += count }
            totals.add(total)
        }
        try await alice.streams.wait(count: 1)
        alice.streams.all[0].stream.close()
        #expect(try await totals.first() < 16 << 20)
        #expect(code(of: output.streamError) == .cancelled)
    }

    @Test func aStreamToAStrangerThrows() async throws {
        let (bob, alice) = App.pair()
        let error = #expect(throws: MCError.self) { try bob.session.startStream(withName: "s", toPeer: alice.me) }
        #expect(error?.code == .notConnected)
    }
}
