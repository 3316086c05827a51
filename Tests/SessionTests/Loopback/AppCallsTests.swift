import Foundation
import Session
import Testing

/// What an app writes, on the public API alone.
@Suite(.timeLimit(.minutes(5)))
struct AppCallsTests {
    private let network = InProcessDiscovery()
    private let type = try! ServiceType("test")

    private func peer(_ name: String, log: LogHandler? = nil) throws -> LocalPeer {
        LocalPeer(identity: try PeerIdentity(displayName: name), discovery: network, log: log)
    }

    @Test func messagesThatDoNotWaitKeepTheOrderOfTheCalls() async throws {
        try await Node.withConnectedPair { bob, alice in
            for number in 0..<1000 { try bob.session.enqueue("\(number)", to: alice.id) }
            try await bob.session.flush(to: alice.id)
            for number in 0..<1000 { #expect(try await alice.nextMessage().text == "\(number)") }
        }
    }

    @Test func dataStringsAndSlicesTravelAsTheirBytes() async throws {
        try await Node.withConnectedPair { bob, alice in
            try await bob.session.send(Data([0, 1, 2]).dropFirst(), to: alice.id)
            try await bob.session.send("é", to: [alice.id])
            try await bob.session.broadcast([3, 4, 5][1...] as ArraySlice<UInt8>)
            try await bob.session.send([6], to: alice.id, timeout: .seconds(240))
            try bob.session.enqueueBroadcast([7])
            for expected in [[1, 2], [0xc3, 0xa9], [4, 5], [6], [7]] as [[UInt8]] {
                #expect(try await alice.nextMessage().data == Data(expected))
            }
            try await bob.session.openStream(named: "text", to: alice.id).write("hi")
            #expect(try await alice.nextStream().read() == [0x68, 0x69])
        }
    }

    @Test func aSendWithATimeoutGivesUpOnAFullQueue() async throws {
        try await Node.withConnectedPair { bob, alice in
            for _ in 0..<2 { try await bob.session.send(Data(count: 1 << 20), to: alice.id) }
            #expect(await failureCode { try await bob.session.send("late", to: alice.id, timeout: .zero) } == .timedOut)
            for _ in 0..<2 { #expect(try await alice.nextMessage().bytes.count == 1 << 20) }
        }
    }

    @Test func aFileGoesFromOneURLToAnother() async throws {
        let scratch = try ScratchFolder()
        let source = URL(filePath: try scratch.write([1, 2, 3], to: "50% off #1.bin"))
        let folder = source.deletingLastPathComponent().appending(path: "in box")
        try await FilePair.with { pair in
            async let sending: Void = pair.sender.sendFile(at: source, to: pair.receiver.localPeer.id)
            let saved = try await pair.nextOffer().save(in: folder)
            try await sending
            #expect(saved == folder.appending(path: "50% off #1.bin"))
            #expect(try Data(contentsOf: saved) == Data([1, 2, 3]))
        }
    }

    @Test func anIdentityTakesFileURLsAndNoOthers() throws {
        let scratch = try ScratchFolder()
        let url = URL(filePath: try scratch.write([], to: "a")).appendingPathExtension("id")
        let identity = try PeerIdentity.loadOrCreate(at: url, displayName: "alice")
        #expect(try PeerIdentity.load(from: url).peerID == identity.peerID)
        #expect(try PeerIdentity(exportedData: identity.exportedData).peerID == identity.peerID)
        let error = #expect(throws: SessionError.self) { try identity.save(to: URL(string: "https://example.com/a")!) }
        #expect(error?.code == .invalidArgument)
    }

    @Test func everyObserverGetsEveryStateAndTakesNoEvent() async throws {
        try await Node.withPair { bob, alice in
            let early = bob.session.stateChanges()
            try await bob.join(alice)
            let late = bob.session.stateChanges()
            bob.session.disconnectNow(alice.id)
            #expect(bob.session.connectedPeers.isEmpty)
            await bob.session.close()
            #expect(await early.reduce(0) { count, _ in count + 1 } == 3)
            #expect(try await late.take() == PeerStateChange(peer: alice.id, state: .connected))
            #expect(await bob.statesUntilEnd() == ["connecting", "connected", "disconnected"])
        }
    }

    @Test func anObserverThatFallsFarBehindStillLearnsWhoHasGone() async throws {
        try await Node.withConnectedPair { bob, alice in
            let changes = bob.session.stateChanges()
            _ = try await changes.take()
            Task { [events = bob.session.events] in for await _ in events {} }
            bob.session.disconnectAllNow()
            let stranger = try peer("stranger").id
            for _ in 0..<3000 { _ = try? await bob.session.invite(at: [], expecting: stranger) }
            await bob.session.close()
            let unread = await changes.reduce(into: []) { $0.append($1) }
            #expect(unread.count < 4096)
            #expect(unread.first?.peer == alice.id)
        }
    }

    @Test func theLastOfSeveralStopsAndStartsWins() async throws {
        let advertiser = try PeerAdvertiser(peer("alice"), type: type)
        let browser = PeerBrowser(try peer("bob"), type: type)
        for _ in 0..<20 {
            advertiser.stopNow()
            browser.stopNow()
            #expect(advertiser.port == nil)
            try advertiser.start()
            try browser.start()
        }
        try await eventually { browser.peers.map(\.instanceName) == ["alice"] }
        advertiser.stopNow()
        try await eventually { browser.peers.isEmpty }
        await browser.close()
    }

    @Test func discoveryMayCallTheAdvertiserBack() async throws {
        struct Meddler: PeerDiscovery {
            let network: InProcessDiscovery
            let meddle: @Sendable () -> Void

            func publish(_ service: ServiceDescription, report: @escaping @Sendable (Result<String, any Error>) -> Void)
                throws -> any PeerPublication
            {
                meddle()
                return try network.publish(service, report: report)
            }

            func browse(_ type: ServiceType, report: @escaping @Sendable (String, PeerSighting?) -> Void)
                -> any PeerSearch
            {
                network.browse(type, report: report)
            }

            func reconfirm(instanceName: String, type: ServiceType) {}
        }
        let slot = Shared<PeerAdvertiser?>(nil)
        let discovery = Meddler(network: network) { try? slot.update { $0.take() }?.update(discoveryInfo: ["n": "2"]) }
        let advertiser = try PeerAdvertiser(
            LocalPeer(identity: PeerIdentity(displayName: "alice"), discovery: discovery), type: type)
        slot.update { $0 = advertiser }
        let browser = PeerBrowser(try peer("bob"), type: type)
        try browser.start()
        try advertiser.start()
        #expect(browser.peers.map(\.discoveryInfo) == [["n": "2"]])
        await advertiser.close()
        await browser.close()
    }

    @Test func aPeerCanBeInvitedByItsIDBeforeItAppears() async throws {
        let (alice, bob) = try (PeerSession(peer("alice")), PeerSession(peer("bob")))
        let withoutBrowser = await #expect(throws: SessionError.self) { try await bob.invite(alice.localPeer.id) }
        #expect(withoutBrowser?.message.contains("start a browser") == true)
        let browser = PeerBrowser(bob.localPeer, type: type)
        try browser.start()
        #expect(
            await failureCode { try await bob.invite(alice.localPeer.id, timeout: .milliseconds(1)) } == .unreachable)

        async let invited = bob.invite(alice.localPeer.id, context: "hi", timeout: .seconds(240))
        let advertiser = try PeerAdvertiser(alice.localPeer, type: type)
        try advertiser.start()
        for await case .invitation(let invitation) in advertiser.events {
            #expect(invitation.contextText == "hi")
            try await invitation.accept(into: alice)
            await advertiser.close()
        }
        #expect(try await invited == alice.localPeer.id)
        await browser.close()
        for session in [alice, bob] { await session.close() }
    }

    @Test func aGroupMakesAContextForEachInvitation() async throws {
        let hosts = try ["a", "b"].map { name in
            try Device(
                peer(name), inviting: .nobody, accepting: .deciding { $0.contextText == "for \(name) in \(name)1" }
            ) {
                $0.discoveryInfo = try! TXTRecord(validating: ["room": "\(name)1"])
                $0.session.topology = .hostAndClients
            }
        }
        let guest = try Device(peer("guest")) {
            $0.makeContext = { peer, info in "for \(peer.displayName) in \(info["room"]?.text ?? "")" }
        }
        try await eventually { hosts.allSatisfy(guest.isConnected) }
        await close(guest, hosts[0], hosts[1])
    }

    @Test func aGroupThatStopsAdvertisingStaysConnectedAndCanStartAgain() async throws {
        let host = try Device(peer("host"), inviting: .nobody, accepting: .deciding { $0.contextText == "1234" })
        let guest = try Device(peer("guest"), inviting: .nobody)
        try await eventually { guest.sees(host) }
        try await guest.group.invite(host.id, context: "1234")
        try await eventually { guest.isConnected(to: host) }
        host.group.stopAdvertising()
        host.group.stopBrowsing()
        try await eventually { !guest.sees(host) && !host.sees(guest) }
        try await guest.group.session.send("still here", to: host.id)
        try await guest.group.session.flush()
        try host.group.startAdvertising()
        try host.group.startBrowsing()
        try await eventually { guest.sees(host) && host.sees(guest) }
        await close(host, guest)
    }

    @Test func aGroupThatIsSuspendedAndResumedAtOnceEndsRunning() async throws {
        let (alice, bob) = try (Device(peer("alice")), Device(peer("bob")))
        try await eventually { alice.isConnected(to: bob) }
        bob.group.suspendNow()
        #expect(bob.group.session.connectedPeers.isEmpty)
        try bob.group.resume()
        try await eventually { alice.states(of: bob).contains("peerLeft") && alice.isConnected(to: bob) }
        await close(alice, bob)
    }

    @Test func inProcessDiscoveryKeepsTypesApartAndNumbersNamesakes() async throws {
        let advertisers = try [type, type, ServiceType("other")].map { try PeerAdvertiser(peer("twin"), type: $0) }
        for advertiser in advertisers { try advertiser.start() }
        let browser = PeerBrowser(try peer("bob"), type: type)
        try browser.start()
        #expect(browser.peers.map(\.instanceName) == ["twin", "twin (2)"])
        for advertiser in advertisers { await advertiser.close() }
        await browser.close()
    }

    @Test func everyPublicErrorHasItsMessageAsItsLocalizedDescription() {
        let attempts: [() throws -> Any] = [
            { throw SessionError(.declined, "bob said no") }, { throw MDNSError(.network, "no socket") },
            { throw AckLinkError(.network, "no port") }, { try ServiceType("no spaces") },
            { try DNSName(parsing: String(repeating: "a", count: 64)) }, { try TXTRecord(validating: ["": "1"]) },
            { try DNSMessage(decoding: [0]) }, { throw CallError(.notRun, .timedOut, "too late") },
            { throw CallFailure("no such lens") },
        ]
        for attempt in attempts {
            let error = #expect(throws: (any Error).self) { try attempt() }
            #expect(error?.localizedDescription == error.map { "\($0)" })
        }
    }

    @Test func aFileWhoseSenderFallsSilentTimesOut() async throws {
        var configuration = Node.patient
        configuration.transferTimeout = .milliseconds(1)
        let scratch = try ScratchFolder()
        try await FilePair.with(configuration) { pair in
            let stream = try await pair.offerByHand("a.bin", size: 10)
            defer { withExtendedLifetime(stream) {} }
            #expect(await failureCode { try await pair.nextOffer().save(in: scratch.path) } == .timedOut)
            try await pair.expectMessagesStillFlow()
        }
    }
}
