import Testing

@testable import Session

/// Handlers that keep their thread, which a test network cannot show.
@Suite(.timeLimit(.minutes(5))) struct BusyHandlerTests {
    private struct Crunch: PeerCall { static let name = "crunch" }
    private struct Ping: PeerCall { static let name = "ping" }

    @Test func aHandlerThatNeverSuspendsHoldsUpNoOtherCallAndIsCancelled() async throws {
        try await Node.withConnectedPair { bob, alice in
            let (hasStarted, hasEnded) = (Shared(false), Shared(false))
            alice.session.handle(Ping.self) { _, _ in }
            alice.session.handle(Crunch.self) { _, _ in
                hasStarted.update { $0 = true }
                while !Task.isCancelled {}
                hasEnded.update { $0 = true }
            }
            let crunching = Task { try await bob.session.call(Crunch(), to: alice.id, timeout: .seconds(240)) }
            try await eventually { hasStarted.value }
            try await bob.session.call(Ping(), to: alice.id, timeout: .seconds(200))
            #expect(!hasEnded.value)
            crunching.cancel()
            try await eventually { hasEnded.value }
        }
    }
}
