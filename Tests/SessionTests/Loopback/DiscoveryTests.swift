import Testing

@testable import Session

@Suite(.timeLimit(.minutes(5)))
struct DiscoveryTests {
    let network = MemoryDiscovery()
    let type: ServiceType
    let browser: PeerBrowser

    init() throws {
        type = try ServiceType("test")
        browser = PeerBrowser(try network.peer("watcher"), type: type)
        try browser.start()
    }

    /// Publishes the TXT record of docs/reference/protocol.md by hand.
    func announce(_ number: Int, as instance: String = "a", port: UInt16 = 1, extra: [String] = []) throws {
        let strings = extra + ["_v=1", "_id=\(try numberedPeer(number).fingerprint)", "_name=peer \(number)"]
        let txt = try TXTRecord(strings: strings.map(\.utf8))
        network.set(PeerSighting(instanceName: instance, txt: txt, endpoints: [try localEndpoint(port)]), key: instance)
    }

    /// Everything that is waiting to be read, up to a marker that this publishes.
    func unreadEvents() async throws -> [String] {
        try announce(0, as: "marker")
        defer { network.set(nil, key: "marker") }
        var lines: [String] = []
        func text(_ peer: NearbyPeer) -> String { "\(peer.id.displayName) \(peer.endpoints.map(\.port))" }
        for await event in browser.events {
            switch event {
            case .found(let peer) where peer.instanceName == "marker": return lines
            case .lost(let peer) where peer.instanceName == "marker": break
            case .found(let peer): lines.append("found \(text(peer))")
            case .updated(let peer): lines.append("updated \(text(peer))")
            case .lost(let peer): lines.append("lost \(text(peer))")
            case .failed(let error): lines.append("failed \(error.code)")
            }
        }
        return lines
    }

    @Test func anAdvertiserPublishesTheDocumentedRecord() async throws {
        let alice = try network.peer("Ali\nce")
        let advertiser = try PeerAdvertiser(alice, type: type, discoveryInfo: ["room": "4", "open": nil])
        try advertiser.start()
        let service = try #require(network.services.values.first)
        let expected = ["_v=1", "_id=\(alice.id.fingerprint)", "_name=Ali\nce", "room=4", "open"]
        #expect(service.txt.strings.map { String(decoding: $0, as: UTF8.self) } == expected)
        #expect(service.instanceName == "Ali ce")
        #expect(browser.peers.map(\.discoveryInfo) == [["room": "4", "open": nil]])
        try advertiser.update(discoveryInfo: TXTRecord())
        #expect(browser.peers.map(\.discoveryInfo.isEmpty) == [true])
        await advertiser.close()
    }

    @Test(arguments: ["_id", "_NAME", "_later"])
    func reservedKeysAreRefusedByName(key: String) throws {
        let error = #expect(throws: SessionError.self) {
            try PeerAdvertiser(network.peer("a"), type: type, discoveryInfo: TXTRecord(validating: [key: "1"]))
        }
        #expect(error?.code == .invalidArgument)
        #expect(error?.message.contains(key) == true)
    }

    @Test func bothStopAndStartAgainButNotAfterClosing() async throws {
        let advertiser = try PeerAdvertiser(network.peer("alice"), type: type)
        for _ in 0..<3 {
            try advertiser.start()
            try advertiser.start()
            guard case .published("alice", advertiser.port) = try await advertiser.events.take() else {
                Issue.record("the first event was not the publication")
                return
            }
            await browser.stop()
            #expect(browser.peers.isEmpty && network.searchCount == 0)
            try browser.start()
            #expect(browser.peers.count == 1)
            await advertiser.stop()
            #expect(browser.peers.isEmpty && advertiser.port == nil)
        }
        await advertiser.close()
        await browser.close()
        #expect(#expect(throws: SessionError.self) { try advertiser.start() }?.code == .closed)
        #expect(#expect(throws: SessionError.self) { try browser.start() }?.code == .closed)
        #expect(await browser.events.reduce(0) { count, _ in count + 1 } == 0)
    }

    @Test func aBusyPortIsNamedAndNothingIsPublished() async throws {
        let first = try PeerAdvertiser(network.peer("first"), type: type)
        try first.start()
        let port = try #require(first.port)
        let second = try PeerAdvertiser(network.peer("second"), type: type, port: port)
        let error = #expect(throws: SessionError.self) { try second.start() }
        #expect(error?.code == .portInUse)
        #expect(error?.message.contains("\(port)") == true)
        #expect(network.services.count == 1)
        await first.close()
    }

    @Test func aBrowserLeavesOutItsOwnPeer() async throws {
        let alice = try network.peer("alice")
        let (advertiser, own) = (try PeerAdvertiser(alice, type: type), PeerBrowser(alice, type: type))
        try advertiser.start()
        try own.start()
        #expect(own.peers.isEmpty)
        #expect(browser.peers.map(\.id) == [alice.id])
        await advertiser.close()
    }

    @Test func unreadChangesMerge() async throws {
        for port in 1...100 as ClosedRange<UInt16> { try announce(1, port: port) }
        try announce(2, as: "b")
        network.set(nil, key: "b")
        #expect(try await unreadEvents() == ["found peer 1 [100]"])
        for port in 1...3 as ClosedRange<UInt16> { try announce(1, port: port) }
        #expect(try await unreadEvents() == ["updated peer 1 [3]"])
        for _ in 0..<50 {
            network.set(nil, key: "a")
            try announce(1, port: 3)
        }
        #expect(try await unreadEvents() == ["lost peer 1 [3]", "found peer 1 [3]"])
    }

    @Test func oneKeyUnderSeveralInstancesIsOnePeerWithTheNewestAddressFirst() async throws {
        try announce(1, as: "a", port: 1)
        try announce(1, as: "a (2)", port: 2)
        #expect(try await unreadEvents() == ["found peer 1 [2, 1]"])
        network.set(nil, key: "a")
        #expect(try await unreadEvents() == ["updated peer 1 [2]"])
        try announce(2, as: "a (2)", port: 2)
        #expect(try await unreadEvents() == ["lost peer 1 [2]", "found peer 2 [2]"])
    }

    @Test(arguments: ["_id=abc", "_id", "_name=", "_name", "_name=" + String(repeating: "n", count: 64)])
    func aServiceWithABadRecordIsSkipped(string: String) throws {
        try announce(1, extra: [string])
        #expect(browser.peers.isEmpty)
    }

    @Test func servicesThatAreNotPeersOrHaveNoPortAreSkipped() throws {
        network.set(PeerSighting(instanceName: "printer", txt: ["v": "1"], endpoints: [try localEndpoint(1)]), key: "p")
        try announce(1, port: 0)
        #expect(browser.peers.isEmpty)
    }

    @Test func theNumberOfServicesIsCapped() throws {
        for number in 1...2_050 { try announce(number, as: "\(number)") }
        #expect(browser.peers.count == 2_048)
    }

    @Test func aFailedDialHasTheServiceReconfirmed() async throws {
        let advertiser = try PeerAdvertiser(network.peer("alice"), type: type)
        try advertiser.start()
        let alice = try #require(browser.peers.first)
        await advertiser.close()
        try await PeerSession.withSession(network.peer("bob")) { session in
            let error = await #expect(throws: SessionError.self) { try await session.invite(alice) }
            // Another test may have been given the free port meanwhile.
            #expect([.unreachable, .wrongPeer].contains(error?.code))
        }
        #expect(network.reconfirmed == ["alice"])
    }
}
