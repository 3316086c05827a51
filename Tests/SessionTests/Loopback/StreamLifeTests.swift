import Testing

@testable import Session

/// What happens to a stream that an app lets go of.
@Suite(.timeLimit(.minutes(5)))
struct StreamLifeTests {
    @Test func oneWayStreamsEndOnceTheirReaderIsDoneWithThem() async throws {
        try await Node.withConnectedPair { bob, alice in
            for number in 0..<70 as Range<UInt8> {
                let stream = try bob.session.openStream(named: "one way", to: alice.id)
                try await stream.write([number])
                stream.finish()
                #expect(try await alice.nextStream().reduce([], +) == [number])
                #expect(await stream.waitUntilEnded() == nil)
            }
        }
    }

    @Test func aReaderCanStillAnswerAfterTheEnd() async throws {
        try await Node.withConnectedPair { bob, alice in
            let stream = try bob.session.openStream(named: "question", to: alice.id)
            try await stream.finishAndFlush()
            do {
                let incoming = try await alice.nextStream()
                #expect(try await incoming.read() == nil)
                try await incoming.write("answer")
                incoming.finish()
            }
            #expect(try await stream.reduce([], +) == Array("answer".utf8))
        }
    }

    @Test func aWriterThatLetsGoAfterFinishingStillDeliversEverything() async throws {
        try await Node.withConnectedPair { bob, alice in
            do {
                let stream = try bob.session.openStream(named: "large", to: alice.id)
                try await stream.write(patternedBytes(900_000))
                stream.finish()
            }
            let incoming = try await alice.nextStream()
            try await incoming.write(patternedBytes(100_000))
            #expect(try await incoming.reduce(0) { $0 + $1.count } == 900_000)
        }
    }

    @Test func aWriterThatLetsGoWithoutFinishingDeliversItsBytesAndThenAnError() async throws {
        try await Node.withConnectedPair { bob, alice in
            try await bob.session.openStream(named: "cut short", to: alice.id).write(patternedBytes(200_000))
            let incoming = try await alice.nextStream()
            var count = 0
            let code = await failureCode { for try await bytes in incoming { count += bytes.count } }
            #expect(count == 200_000)
            #expect(code == .cancelled)
        }
    }

    @Test func theWriterLearnsAtOnceOfAStreamThatWasDroppedUnread() async throws {
        try await Node.withConnectedPair { bob, alice in
            let stream = try bob.session.openStream(named: "unwanted", to: alice.id)
            try await stream.write([1])
            _ = try await alice.nextStream()
            #expect(await stream.waitUntilEnded()?.code == .cancelled)
        }
    }
}
