import Testing

@testable import MDNS
@testable import Session

/// Real engines on a transport without sockets.
@Suite(.timeLimit(.minutes(5))) struct MulticastDiscoveryTests {
    private final class DeniedTransport: Transport {
        let isPortShared = true

        func open(for receiver: any MulticastReceiver) {
            try! EventLoop.discovery.start()
            let link = Link(id: 1, name: "eth0", families: [.ipv4], addresses: [])
            receiver.linksChanged(to: [link], interrupted: [])
        }

        func sendOrReport(_ datagram: OutgoingDatagram) -> SendOutcome { .denied(reason: "No route to host") }
        func close() {}
    }

    private final class Slot: @unchecked Sendable {
        var discovery: MulticastDiscovery?
        var searches: [any PeerSearch] = []
        var engineCount = 0
    }

    private typealias Link = MDNS.Link
    private let type = try! ServiceType("demo")

    @Test func theLogHandlerMayUseTheDiscoveryThatIsStartingItsEngine() async throws {
        let slot = Slot()
        var configuration = MDNSEngine.Configuration()
        configuration.log = { [type] entry in
            guard entry.message.hasPrefix("using eth0") else { return }
            if let search = try? slot.discovery?.browse(type, report: { _, _ in }) { slot.searches.append(search) }
        }
        let discovery = MulticastDiscovery(configuration: configuration) {
            slot.engineCount += 1
            return try MDNSEngine(configuration: $0, transport: DeniedTransport())
        }
        slot.discovery = discovery
        let search = try discovery.browse(type) { _, _ in }
        #expect(slot.searches.count == 1)
        #expect(slot.engineCount == 1)
        for each in slot.searches + [search] { await each.stop() }
    }

    @Test(arguments: [false, true])
    func aServicePointsAtARandomHostAndNotAtTheMachinesName(sharesEngine: Bool) async throws {
        let first = try await publishedHost(.init(), sharesEngine: sharesEngine)
        #expect(first.wholeMatch(of: /peer-[0-9a-f]{12}\.local/) != nil)
        #expect(try await publishedHost(.init(), sharesEngine: sharesEngine) != first)
    }

    @Test(arguments: [false, true])
    func aServicePointsAtTheHostThatTheAppNames(sharesEngine: Bool) async throws {
        var configuration = MDNSEngine.Configuration()
        configuration.hostName = "box"
        #expect(try await publishedHost(configuration, sharesEngine: sharesEngine) == "box.local")
    }

    /// The only host name that the engine holds while a service is published.
    private func publishedHost(_ configuration: MDNSEngine.Configuration, sharesEngine: Bool) async throws -> String {
        let engine = try MDNSEngine(configuration: configuration, transport: DeniedTransport())
        let discovery =
            sharesEngine
            ? MulticastDiscovery(engine: engine) : MulticastDiscovery(configuration: configuration) { _ in engine }
        let publication = try discovery.publish(ServiceDescription(name: "alice", type: type, port: 9)) { _ in }
        let zone = try engine.driver.perform { engine.driver.core.responder.zone }
        await publication.stop()
        await engine.close()
        let target = try #require(zone.services.values.first?.location.target)
        #expect(zone.hosts.values.map(\.name) == [target])
        return target.hostText
    }

    @Test func aSearchHearsOfEachDenialOnce() async throws {
        let engine = try MDNSEngine(configuration: .init(), transport: DeniedTransport())
        let (failures, continuation) = AsyncStream<String>.makeStream()
        let search = try MulticastDiscovery(engine: engine).browse(type) { _, _ in
        } failure: {
            continuation.yield("\($0)")
        }
        func tell(_ messages: String?...) throws {
            try engine.driver.perform {
                engine.driver.core.context.events += messages.map { .denial($0.map { .init(.permissionDenied, $0) }) }
            }
        }
        var heard = failures.makeAsyncIterator()
        try tell("first")
        #expect(await heard.next() == "first")
        try tell("still the first")
        try tell(nil, "second", "still the second")
        #expect(await heard.next() == "second")
        await search.stop()
        await engine.close()
    }
}
