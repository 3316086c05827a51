import Testing

@testable import Session

private func route(_ port: UInt16, to local: String = "192.0.2.1") -> AckLinkServerMachine.Route {
    .init(remote: Endpoint("192.0.2.50:\(port)")!, local: ScopedAddress(local)!)
}

private func client(_ port: UInt16, _ name: String?) -> AckLinkServer.Client {
    .init(id: route(port).remote, name: name)
}

private func sending(_ text: String, _ port: UInt16, from local: String = "192.0.2.1") -> AckLinkServerMachine.Output {
    .send(Array(text.utf8), route(port, to: local))
}

extension AckLinkServerMachine {
    fileprivate init(maximumClients: Int = 256) throws {
        var configuration = AckLinkServer.Configuration()
        configuration.maximumClients = maximumClients
        try self.init(configuration: configuration)
    }

    @discardableResult
    fileprivate mutating func hear(
        _ text: String, from port: UInt16, to local: String = "192.0.2.1", at seconds: Int = 0
    ) -> [Output] {
        handle(Array(text.utf8), on: route(port, to: local), now: .zero + .seconds(seconds))
        return takeOutputs()
    }
}

struct AckLinkServerTests {
    @Test func everyGreetingGetsAnAckAndThenAShakeFromTheAddressDialled() throws {
        var server = try AckLinkServerMachine()
        let replies = ["dscv_ack", "dscv_shake:192.0.2.9"].map { sending($0, 1, from: "192.0.2.9") }
        #expect(
            server.hear("dscv_discover:Ann: phone", from: 1, to: "192.0.2.9")
                == [replies[0], .event(.connected(client(1, "Ann: phone"))), replies[1]])
        #expect(server.hear("dscv_discover:Ann: phone", from: 1, to: "192.0.2.9") == replies)
    }

    @Test func aKeywordInADeviceNameIsOnlyAName() throws {
        var server = try AckLinkServerMachine()
        server.hear("dscv_discover:dscv_disconnect", from: 1)
        #expect(server.clients == [client(1, "dscv_disconnect")])
    }

    @Test func aGoodbyeIsAcknowledgedAndEndsOnlyItsOwnClient() throws {
        var server = try AckLinkServerMachine()
        for port in 1...2 as ClosedRange<UInt16> { server.hear("dscv_discover:twin", from: port) }
        #expect(
            server.hear("dscv_disconnect", from: 1) == [
                sending("dscv_ack", 1), .event(.disconnected(client(1, "twin"), .left)),
            ])
        #expect(
            server.hear("play", from: 2) == [sending("dscv_ack", 2), .event(.message("play", from: client(2, "twin")))])
    }

    @Test func closingSaysGoodbyeToEachAndAnEchoGetsNoOther() throws {
        var server = try AckLinkServerMachine()
        for port in 1...2 as ClosedRange<UInt16> { server.hear("dscv_discover:c", from: port, at: Int(port)) }
        server.close()
        let goodbyes = [1, 2].flatMap {
            [sending("dscv_disconnect", $0), .event(.disconnected(client($0, "c"), .closed))]
        }
        #expect(server.takeOutputs() == goodbyes && server.nextDeadline == nil)
        #expect(server.hear("dscv_disconnect", from: 1) == [sending("dscv_ack", 1)])
    }

    @Test(arguments: [[0xff, 0xc0], [UInt8](repeating: 0x78, count: 1025), Array("dscv_shake".utf8)])
    func junkIsAcknowledgedAndNothingElse(junk: [UInt8]) throws {
        var server = try AckLinkServerMachine()
        server.handle(junk, on: route(1), now: .zero)
        #expect(server.takeOutputs() == [sending("dscv_ack", 1)] && server.clients.isEmpty)
    }

    @Test func twoServersCannotAcknowledgeEachOtherForEver() throws {
        var server = try AckLinkServerMachine()
        #expect(server.hear("dscv_ack", from: 1024).isEmpty)
    }

    @Test func aSilentClientIsForgottenAfterFiveMinutesAndCanCarryOn() throws {
        var server = try AckLinkServerMachine()
        server.hear("dscv_discover:a", from: 1)
        server.hear("dscv_discover:b", from: 2, at: 10)
        server.hear("still here", from: 1, at: 100)
        var log: [Int64: [AckLinkServerMachine.Output]] = [:]
        for _ in 0..<10 {
            guard let deadline = server.nextDeadline else { break }
            server.handleTimeout(now: deadline)
            if case let outputs = server.takeOutputs(), !outputs.isEmpty {
                log[(deadline - .zero).milliseconds] = outputs
            }
        }
        #expect(
            log == [
                310_000: [.event(.disconnected(client(2, "b"), .idle))],
                400_000: [.event(.disconnected(client(1, "a"), .idle))],
            ])
        #expect(server.nextDeadline == nil)
        #expect(server.hear("back", from: 1, at: 500).last == .event(.message("back", from: client(1, nil))))
    }

    @Test func aFullServerRefusesWithAGoodbyeButStrayTextHoldsNoPlace() throws {
        var server = try AckLinkServerMachine(maximumClients: 2)
        server.hear("dscv_discover:a", from: 1)
        for port in 100..<200 as Range<UInt16> { server.hear("noise", from: port, at: 1) }
        #expect(server.clients == [client(1, "a"), client(199, nil)])
        server.hear("dscv_discover:b", from: 2, at: 2)
        #expect(server.hear("dscv_discover:c", from: 3) == ["dscv_ack", "dscv_disconnect"].map { sending($0, 3) })
        #expect(server.clients == [client(1, "a"), client(2, "b")])
    }

    @Test func textToAClientFollowsTheSameRules() throws {
        var server = try AckLinkServerMachine()
        server.hear("dscv_discover:a", from: 1, to: "192.0.2.9")
        #expect(#expect(throws: AckLinkError.self) { try server.sendToAll("dscv_ack") }?.code == .containsKeyword)
        #expect(#expect(throws: AckLinkError.self) { try server.send("x", to: route(2).remote) }?.code == .closed)
        try server.send("hello", to: route(1).remote)
        #expect(server.takeOutputs() == [sending("hello", 1, from: "192.0.2.9")])
    }
}
