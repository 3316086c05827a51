import Testing

@testable import Session

@Suite(.timeLimit(.minutes(5)))
struct PairingTests {
    let network = MemoryDiscovery()
    let scratch: ScratchFolder
    let (boxStore, phoneStore): (TrustStore, TrustStore)

    init() throws {
        scratch = try ScratchFolder()
        _ = try TrustStore.loadOrCreate(at: scratch["box"])
        boxStore = TrustStore(TrustRecords(), in: TrustFile(path: scratch["box"], lockPatience: .seconds(200)))
        phoneStore = TrustStore()
    }

    private func paired() async throws -> (box: Device, phone: Device) {
        let box = try Device(network.peer("box", security: SecurityPolicy(trusting: boxStore)), inviting: .nobody)
        let phone = try Device(network.peer("phone", security: SecurityPolicy(trusting: phoneStore)), inviting: .nobody)
        let ticket = try PairingTicket(boxStore.issueTicket(for: box.id).text)
        #expect(
            try await phone.group.session.pair(using: ticket, type: ServiceType("test"), timeout: .seconds(240))
                == box.id)
        try await eventually { box.isConnected(to: phone) }
        return (box, phone)
    }

    private func nodes() throws -> [Node] {
        try [("phone", phoneStore), ("box", boxStore)].map { try Node($0, security: SecurityPolicy(trusting: $1)) }
    }

    @Test func aTicketPairsTwoPeersThatThenNeedNone() async throws {
        let (box, phone) = try await paired()
        #expect(phoneStore.peers.map(\.id) == [box.id])
        await phone.group.session.disconnectAll()
        try await eventually { box.group.session.connectedPeers.isEmpty && box.sees(phone) }
        try await box.group.invite(phone.id)
        await close(box, phone)
        let stored = try TrustStore.load(from: scratch["box"])
        #expect(stored.peers.map(\.id) == [phone.id])
        #expect(stored.peers.first?.lastSeenAt != nil)
        #expect(stored.tickets.isEmpty)
    }

    @Test(arguments: [false, true])
    func forgettingDisconnects(isByAnotherProcess: Bool) async throws {
        let (box, phone) = try await paired()
        try (isByAnotherProcess ? TrustStore.load(from: scratch["box"]) : boxStore).forget(phone.id)
        if !isByAnotherProcess { #expect(box.group.session.connectedPeers.isEmpty) }
        try await eventually { phone.states(of: box).last == "untrusted" && phone.sees(box) }
        #expect(await failureCode { try await phone.group.invite(box.id) } == .untrusted)
        await close(box, phone)
    }

    @Test func aPeerThatAnotherProcessForgotPairsAgainWithAnIdleBox() async throws {
        try await Node.with(nodes()) { nodes in
            let (phone, box) = (nodes[0], nodes[1])
            try boxStore.add(phone.id)
            let other = try TrustStore.load(from: scratch["box"])
            try other.forget(phone.id)
            let ticket = try other.issueTicket(for: box.id)
            let accepting = Task { try await box.nextInvitation().accept(into: box.session) }
            defer { accepting.cancel() }
            try await phone.session.pair(using: ticket, at: [box.endpoint], timeout: .seconds(240))
            #expect(boxStore.peers.map(\.id) == [phone.id])
            #expect(boxStore.tickets.isEmpty)
        }
    }

    @Test func aHolderThatTheAppDeclinesIsNotRememberedAndKeepsItsTicket() async throws {
        try await Node.with(nodes()) { nodes in
            let (phone, box) = (nodes[0], nodes[1])
            let ticket = try boxStore.issueTicket(for: box.id)
            async let code = failureCode {
                try await phone.session.pair(using: ticket, at: [box.endpoint], timeout: .seconds(240))
            }
            try await box.nextInvitation().decline()
            #expect(await code == .declined)
            #expect(boxStore.peers + phoneStore.peers == [])
            #expect(boxStore.tickets.map(\.id) == [ticket.id])
        }
    }

    @Test func bothSidesLearnThatTheIssuersStoreIsFull() async throws {
        try scratch.write(TrustRecords.full().encoded(), to: "box")
        try await Node.with(nodes()) { nodes in
            let (phone, box) = (nodes[0], nodes[1])
            let ticket = try boxStore.issueTicket(for: box.id)
            let accepting = Task { try await box.nextInvitation().accept(into: box.session) }
            defer { accepting.cancel() }
            let error = await Task {
                try await phone.session.pair(using: ticket, at: [box.endpoint], timeout: .seconds(240))
            }.sessionError
            try #require(error?.message == "the trust store of box is full")
            #expect(await accepting.sessionError?.code == .limitExceeded)
            #expect(boxStore.tickets.count == 1)
        }
    }

    @Test func aHolderWhoseStoreIsFullSaysSoBeforeItDials() async throws {
        let full = try TrustStore(exported: TrustRecords.full().encoded())
        let session = PeerSession(try network.peer("phone", security: SecurityPolicy(trusting: full)))
        let ticket = try boxStore.issueTicket(for: PeerIdentity(displayName: "box").peerID)
        #expect(await failureCode { try await session.pair(using: ticket, at: []) } == .limitExceeded)
    }

    @Test func aPairedPeerGetsInWhileAWriterWaitsForTheLock() async throws {
        try await Node.with(nodes()) { nodes in
            let (phone, box) = (nodes[0], nodes[1])
            try boxStore.add(phone.id)
            try phoneStore.add(box.id)
            let holder = try OpenFile(reading: scratch["box"])
            try #require(try holder.tryLock())
            // It gives up in the end, so it succeeds only if the peer did not have to wait for that.
            async let writing = BlockingWork.run { try boxStore.issueTicket(for: box.id) }
            try await phone.join(box)
            holder.unlock()
            _ = try await writing
        }
    }

    @Test func aDamagedFileLetsNobodyInAndStays() async throws {
        let (box, phone) = try await paired()
        await box.group.session.disconnectAll()
        try await eventually { phone.group.session.connectedPeers.isEmpty && phone.sees(box) }
        try scratch.write([1], to: "box")
        #expect(await failureCode { try await phone.group.invite(box.id) } == .busy)
        await close(box, phone)
        #expect(try scratch.read("box") == [1])
    }

    @Test func aTicketThatIsRefusedLeavesNeitherSideTrusting() async throws {
        let box = try Device(network.peer("box", security: SecurityPolicy(trusting: boxStore)))
        let ticket = try boxStore.issueTicket(for: box.id)
        try boxStore.withdrawTicket(ticket.id)
        let session = PeerSession(try network.peer("phone", security: SecurityPolicy(trusting: phoneStore)))
        #expect(
            await failureCode {
                try await session.pair(using: ticket, type: ServiceType("test"), timeout: .seconds(240))
            } == .untrusted)
        #expect(boxStore.peers + phoneStore.peers == [])
        await session.close()
        await close(box)
    }

    @Test func aHolderThatCannotRememberKeepsItsTicket() async throws {
        let box = try Device(network.peer("box", security: SecurityPolicy(trusting: boxStore)))
        let ticket = try boxStore.issueTicket(for: box.id)
        let damaged = try TrustStore.loadOrCreate(at: scratch["phone"])
        try scratch.write([1], to: "phone")
        let session = PeerSession(try network.peer("phone", security: SecurityPolicy(trusting: damaged)))
        let code = await failureCode {
            try await session.pair(using: ticket, type: ServiceType("test"), timeout: .seconds(240))
        }
        #expect(code == .damagedTrustStore)
        #expect(boxStore.tickets.count == 1)
        await session.close()
        await close(box)
    }

    @Test func pairingNeedsAStore() async throws {
        let session = PeerSession(try network.peer("phone"))
        let ticket = try boxStore.issueTicket(for: PeerIdentity(displayName: "box").peerID)
        #expect(await failureCode { try await session.pair(using: ticket, at: []) } == .invalidArgument)
    }

    @Test func peopleCompareTheCodeOnceAndNeverAgain() async throws {
        let codes = Shared<[String]>([])
        let nodes = try [("bob", phoneStore), ("alice", boxStore)].map { name, store in
            let policy = SecurityPolicy(trusting: store) { credentials in
                codes.update { $0.append(credentials.comparisonCode) }
                return true
            }
            return try Node(name, security: policy)
        }
        try await Node.with(nodes) { nodes in
            try await nodes[0].join(nodes[1])
            await nodes[0].session.disconnectAll()
            try await eventually { nodes[1].session.connectedPeers.isEmpty }
            try await nodes[1].join(nodes[0])
        }
        #expect(codes.value.count == 2)
        #expect(Set(codes.value).count == 1)
    }

    @Test func aStrangersInvitationThatIsShownCannotBeAcceptedWithoutTrustingIt() async throws {
        var policy = SecurityPolicy(trusting: boxStore)
        policy.showsStrangersInvitations = true
        try await Node.with([Node("stranger"), Node("box", security: policy)]) { nodes in
            #expect(await failureCode { try await nodes[0].join(nodes[1]) } == .untrusted)
            let inviting = nodes[0].invite(nodes[1])
            let invitation = try await nodes[1].nextInvitation()
            invitation.trustPeer()
            #expect(boxStore.peers.isEmpty)
            try await invitation.accept(into: nodes[1].session)
            _ = try await inviting.value
            #expect(boxStore.peers.map(\.id) == [nodes[0].id])
        }
    }

    @available(macOS 14, iOS 17, tvOS 17, *)
    @Test @MainActor func aPickerGetsTheCodeThatAnInviterIsComparing() async throws {
        let shown = Shared<String?>(nil)
        let policy = SecurityPolicy { credentials in
            shown.update { $0 = credentials.comparisonCode }
            try? await Task.sleep(for: .seconds(240))
            return false
        }
        let host = try PeerGroup(
            network.peer("host"), type: ServiceType("test"), configuration: .init(inviting: .nobody, accepting: .ask))
        let list = host.nearby
        try host.start()
        let guest = try Device(network.peer("guest", security: policy))
        try await eventually { shown.value != nil }
        #expect(list.comparisons.map(\.comparisonCode) == [shown.value])
        await close(guest)
        await host.close()
    }
}

extension TrustRecords {
    fileprivate static func full() throws -> TrustRecords {
        let peer = Peer(id: try PeerIdentity(displayName: "other").peerID, pairedAt: 1)
        return TrustRecords(peers: Array(repeating: peer, count: 4096))
    }
}
