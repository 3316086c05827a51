import Testing

@testable import Session

@Suite(.timeLimit(.minutes(5)))
struct LifetimeTests {
    private struct Weak { weak var object: AnyObject? }

    // Each open socket and task holds its driver, so one that is gone has released them all.
    @Test func nothingOutlivesAClosedSession() async throws {
        var watched: [Weak] = []
        try await Node.withPair { bob, alice in
            for _ in 0..<20 {
                try await bob.join(alice)
                let stream = try bob.session.openStream(named: "left open", to: alice.id)
                try await bob.session.send([1], to: alice.id)
                _ = try await alice.nextMessage()
                for driver in [bob.session.driver, alice.session.driver] {
                    watched += driver.loop.withLock { [driver, driver.read { $0 }, stream].map(Weak.init) }
                }
                await bob.session.disconnectAll()
                _ = await alice.statesUntilEnd()
            }
        }
        try await eventually { watched.allSatisfy { $0.object == nil } }
    }

    @Test func aCancelledLoopOverEventsLosesNothing() async throws {
        try await Node.withConnectedPair { bob, alice in
            let reading = Task { try await alice.nextMessage() }
            reading.cancel()
            #expect(await reading.wasCancelled)
            try await bob.session.send([1], to: alice.id)
            #expect(try await alice.nextMessage().bytes == [1])
        }
    }

    @Test func aCancelledTaskStillSaysGoodbye() async throws {
        try await Node.withConnectedPair { bob, alice in
            await Task {
                withUnsafeCurrentTask { $0?.cancel() }
                await bob.session.close()
            }.value
            #expect(await alice.statesUntilEnd().last == "peerLeft")
        }
    }

    @Test func anAppWhoseLoopIsStuckIsBusyRatherThanGrowing() async throws {
        try await Node.withPair { bob, alice in
            var loop = alice.session.events.makeAsyncIterator()
            // Each leaves two states behind.
            for _ in 0..<ProtocolLimits.unreadEvents / 2 {
                _ = try? await alice.session.invite(at: [], expecting: bob.id)
            }
            let inviting = bob.invite(alice)
            #expect(await failureCode { try await alice.nextInvitation().accept(into: alice.session) } == .busy)
            #expect(await inviting.sessionError?.code == .busy)
            _ = await loop.next()
            try await bob.join(alice)
        }
    }
}
