import Testing

@testable import Session

/// Both ends through the public API, by unicast on loopback and without discovery.
@Suite(.timeLimit(.minutes(5)))
struct AckLinkLoopbackTests {
    private func startServer(port: UInt16 = 0, maximumClients: Int = 256) throws -> AckLinkServer {
        var configuration = AckLinkServer.Configuration()
        (configuration.port, configuration.type, configuration.maximumClients) = (port, nil, maximumClients)
        return try AckLinkServer(configuration: configuration)
    }

    private func dial(_ port: UInt16) throws -> AckLinkClient {
        try AckLinkClient(name: "Phone", endpoint: Endpoint("127.0.0.1:\(port)")!)
    }

    @Test func textGoesBothWaysAndEachEndSeesTheWholeStory() async throws {
        let server = try startServer()
        let link = try dial(server.port)
        try await link.send("play")
        try await link.flush()
        let client = try #require(server.clients.first)
        try server.send("playing", to: client)
        await server.close()
        let left = AckLinkError(.serverLeft, "the server said goodbye")
        #expect(
            await link.events.reduce(into: []) { $0.append($1) } == [
                .state(.connecting), .state(.connected), .strength(100), .message("playing"),
                .state(.disconnected(left)),
            ])
        #expect(
            await server.events.reduce(into: []) { $0.append($1) }
                == [.connected(client), .message("play", from: client), .disconnected(client, .closed)])
        await #expect(throws: left) { try await link.send("more") }
    }

    @Test func aLongStreamArrivesInOrderWhileNobodyReadsTheClientsEvents() async throws {
        let server = try startServer()
        let link = try dial(server.port)
        let texts = (0..<1500).map(String.init)
        async let received = server.events.compactMap { if case .message(let text, _) = $0 { text } else { nil } }
            .reduce(into: [String]()) { $0.append($1) }
        for text in texts { try await link.send(text) }
        try await link.flush()
        await link.close()
        await server.close()
        #expect(await received == texts)
        let events = await link.events.reduce(into: []) { $0.append($1) }
        #expect(
            events.count <= 1025 && events.first == .state(.connecting) && events.last == .state(.disconnected(nil)))
    }

    @Test(arguments: [false, true])
    func aServerWhoseAppIsBehindWaitsForIt(catchesUp: Bool) async throws {
        let server = try startServer()
        let link = try dial(server.port)
        for number in 1...1030 { try await link.send(String(number)) }
        var count = 0
        if catchesUp {
            for await case .message(let text, _) in server.events {
                count += 1
                if text == "1030" { break }
            }
        }
        await server.close()
        await link.close()
        for await case .message in server.events { count += 1 }
        #expect(catchesUp ? count == 1030 : count < 1024)
    }

    @Test func aBusyPortAFullServerAndAClosedPortAreToldApart() async throws {
        let server = try startServer(maximumClients: 1)
        #expect(#expect(throws: AckLinkError.self) { try startServer(port: server.port) }?.code == .portInUse)
        let first = try dial(server.port)
        try await first.waitUntilConnected()
        let full = await #expect(throws: AckLinkError.self) { try await dial(server.port).waitUntilConnected() }
        await first.close()
        await server.close()
        let closed = await #expect(throws: AckLinkError.self) { try await dial(server.port).waitUntilConnected() }
        #expect(full?.code == .refused && full?.message.contains("full") == true)
        #expect(closed?.code == .refused && closed?.message.contains("no server listens") == true)
    }

    @Test func aCancelledSendIsPromptAndLeavesTheLinkAlone() async throws {
        let silent = try Socket(.datagram, family: .ipv4)
        defer { silent.close() }
        try silent.bind(to: Endpoint("127.0.0.1:0")!)
        let link = try dial(#require(silent.localEndpoint).port)
        let sending = Task { try await link.send("never") }
        sending.cancel()
        await #expect(throws: CancellationError.self) { try await sending.value }
        #expect(link.state == .connecting)
        await link.close()
    }
}
