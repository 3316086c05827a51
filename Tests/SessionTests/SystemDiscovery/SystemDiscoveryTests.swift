import Testing

@testable import Session

/// The driver on replies that only Apple's daemon gives. Codes, flags and record types are the numbers of dns_sd.h.
@Suite(.serialized, .timeLimit(.minutes(5)))
struct SystemDiscoveryTests {
    static let noAuth: Int32 = -65555
    static let serviceNotRunning: Int32 = -65563
    static let defunctConnection: Int32 = -65569
    static let policyDenied: Int32 = -65570

    let daemon: ScriptedDaemon = ScriptedDaemon()
    let discovery: SystemDiscovery
    let type: ServiceType
    let me: LocalPeer

    init() throws {
        discovery = daemon.makeDiscovery()
        type = try ServiceType("demo")
        me = LocalPeer(identity: try PeerIdentity(displayName: "me"), discovery: discovery)
    }

    func resolve(_ escapedName: String, txt: TXTRecord = TXTRecord()) async throws {
        try await daemon.client("query 33 1 \(escapedName)._demo._tcp.local.").answer(
            srvData(host: "box.local", port: 4000))
        try await daemon.client("query 16 1 \(escapedName)._demo._tcp.local.").answer(txt.wireBytes)
        try await daemon.client("query 28 1 box.local.").answer([0xfe, 0x80] + [UInt8](repeating: 0, count: 13) + [1])
    }

    @Test func aServiceIsRegisteredRenamedUpdatedAndWithdrawn() async throws {
        let names = Shared<[String?]>([])
        let service = ServiceDescription(name: "Den", type: type, port: 0x1234, txt: ["a": nil])
        let publication = try discovery.publish(service) { outcome in names.update { $0.append(try? outcome.get()) } }
        let client = try await daemon.client("register")
        #expect(client.call == "register Den _demo._tcp local. [18, 52] [1, 97]")
        client.register("Den")
        client.register("Den", flags: 0)
        client.register("Den (2)")
        try await eventually { names.value == ["Den", "Den (2)"] }
        try publication.update(txt: ["b": nil])
        await publication.stop()
        try await eventually { daemon.clients.value.isEmpty }
        #expect(daemon.otherCalls.value == ["update [1, 98]"])
    }

    @Test func aServiceThatIsUpdatedWhileTheAlertIsUpIsPublishedWithTheNewRecord() async throws {
        daemon.otherCode.update { $0 = BonjourFault.badParam.code }
        let names = Shared<[String?]>([])
        let service = ServiceDescription(name: "Den", type: type, port: 1, txt: ["a": nil])
        let publication = try discovery.publish(service) { outcome in names.update { $0.append(try? outcome.get()) } }
        let waiting = try await daemon.client("register")
        try publication.update(txt: ["b": nil])
        let again = try await daemon.client("register", after: waiting)
        #expect(again.call == "register Den _demo._tcp local. [0, 1] [1, 98]")
        again.register("Den")
        try await eventually { names.value == ["Den"] }
        await publication.stop()
    }

    @Test func aNameFromTheNetworkIsEscapedResolvedReconfirmedAndLost() async throws {
        let sightings = Shared<[PeerSighting?]>([])
        let search = try discovery.browse(type) { _, sighting in sightings.update { $0.append(sighting) } }
        let browse = try await daemon.client("browse _demo._tcp local.")
        let label: [UInt8] = Array(#"a. \"#.utf8) + [0xff]
        browse.list(label)
        try await resolve(#"a\046\032\092\255"#)
        let expected = try sighting("a. \\\u{fffd}", txt: TXTRecord(), at: ["[fe80::1%7]:4000"])
        try await eventually { sightings.value == [expected] }
        discovery.reconfirm(instanceName: expected.instanceName, type: type)
        let target: [UInt8] = [5] + label + Array("\u{5}_demo\u{4}_tcp\u{5}local\0".utf8)
        try await eventually { daemon.otherCalls.value == ["reconfirm 7 _demo._tcp.local. 12 1 \(target)"] }
        browse.list(label, flags: 0)
        try await eventually { sightings.value == [expected, nil] }
        await search.stop()
    }

    @Test func aDeniedBrowserSaysWhatToDeclareAndFindsPeersOnceAllowed() async throws {
        let browser = PeerBrowser(me, type: type)
        try browser.start()
        let denied = try await daemon.client("browse")
        denied.fail(Self.policyDenied)
        guard case .failed(let error) = try await browser.events.take() else { throw UnexpectedEvent() }
        #expect(error.code == .permissionDenied)
        #expect(error.message.contains("list _demo._tcp under NSBonjourServices"))
        #expect(error.message.contains("NSLocalNetworkUsageDescription"))
        let other: PeerID = try PeerIdentity(displayName: "other").peerID
        try await daemon.client("browse", after: denied).list(Array("other".utf8))
        try await resolve("other", txt: Advertisement.txt(for: other, discoveryInfo: TXTRecord()))
        #expect(try await browser.events.take().peerID == other)
        await browser.close()
    }

    @Test func aGroupReportsASearchThatFailsAfterItHasStarted() async throws {
        let group = try PeerGroup(me, type: type, configuration: .init(inviting: .nobody, accepting: .everyone))
        try group.start()
        try await daemon.client("register").register("me")
        guard case .published = try await group.events.take() else { throw UnexpectedEvent() }
        try await daemon.client("browse").fail(Self.policyDenied)
        guard case .failed(let error) = try await group.events.take() else { throw UnexpectedEvent() }
        #expect(error.code == .permissionDenied)
        #expect(error.message.hasPrefix("cannot browse for _demo._tcp"))
        await group.close()
    }

    @Test(arguments: [(noAuth, SessionError.Code.permissionDenied), (serviceNotRunning, .network)])
    func anAdvertiserThatIsTurnedAwayFails(code: Int32, expected: SessionError.Code) async throws {
        daemon.startCode.update { $0 = code }
        let advertiser = try PeerAdvertiser(me, type: type)
        try advertiser.start()
        guard case .failed(let error) = try await advertiser.events.take() else { throw UnexpectedEvent() }
        #expect(error.code == expected)
        await advertiser.close()
    }

    @Test(arguments: [defunctConnection, serviceNotRunning])
    func aBrokenConnectionIsReplacedWithAWarningAndNoFailure(code: Int32) async throws {
        let failures = Shared(0)
        let publication = try discovery.publish(ServiceDescription(type: type, port: 1)) { outcome in
            if case .failure = outcome { failures.update { $0 += 1 } }
        }
        let search = try discovery.browse(type, report: { _, _ in }, failure: { _ in failures.update { $0 += 1 } })
        for call in ["register NULL", "browse"] {
            let broken = try await daemon.client(call)
            broken.deliver(returning: code)
            _ = try await daemon.client(call, after: broken)
        }
        #expect(daemon.clients.value.count == 2)
        #expect(daemon.warnings.value.count == 2)
        #expect(failures.value == 0)
        await publication.stop()
        await search.stop()
    }

    @Test func aReportMayCallBackIntoDiscovery() async throws {
        let handle = Shared<(any PeerPublication)?>(nil)
        let publication = try discovery.publish(ServiceDescription(type: type, port: 1)) { [discovery, type] _ in
            discovery.reconfirm(instanceName: "x", type: type)
            try? handle.value?.update(txt: ["b": nil])
        }
        handle.update { $0 = publication }
        try await daemon.client("register").register("box")
        try await eventually { daemon.otherCalls.value == ["update [1, 98]"] }
        await publication.stop()
    }

    @Test func twoSearchesShareThePlaces() async throws {
        let first = try discovery.browse(type) { _, _ in }
        let browse = try await daemon.client("browse")
        for number in 0..<16 { browse.list(Array("junk\(number)".utf8)) }
        try await eventually { daemon.clients.value.count == 1 + 16 * 2 }
        let second = try discovery.browse(ServiceType("other")) { _, _ in }
        try await eventually { daemon.clients.value.count == 2 + 8 * 2 }
        await second.stop()
        try await eventually { daemon.clients.value.count == 1 + 16 * 2 }
        await first.stop()
    }

    @Test func whatTheDaemonCannotPublishIsRefused() {
        let service = ServiceDescription(type: type, port: 1, subtypes: ["_printer"])
        #expect(throws: SessionError.self) { try discovery.publish(service) { _ in } }
    }

    @Test func aDeniedLinkServerIsPublishedOnceAllowed() async throws {
        var configuration = AckLinkServer.Configuration()
        configuration.port = 0
        configuration.peerDiscovery = discovery
        let server = try AckLinkServer(configuration: configuration)
        let denied = try await daemon.client("register Server ")
        denied.fail(Self.policyDenied)
        guard case .notPublished(let error) = try await server.events.take() else { throw UnexpectedEvent() }
        #expect(error.code == .permissionDenied)
        try await daemon.client("register", after: denied).register("box")
        #expect(try await server.events.take() == .published(name: "box"))
        await server.close()
        try await eventually { daemon.clients.value.isEmpty }
    }

    @Test func aLinkClientThatStaysDeniedSaysSoWhenItsTimeIsUp() async throws {
        var configuration = AckLinkClient.Configuration()
        configuration.peerDiscovery = DenyingDiscovery()
        configuration.discoveryTimeout = .zero
        let client = try AckLinkClient(name: "Remote", configuration: configuration)
        let error = await #expect(throws: AckLinkError.self) { try await client.waitUntilConnected() }
        #expect(error?.code == .permissionDenied)
        await client.close()
    }

    @Test func aLinkClientOutlastsADenialWhileTheUserIsAsked() async throws {
        var serving = AckLinkServer.Configuration()
        serving.port = 0
        serving.type = nil
        let server = try AckLinkServer(configuration: serving)
        var configuration = AckLinkClient.Configuration()
        configuration.peerDiscovery = discovery
        configuration.discoveryTimeout = .seconds(240)
        let client = try AckLinkClient(name: "Remote", configuration: configuration)
        let denied = try await daemon.client("browse _discoverable._udp")
        denied.fail(Self.policyDenied)
        try await daemon.client("browse", after: denied).list(Array("Den".utf8))
        try await daemon.client("query 33").answer(srvData(host: "box.local", port: server.port))
        try await daemon.client("query 1 1").answer([127, 0, 0, 1], on: 1)
        try await client.waitUntilConnected()
        #expect(client.server?.port == server.port)
        await client.close()
        await server.close()
    }

    @Test func aLinkCannotChooseInterfacesForTheDaemon() {
        var configuration = AckLinkClient.Configuration()
        configuration.peerDiscovery = discovery
        configuration.discovery.interfaces = ["eth0"]
        let error = #expect(throws: AckLinkError.self) { try AckLinkClient(name: "x", configuration: configuration) }
        #expect(error?.code == .invalidConfiguration)
    }
}

private struct UnexpectedEvent: Error {}

/// Denies a search before `browse` returns, so that no timeout can come first.
private struct DenyingDiscovery: PeerDiscovery, PeerSearch {
    let denial: SessionError = SessionError(.permissionDenied, "denied")

    func publish(
        _ service: ServiceDescription, report: @escaping @Sendable (Result<String, any Error>) -> Void
    ) throws -> any PeerPublication { throw denial }

    func browse(
        _ type: ServiceType, report: @escaping @Sendable (String, PeerSighting?) -> Void
    ) throws -> any PeerSearch { throw denial }

    func browse(
        _ type: ServiceType, report: @escaping @Sendable (String, PeerSighting?) -> Void,
        failure: @escaping @Sendable (any Error) -> Void
    ) -> any PeerSearch {
        failure(denial)
        return self
    }

    func reconfirm(instanceName: String, type: ServiceType) {}
    func stop() {}
}
