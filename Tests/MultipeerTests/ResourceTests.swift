import Session
import Testing

@testable import VicinityMultipeer

@Suite(.timeLimit(.minutes(5)))
struct ResourceTests {
    private let outcomes = Inbox<(any Error)?>()

    @Test(arguments: [("../../etc/passwd", 300_000), ("{\"id\": 1}\n", 10), ("", 0)])
    func aResourceArrivesUnderItsNameAtAPathOfOurs(name: String, size: Int) async throws {
        let (bob, alice) = try await App.connectedPair()
        let content = pattern(size)
        let sent = bob.session.sendResource(
            at: try Sandbox.file(content), withName: name, toPeer: alice.me, withCompletionHandler: outcomes.add)
        #expect(sent?.totalUnitCount == Int64(max(size, 1)))
        #expect(try await outcomes.first() == nil)
        try await alice.resources.wait(count: 1)
        let received = alice.resources.all[0]
        #expect(received.name == name)
        #expect(received.content == content)
        #expect(received.url?.deletingLastPathComponent().lastPathComponent == "resources")
        #expect(received.url.flatMap { UUID(uuidString: $0.lastPathComponent) } != nil)
        #expect([sent?.fractionCompleted, alice.progresses.all.first?.fractionCompleted] == [1, 1])
    }

    @Test(arguments: [false, true])
    func eitherSideCancelsWithItsProgress(isSender: Bool) async throws {
        let (bob, alice) = try await App.connectedPair()
        let (sending, gate) = (Inbox<Progress?>(), DispatchSemaphore(value: 0))
        alice.onResource = { progress in
            gate.wait()
            let cancelled = isSender ? sending.all[0] : progress
            cancelled?.cancellationHandler = {}
            cancelled?.cancel()
        }
        sending.add(
            bob.session.sendResource(
                at: try Sandbox.file(Data(count: 8 << 20)), withName: UUID().uuidString, toPeer: alice.me,
                withCompletionHandler: outcomes.add))
        gate.signal()
        #expect(code(of: try await outcomes.first()) == .cancelled)
        try await alice.resources.wait(count: 1)
        #expect(code(of: alice.resources.all[0].error) == .cancelled)
        #expect(alice.resources.all[0].url == nil)
    }

    @Test(arguments: [false, true])
    func whatTheSenderDoesOnCompletionComesAfterTheResource(leaves: Bool) async throws {
        let (bob, alice) = try await App.connectedPair()
        let gate = DispatchSemaphore(value: 0)
        // While the delegate is busy, the end of the file and what follows it pile up.
        alice.onResource = { [unowned bob, unowned alice] _ in
            try? bob.session.send(Data(), toPeers: [alice.me], with: .reliable)
        }
        alice.onMessage = { [log = alice.log] in
            if !log.all.contains("message") { gate.wait() }
            log.add("message")
        }
        alice.onResourceEnd = { [log = alice.log] in log.add("resource") }
        bob.session.sendResource(
            at: try Sandbox.file(Data(count: 4 << 20)), withName: UUID().uuidString, toPeer: alice.me,
            withCompletionHandler: outcomes.add)
        try await outcomes.wait(count: 1)
        if leaves {
            await bob.session.peerSession?.disconnectAll()
        } else {
            try bob.session.send(Data(), toPeers: [alice.me], with: .reliable)
            try await bob.session.peerSession?.flush()
        }
        gate.signal()
        let log = try await alice.log.wait { $0.drop { $0 != "connected bob" }.count == 4 }
        #expect(log.last == (leaves ? "notConnected bob" : "message"))
    }

    @Test func aHundredAtOnceAllArrive() async throws {
        let (bob, alice) = try await App.connectedPair()
        for number in 0..<100 {
            bob.session.sendResource(
                at: try Sandbox.file(pattern(100, seed: number)), withName: "same", toPeer: alice.me,
                withCompletionHandler: outcomes.add)
        }
        #expect(try await outcomes.wait(count: 100).allSatisfy { $0 == nil })
        try await alice.resources.wait(count: 100)
        #expect(Set(alice.resources.all.map(\.content)) == Set((0..<100).map { pattern(100, seed: $0) }))
    }

    @Test func filesThatAreDeletedRightAfterTheCallAllArrive() async throws {
        let (bob, alice) = try await App.connectedPair()
        let contents = (0..<12).map { pattern(100_000, seed: $0) }
        for content in contents {
            let file = try Sandbox.file(content)
            bob.session.sendResource(at: file, withName: "photo", toPeer: alice.me, withCompletionHandler: outcomes.add)
            try FileManager.default.removeItem(at: file)
        }
        try #require(try await outcomes.wait(count: 12).allSatisfy { $0 == nil })
        #expect(Set(try await alice.resources.wait(count: 12).map(\.content)) == Set(contents))
    }

    @Test func aResourceDoesNotBecomePartOfTheThreadsCurrentProgress() {
        let outer = Progress(totalUnitCount: 10)
        outer.becomeCurrent(withPendingUnitCount: 10)
        defer { outer.resignCurrent() }
        let resource = ResourceProgress(size: 4)
        resource.completedUnitCount = 2
        #expect(outer.fractionCompleted == 0)
    }

    @Test func anOfferOfOneFileArrivesAsAResourceAndOneOfSeveralIsDeclined() async throws {
        let (bob, alice) = try await App.connectedPair()
        let session = try bob.session.relay.session.get()
        let files = try [Sandbox.file(pattern(1)), Sandbox.file(pattern(2))]
        try await session.sendFiles(at: [files[0]], to: alice.me.peerID)
        try await alice.resources.wait(count: 1)
        #expect(alice.resources.all.map(\.content) == [pattern(1)])
        let error = await #expect(throws: SessionError.self) {
            try await session.sendFiles(at: files, to: alice.me.peerID)
        }
        #expect(error?.code == .declined)
    }

    @Test func whatCannotStartGivesNoProgressAndAnError() async throws {
        let (bob, alice) = try await App.connectedPair()
        let file = try Sandbox.file(Data())
        let cases: [(URL, String, MCPeerID)] = [
            (file, "a", Sandbox.peer("stranger")),
            (try #require(URL(string: "https://example.invalid/a")), "a", alice.me),
            (file, String(repeating: "a", count: 256), alice.me), (file.appending(path: "missing"), "a", alice.me),
        ]
        for (url, name, peer) in cases {
            #expect(
                bob.session.sendResource(at: url, withName: name, toPeer: peer, withCompletionHandler: outcomes.add)
                    == nil)
        }
        let codes = try await outcomes.wait(count: 4).map(code)
        #expect(codes == [.notConnected, .unsupported, .invalidParameter, .unavailable])
    }
}
