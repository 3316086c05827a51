import Testing

@testable import Session

struct HostileBytesTests {
    private static let open = Frame.open(channel: 1, .stream(name: "s"))
    private static let chunk = ArraySlice(patternedBytes(40_000))

    @Test(
        arguments: [
            [.message(size: 16 << 20 + 1, [])], [.message(size: .max, [])], [.message(size: 1, [1, 2])], [.more([1])],
            [.message(size: 2, [1]), .message(size: 0, [])], [.message(size: 2, [1]), .more([1, 2])],
            [.open(channel: 2, .stream(name: "s"))], [.open(channel: 0, .stream(name: "s"))], [open, open],
            [.open(channel: 1, .stream(name: ""))], [open, .data(channel: 1, chunk), .data(channel: 1, chunk)],
            [open, .finish(channel: 1), .data(channel: 1, [1])], [open, .finish(channel: 1), .finish(channel: 1)],
            [.confirm(addresses: [])], [.context([])], [.accept(Terms(maximumMessageSize: 1))],
            Array(repeating: .message(size: 40_000, chunk), count: 28),
        ] as [[Frame]])
    func aFrameThatBreaksARuleEndsTheConnectionAndSaysSo(frames: [Frame]) throws {
        let pair = try ConnectionPair.connected()
        for frame in frames.dropLast() { pair.inject(frame) }
        #expect(pair.receiver.ending == nil)
        pair.inject(try #require(frames.last))
        #expect([pair.inviter.ending?.code, pair.receiver.ending?.code] == [.protocolViolation, .protocolViolation])
    }

    @Test func payloadBeforeTheAnswerIsRefused() throws {
        let pair = try ConnectionPair()
        pair.invite()
        pair.inject(.message(size: 1, [1]))
        #expect(pair.receiver.ending?.code == .protocolViolation && pair.receiver.messages.isEmpty)
    }

    @Test func laterFrameTypesAreSkippedFrom128AndFatalBelow() throws {
        let pair = try ConnectionPair.connected()
        pair.inject(content: [200, 0, 2, 9, 9] + [8, 0, 5, 0, 0, 0, 1, 42])
        pair.inject(.open(channel: 1, nil))
        #expect(pair.receiver.messages == [[42]] && pair.receiver.ending == nil)
        pair.inject(content: [127, 0, 0])
        #expect(pair.receiver.ending?.code == .protocolViolation)
    }

    @Test func aPeerThatAsksWithoutReadingIsDropped() throws {
        let pair = try ConnectionPair.connected(settings: ConnectionSettings(maximumChannels: 0))
        for batch in 0..<UInt32(9) {
            let frames = (0..<UInt32(1000)).map { Frame.open(channel: (batch * 1000 + $0) * 2 + 1, nil) }
            pair.inviter.writeRecord(content: frames.reduce(into: []) { $1.write(to: &$0) })
            pair.move(from: pair.inviter, to: pair.receiver)
        }
        #expect(pair.receiver.ending?.code == .protocolViolation)
    }

    @Test func aChangeToAnyByteOfARecordEndsTheConnectionUndelivered() throws {
        for position in 0..<28 {
            let pair = try ConnectionPair.connected()
            pair.inviter.sendMessage([1, 2, 3])
            var record = pair.inviter.takeOutput()
            try #require(record.count == 28)
            record[position] ^= 0x10
            pair.receiver.feed(record)
            // A longer length swallows the heartbeats that follow, which must not keep the connection alive.
            pair.run(for: .seconds(50))
            #expect(pair.receiver.ending != nil && pair.receiver.messages.isEmpty, "byte \(position)")
        }
    }

    @Test func aReplayedRecordEndsTheConnection() throws {
        let pair = try ConnectionPair.connected()
        pair.inviter.sendMessage([1])
        let record = pair.inviter.takeOutput()
        pair.receiver.feed(record + record)
        #expect(pair.receiver.messages == [[1]] && pair.receiver.ending?.code == .protocolViolation)
    }

    @Test(arguments: 0..<12 as Range<UInt64>)
    func seededSplitsChangeNothing(seed: UInt64) throws {
        var generator = SeededGenerator(seed: seed)
        let pair = try ConnectionPair()
        pair.chunkSize = { _ in seed == 0 ? 1 : Int.random(in: 1...(2 << seed), using: &generator) }
        pair.connect(context: patternedBytes(100))
        let messages = (0..<10).map { _ in
            patternedBytes(Int.random(in: 0...(60 << seed), using: &generator), seed: seed)
        }
        for message in messages {
            pair.inviter.sendMessage(message)
            if Bool.random(using: &generator) { pair.exchange() }
            pair.receiver.sendMessage(message)
        }
        pair.exchange()
        #expect(pair.receiver.messages == messages && pair.inviter.messages == messages)
    }

    @Test func seededMutationsOfValidFramesBreakNoRule() throws {
        var generator = SeededGenerator(seed: 5)
        let samples =
            try Transcript("plaintext").records.map(\.content.bytes) + [[15, 0, 32] + ConnectionFuzzing.nonce]
        for _ in 0..<3000 {
            var input = [UInt8.random(in: 0...255, using: &generator)]
            for _ in 0..<Int.random(in: 1...4, using: &generator) {
                input += samples.randomElement(using: &generator) ?? []
            }
            for _ in 0..<Int.random(in: 0...3, using: &generator) {
                input[Int.random(in: input.indices, using: &generator)] = .random(in: 0...255, using: &generator)
            }
            #expect(ConnectionFuzzing.run(input).brokenRule == nil, "\(input)")
        }
    }

    @Test(arguments: [true, false])
    func theFuzzerCanGetThroughRevealAndAccept(hasRightNonce: Bool) {
        var input = [ConnectionFuzzing.Step.awaitingReveal.rawValue]
        Frame.reveal(nonce: hasRightNonce ? ConnectionFuzzing.nonce : patternedBytes(32)).write(to: &input)
        Frame.resumable(.example).write(to: &input)
        Frame.accept(Terms(maximumMessageSize: 1)).write(to: &input)
        #expect(ConnectionFuzzing.run(input).didConnect == hasRightNonce)
    }

    @Test(arguments: ConnectionFuzzing.Step.allCases)
    func theFuzzerStartsAtTheStepThatItNames(step: ConnectionFuzzing.Step) {
        #expect(ConnectionFuzzing.run([step.rawValue | 8]).didConnect == [.connected, .draining].contains(step))
    }
}
